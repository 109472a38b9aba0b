/* All that the driver and the engine get instead of a C library: two system calls, memcpy, memset and division. */
#include <stddef.h>
#include <stdint.h>

#if defined __x86_64__
#define SYSTEM(trap) trap("syscall", "rax", "rdi", "rsi", "rdx", "rax", "rcx", "r11", "memory")
enum { READ = 0, WRITE = 1, EXIT = 60 };
#elif defined __aarch64__
#define SYSTEM(trap) trap("svc 0", "x8", "x0", "x1", "x2", "x0", "memory")
enum { READ = 63, WRITE = 64, EXIT = 93 };
#elif defined __arm__
#define SYSTEM(trap) trap("svc 0", "r7", "r0", "r1", "r2", "r0", "memory")
enum { READ = 3, WRITE = 4, EXIT = 1 };
#elif defined __hexagon__
#define SYSTEM(trap) trap("trap0(#1)", "r6", "r0", "r1", "r2", "r0", "memory")
enum { READ = 63, WRITE = 64, EXIT = 93 };
#endif
#define TRAP(code, rn, ra, rb, rc, rresult, ...)                                                        \
    register long n __asm__(rn) = number, x __asm__(ra) = a, y __asm__(rb) = b, z __asm__(rc) = c;     \
    register long result __asm__(rresult);                                                             \
    __asm__ volatile(code : "=r"(result) : "r"(n), "r"(x), "r"(y), "r"(z) : __VA_ARGS__)

static long system_call(long number, long a, long b, long c) {
    SYSTEM(TRAP);
    return result;
}

long transfer(int out, void *data, long size) {
    for (long done = 0, more; done < size; done += more)
        if ((more = system_call(out ? WRITE : READ, out, (long)data + done, size - done)) <= 0) return 0;
    return 1;
}

int main(void);
void _start(void) { system_call(EXIT, main(), 0, 0); }

void *memcpy(void *restrict to, const void *restrict from, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int value, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = value;
    return to;
}

#if UINTPTR_MAX == UINT32_MAX
/* ARM returns a 64-bit quotient and remainder in four registers, as it would a vector. */
typedef uint64_t Division __attribute__((vector_size(16)));
#ifdef __arm__
#define HELPER __attribute__((pcs("aapcs")))
#else
#define HELPER
#endif

static inline __attribute__((always_inline)) uint64_t divide(uint64_t a, uint64_t b) {
    uint64_t quotient = 0;
    for (int bit = a < b ? -1 : __builtin_clzll(b) - __builtin_clzll(a); bit >= 0; bit--)
        if (a >= b << bit) a -= b << bit, quotient |= 1ull << bit;
    return quotient;
}

static int64_t divide_signed(int64_t a, int64_t b) {
    uint64_t quotient = divide(a < 0 ? -a : a, b < 0 ? -b : b);
    return (a ^ b) < 0 ? -quotient : quotient;
}

#ifdef __arm__
HELPER Division __aeabi_uldivmod(uint64_t a, uint64_t b) { uint64_t q = divide(a, b); return (Division){q, a - q * b}; }
HELPER Division __aeabi_ldivmod(int64_t a, int64_t b) { int64_t q = divide_signed(a, b); return (Division){q, a - q * b}; }
uint64_t __aeabi_uidivmod(uint32_t a, uint32_t b) { uint32_t q = divide(a, b); return q | (uint64_t)(a - q * b) << 32; }
uint64_t __aeabi_idivmod(int32_t a, int32_t b) { uint32_t q = divide_signed(a, b); return q | (uint64_t)(a - q * b) << 32; }
uint32_t __aeabi_uidiv(uint32_t a, uint32_t b) { return divide(a, b); }
int32_t __aeabi_idiv(int32_t a, int32_t b) { return divide_signed(a, b); }
#else
uint64_t __hexagon_udivdi3(uint64_t a, uint64_t b) { return divide(a, b); }
uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b) { return a - divide(a, b) * b; }
int64_t __hexagon_divdi3(int64_t a, int64_t b) { return divide_signed(a, b); }
int64_t __hexagon_moddi3(int64_t a, int64_t b) { return a - divide_signed(a, b) * b; }
uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b) { return divide(a, b); }
uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b) { return a - divide(a, b) * b; }
int32_t __hexagon_divsi3(int32_t a, int32_t b) { return divide_signed(a, b); }
int32_t __hexagon_modsi3(int32_t a, int32_t b) { return a - divide_signed(a, b) * b; }
#endif
#endif
