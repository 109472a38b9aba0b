/* Feeds the engine from standard input, and copies all that it produces to standard output.
   In: the settings; then per frame an int32 `elapsed_ms` and the pixels.
   Out: per frame the count and the output record; at the end the arena and the deepest use of the stack. */
#include "platecam.h"

long transfer(int out, void *data, long size);

enum { PAINTED = 128 << 10 };
static _Alignas(64) uint8_t arena[16 << 20], luma[4 << 20];
static platecam_settings settings;
static platecam_output output;

int main(void) {
    int32_t elapsed_ms, count, depth = PAINTED;
    if (!transfer(0, &settings, sizeof settings)) return 1;
    int32_t size = platecam_size(&settings), pixels = settings.width * settings.height;
    if ((uint32_t)size > sizeof arena || pixels > (int32_t)sizeof luma) return 2;
    volatile uint8_t *top = __builtin_frame_address(0);
    for (int32_t i = 512; i <= PAINTED; i++) top[-i] = 0xA5;
    platecam_init(arena, &settings, &output);
    while (transfer(0, &elapsed_ms, 4) && transfer(0, luma, pixels)) {
        count = platecam_step(arena, platecam_models, platecam_networks, luma, settings.width, elapsed_ms, 0, &output);
        transfer(1, &count, 4);
        transfer(1, &output, sizeof output);
    }
    while (top[-depth] == 0xA5) depth--;
    transfer(1, arena, size);
    transfer(1, &depth, 4);
    return 0;
}
