"""Finds a row's roll, height and shear from its edges, and cuts it out as an upright strip of even contrast."""

import numpy as np

from platecam_kernels.fixed import clamp, signed, unsigned
from platecam_kernels.image import Image, Pyramid
from platecam_kernels.jit import U8, Record, kernel
from platecam_kernels.quads import ONE, Quad, centre, extent, part, sides, spanned
from platecam_kernels.resample import sample_quad

STRIP_WIDTH, STRIP_HEIGHT = 176, 28
TEXT_TOP, TEXT_HEIGHT = 5, 18
_WIDTH, _HEIGHT, _BLOCKS = 64, 56, 8  # the patch in which a row of the expected size is 64 wide and 12 high
_SHEAR_WIDTH, _SHEAR_HEIGHT = 96, 12
RECTIFIER = np.dtype(
    [("edges", "i4", (_BLOCKS, _HEIGHT)), ("profile", "i4", (256,)), ("patch", "u1", ((_WIDTH + 2) * _HEIGHT,))],
    align=True,
)


@kernel
def level_row(pyramid: Pyramid, x_q8: int, y_q8: int, size_q8: int, work: Record) -> Quad:
    """The row of characters near (x, y): the sloping band with most vertical edges against its surroundings."""
    view = spanned(x_q8, y_q8, (size_q8 * (_WIDTH + 2) // _WIDTH, 0), (0, size_q8 * _HEIGHT // _WIDTH))
    patch, edges, profile = work.patch, work.edges, work.profile
    sample_quad(pyramid, view, Image(patch[:], _WIDTH + 2, _HEIGHT, _WIDTH + 2))
    for block in range(_BLOCKS):
        for y in range(_HEIGHT):
            total = 0
            for x in range(8):
                i = y * (_WIDTH + 2) + 8 * block + x
                total += abs(signed(patch[unsigned(i + 2)]) - signed(patch[unsigned(i)]))
            edges[block, y] = total
    best, best_slope, best_top, best_height = -(1 << 60), 0, 22, 12
    for slope_q5 in range(-13, 14):
        profile[0] = 0
        for y in range(_HEIGHT):
            total = 0
            for block in range(_BLOCKS):
                y_q3 = clamp(8 * y + slope_q5 * (2 * block - _BLOCKS + 1), 0, 8 * _HEIGHT - 9)
                above, below = edges[block, unsigned(y_q3 >> 3)], edges[block, unsigned((y_q3 >> 3) + 1)]
                total += above * (8 - (y_q3 & 7)) + below * (y_q3 & 7)
            profile[y + 1] = profile[y] + total
        for height in range(7, 22):
            per_row_q12 = 4096 // height
            for top in range((_HEIGHT - height) // 2 - 6, (_HEIGHT - height) // 2 + 7):
                inside = profile[unsigned(top + height)] - profile[unsigned(top)]
                rims = profile[unsigned(top + height + 2)] - profile[unsigned(top - 2)] - inside
                core = profile[unsigned(top + height - 2)] - profile[unsigned(top + 2)]
                score = (inside * per_row_q12 >> 10) + (inside - core) - 2 * rims
                if score > best:
                    best, best_slope, best_top, best_height = score, slope_q5, top, height
    y_q8 += (2 * best_top + best_height - _HEIGHT) * size_q8 // (2 * _WIDTH)
    across, height_q8 = (size_q8, size_q8 * best_slope // 32), best_height * size_q8 // _WIDTH
    lean_q8 = -(height_q8 * best_slope // 64)  # halfway between a rolled camera and a view from the side
    return unshear(pyramid, spanned(x_q8, y_q8, across, (lean_q8, height_q8)), work)


@kernel
def unshear(pyramid: Pyramid, row: Quad, work: Record) -> Quad:
    """The row with its top and bottom slid apart until the sums of neighbouring columns differ most."""
    patch, profile = work.patch, work.profile
    sample_quad(pyramid, row, Image(patch[:], _SHEAR_WIDTH, _SHEAR_HEIGHT, _SHEAR_WIDTH))
    best, best_shift = -1, 0
    for shift in range(-8, 9):
        for x in range(_SHEAR_WIDTH - 10):
            profile[x] = 0
        for y in range(_SHEAR_HEIGHT):
            start_q4 = 16 * (y * _SHEAR_WIDTH + 4) + 8 + shift * (2 * y + 1 - _SHEAR_HEIGHT) * 8 // _SHEAR_HEIGHT
            start, weight = start_q4 >> 4, start_q4 & 15
            for x in range(_SHEAR_WIDTH - 10):
                profile[x] += patch[unsigned(start + x)] * (16 - weight) + patch[unsigned(start + x + 1)] * weight
        score = 0
        for x in range(_SHEAR_WIDTH - 12):
            score += (profile[x + 2] - profile[x]) ** 2
        if score > best:
            best, best_shift = score, shift
    (x, y), (across, down) = centre(row), sides(row)
    slid = down[0] + across[0] * best_shift // _SHEAR_WIDTH, down[1] + across[1] * best_shift // _SHEAR_WIDTH
    return spanned(x, y, across, slid)


@kernel
def strip_quad(row: Quad) -> Quad:
    """The strip around a row, at the scale that makes its characters TEXT_HEIGHT high."""
    (x, y), (across, down), (width, height) = centre(row), sides(row), extent(row)
    length = STRIP_WIDTH * height // TEXT_HEIGHT
    tall = down[0] * STRIP_HEIGHT // TEXT_HEIGHT, down[1] * STRIP_HEIGHT // TEXT_HEIGHT
    return spanned(x, y, (across[0] * length // width, across[1] * length // width), tall)


@kernel
def strip_part(strip: Quad, left: int, right: int, middle_q8: int, slope_q8: int, height_q8: int) -> Quad:
    """Columns `left` to `right` of a band through the strip, as a quad in the frame."""
    u, v = left * ONE // STRIP_WIDTH, right * ONE // STRIP_WIDTH
    top, bottom = (2 * middle_q8 - height_q8) * 8 // STRIP_HEIGHT, (2 * middle_q8 + height_q8) * 8 // STRIP_HEIGHT
    a, b = (
        (left - STRIP_WIDTH // 2) * slope_q8 * 16 // STRIP_HEIGHT,
        (right - STRIP_WIDTH // 2) * slope_q8 * 16 // STRIP_HEIGHT,
    )
    near, far = part(strip, u, top + a, v, bottom + a), part(strip, u, top + b, v, bottom + b)
    return near[0], near[1], far[2], far[3], far[4], far[5], near[6], near[7]


@kernel
def cut_strip(pyramid: Pyramid, row: Quad, inverted: bool, pixels: U8, work: Record) -> int:
    """Writes the strip with ink near 0 and ground near 224, even under a shadow. Returns the contrast it had."""
    sample_quad(pyramid, strip_quad(row), Image(pixels, STRIP_WIDTH, STRIP_HEIGHT, STRIP_WIDTH))
    if inverted:
        for i in range(STRIP_WIDTH * STRIP_HEIGHT):
            pixels[i] = 255 - pixels[i]
    width, height = extent(row)
    reach = clamp(width * TEXT_HEIGHT * 7 // (16 * height), 12, STRIP_WIDTH // 2)
    ink = _percentile(pixels, TEXT_TOP + 1, TEXT_HEIGHT - 2, reach, 6, work)
    contrast = max(8, _percentile(pixels, TEXT_TOP + 1, TEXT_HEIGHT - 2, reach, 88, work) - ink)
    grounds = work.edges[0]
    for band in range(TEXT_HEIGHT // 2):
        grounds[band] = _percentile(pixels, TEXT_TOP + 2 * band, 2, reach, 90, work)
    for y in range(STRIP_HEIGHT):
        ground = grounds[clamp((y - TEXT_TOP) >> 1, 0, TEXT_HEIGHT // 2 - 1)]
        gain_q8 = (224 << 8) // max(ground - ink, contrast * 3 // 8)
        for x in range(y * STRIP_WIDTH, (y + 1) * STRIP_WIDTH):
            pixels[unsigned(x)] = clamp((signed(pixels[unsigned(x)]) - ink) * gain_q8 >> 8, 0, 255)
    return contrast


@kernel
def _percentile(pixels: U8, top: int, rows: int, reach: int, percent: int, work: Record) -> int:
    counts = work.profile
    for level in range(256):
        counts[level] = 0
    for y in range(top, top + rows):
        for x in range(reach):
            counts[pixels[unsigned(y * STRIP_WIDTH + STRIP_WIDTH // 2 - reach + 2 * x)]] += 1
    level, wanted = 0, rows * reach * percent // 100
    while wanted >= counts[unsigned(level)]:
        wanted -= counts[unsigned(level)]
        level += 1
    return level
