"""A piece as the SVMs see it: a 6x9 patch and ten region descriptors, each in 0..127."""

from platecam_kernels.fixed import clamp, isqrt, log_q8, signed, unsigned
from platecam_kernels.image import Image
from platecam_kernels.jit import U8, Record, kernel
from platecam_kernels.rectify import STRIP_HEIGHT, STRIP_WIDTH, TEXT_HEIGHT, TEXT_TOP
from platecam_kernels.regions import END_ROW, FIRST_ROW, LEVELS
from platecam_kernels.resample import bilinear

PATCH_WIDTH, PATCH_HEIGHT, GLYPH_SIZE = 6, 9, 64
GROUND_AROUND = GLYPH_SIZE - 1  # the descriptor of the brightness above and below
_PATCH = PATCH_WIDTH * PATCH_HEIGHT
_NARROWEST = 8  # a 1 or an I is shown with its surroundings, not stretched into a block


@kernel
def describe_piece(strip: U8, piece: Record, glyph: U8) -> None:
    top, bottom = signed(piece.top), signed(piece.bottom)
    if top == FIRST_ROW or top > TEXT_TOP + 3:  # joined to the rim, or broken
        top = TEXT_TOP
    if bottom == END_ROW or bottom < TEXT_TOP + TEXT_HEIGHT - 3:
        bottom = TEXT_TOP + TEXT_HEIGHT
    width = piece.right - piece.left
    span_q8, height_q8 = max(width + 1, _NARROWEST) << 8, (bottom - top) << 8
    left_q8 = ((piece.left + piece.right - 1) << 7) - (span_q8 >> 1)
    image = Image(strip, STRIP_WIDTH, STRIP_HEIGHT, STRIP_WIDTH)
    darkest, levels, squares = 255, 0, 0
    for i in range(_PATCH):
        total = 0
        for j in range(4):
            x_q8 = left_q8 + (4 * (i % PATCH_WIDTH) + 1 + 2 * (j & 1)) * span_q8 // (4 * PATCH_WIDTH)
            y_q8 = (top << 8) - 128 + (4 * (i // PATCH_WIDTH) + 1 + (j & 2)) * height_q8 // (4 * PATCH_HEIGHT)
            total += bilinear(image, x_q8, y_q8)
        glyph[i] = total >> 18
        darkest, levels, squares = min(darkest, total >> 18), levels + (total >> 18), squares + (total >> 18) ** 2
    gain_q16 = (31 * _PATCH << 16) // max(isqrt(_PATCH * squares - levels**2), 16 * _PATCH)
    for i in range(_PATCH):
        glyph[i] = clamp(64 + ((signed(glyph[i]) - levels // _PATCH) * gain_q16 >> 16), 0, 127)

    area = signed(piece.area)
    entropy_q8 = log_q8(area)
    for level in range(LEVELS):
        entropy_q8 -= piece.histogram[level] * log_q8(max(1, piece.histogram[level])) // area
    descriptors = (
        width * 8 * TEXT_HEIGHT // (bottom - top) - 12,
        (piece.bottom - piece.top) * 5 - 30,
        piece.perimeter**2 // (2 * area),  # compactness
        entropy_q8 >> 4,
        isqrt(area * piece.sum_xx - signed(piece.sum_x) ** 2) * 10 // area,  # central moments
        isqrt(area * piece.sum_yy - signed(piece.sum_y) ** 2) * 10 // area,
        darkest * 3 // 4,
        # Ground all around tells an I from a bar of the holder, and a character from half of one.
        _brightness(strip, piece.left - 3, TEXT_TOP, 3, TEXT_HEIGHT) // 2,
        _brightness(strip, piece.right, TEXT_TOP, 3, TEXT_HEIGHT) // 2,
        (_brightness(strip, piece.left, top - 2, width, 2) + _brightness(strip, piece.left, bottom, width, 2)) // 4,
    )
    for i, value in enumerate(descriptors):
        glyph[_PATCH + i] = clamp(value, 0, 127)


@kernel
def _brightness(strip: U8, left: int, top: int, width: int, height: int) -> int:
    total = 0
    for y in range(top, top + height):
        for x in range(left, left + width):
            total += signed(strip[unsigned(y * STRIP_WIDTH + clamp(x, 0, STRIP_WIDTH - 1))])
    return total // (width * height)
