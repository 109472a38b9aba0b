/* A QEMU plugin that counts how often each block of code runs between one visit to address `mark` and the next.
   Arguments, in this order: mark=HEX,out=FILE. Lines: visit, address, instructions, runs.
   Debian ships no header for the plugin interface, so its few functions are declared here. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t qemu_plugin_tb_vaddr(void *);
size_t qemu_plugin_tb_n_insns(void *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
int qemu_plugin_version = PLUGIN_VERSION;

typedef struct Block { unsigned long long address, length, runs; struct Block *next; } Block;
static Block *blocks;
static unsigned long long mark, visit;
static FILE *out;

static void flush(uint64_t id, void *unused) {
    for (Block *b = blocks; b; b->runs = 0, b = b->next)
        if (b->runs) fprintf(out, "%llu %llu %llu %llu\n", visit, b->address, b->length, b->runs);
    fflush(out);
    visit++;
}

static void ran(unsigned cpu, void *data) {
    Block *block = data;
    if (block->address == mark) flush(0, 0);
    block->runs++;
}

static void translated(uint64_t id, void *code) {
    Block *block = malloc(sizeof *block);
    *block = (Block){qemu_plugin_tb_vaddr(code), qemu_plugin_tb_n_insns(code), 0, blocks};
    qemu_plugin_register_vcpu_tb_exec_cb(code, ran, 0, blocks = block);
}

int qemu_plugin_install(uint64_t id, void *info, int count, char **arguments) {
    mark = strtoull(strchr(arguments[0], '=') + 1, 0, 16);
    out = fopen(strchr(arguments[1], '=') + 1, "w");
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, flush, 0);
    return !out;
}
