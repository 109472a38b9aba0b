"""Cutting an upright, evenly lit patch out of the frame."""

import numpy as np

from platecam_kernels.fixed import clamp, round_shift, signed, unsigned
from platecam_kernels.image import Image, Pyramid, octave_image, top_octave
from platecam_kernels.jit import inline, kernel
from platecam_kernels.quads import Quad, extent
from platecam_kernels.simd import Vec, cast, lane_numbers, maximum, minimum, pairs_at, store

_LANES = 16


@inline
def bilinear(image: Image, x_q8: int, y_q8: int) -> int:
    """The grey level, in Q16, at a place given with pixel centres on whole numbers. Edge pixels repeat outwards."""
    x_q8, y_q8 = clamp(x_q8, 0, (image.width - 1) << 8), clamp(y_q8, 0, (image.height - 1) << 8)
    fx, fy = x_q8 & 255, y_q8 & 255
    index = (y_q8 >> 8) * image.stride + (x_q8 >> 8)
    right, below = min(fx, 1), index + min(fy, 1) * image.stride  # a neighbour of weight 0 may not exist
    pixels = image.pixels
    upper = signed(pixels[unsigned(index)]) * (256 - fx) + signed(pixels[unsigned(index + right)]) * fx
    lower = signed(pixels[unsigned(below)]) * (256 - fx) + signed(pixels[unsigned(below + right)]) * fx
    return upper * (256 - fy) + lower * fy  # type: ignore[return-value]


@inline
def _bilinears(image: Image, xs_q8: Vec, ys_q8: Vec) -> Vec:
    """The same for a vector of places, in an image of at least 2x2 pixels."""
    xs_q8, ys_q8 = minimum(maximum(xs_q8, 0), image.width - 1 << 8), minimum(maximum(ys_q8, 0), image.height - 1 << 8)
    columns, rows = minimum(xs_q8 >> 8, image.width - 2), minimum(ys_q8 >> 8, image.height - 2)
    fx, fy = cast(xs_q8 - (columns << 8), np.uint16), ys_q8 - (rows << 8)
    offsets = rows * image.stride + columns
    upper = _blend(pairs_at(image.pixels, 0, offsets), fx)
    return (upper << 8) + (_blend(pairs_at(image.pixels, image.stride, offsets), fx) - upper) * fy


@inline
def _blend(pairs: Vec, share_q8: Vec) -> Vec:
    """The result is under 2^16, so wrapping on the way does no harm."""
    return cast((pairs << 8) + ((pairs >> 8) - (pairs & 255)) * share_q8, np.int32)


@inline
def _along(start_q24: int, step_q24: int) -> Vec:
    """start + lane * step, in Q8. The low 16 bits are added apart, so that 32-bit lanes are exact."""
    lanes = lane_numbers(np.int32, _LANES)
    return lanes * (step_q24 >> 16) + (start_q24 >> 16) + (lanes * (step_q24 & 0xFFFF) + (start_q24 & 0xFFFF) >> 16)


@kernel
def sample_quad(pyramid: Pyramid, quad: Quad, patch: Image) -> None:
    """Stretches `quad` over `patch`, from the finest octave on which a patch pixel is under 1.6 pixels wide."""
    width, height = extent(quad)
    step_q8 = max(width // patch.width, height // patch.height * 3 // 4)
    octave, top = 0, top_octave(pyramid.frame.width, pyramid.frame.height)
    while octave < top and step_q8 >> octave > 410:
        octave += 1
    image = octave_image(pyramid, octave)
    in_vectors = patch.width >= _LANES and min(image.width, image.height) > 1 and image.height * image.stride < 1 << 31
    per_column_q24, per_row_q24 = (1 << 24) // patch.width, (1 << 24) // patch.height
    for y in range(patch.height):
        v_q16 = ((2 * y + 1) * per_row_q24) >> 9
        x_q24, y_q24 = (quad[0] << 16) + (quad[6] - quad[0]) * v_q16, (quad[1] << 16) + (quad[7] - quad[1]) * v_q16
        dx_q24 = (((quad[2] << 16) + (quad[4] - quad[2]) * v_q16 - x_q24) >> 8) * per_column_q24 >> 16 + octave
        dy_q24 = (((quad[3] << 16) + (quad[5] - quad[3]) * v_q16 - y_q24) >> 8) * per_column_q24 >> 16 + octave
        x_q24, y_q24 = (x_q24 >> octave) + (dx_q24 >> 1) - (1 << 23), (y_q24 >> octave) + (dy_q24 >> 1) - (1 << 23)
        if in_vectors:
            for chunk in range(0, patch.width, _LANES):
                x = min(chunk, patch.width - _LANES)  # the last vector overlaps the one before
                xs_q8, ys_q8 = _along(x_q24 + x * dx_q24, dx_q24), _along(y_q24 + x * dy_q24, dy_q24)
                store(patch.pixels, y * patch.stride + x, (_bilinears(image, xs_q8, ys_q8) + (1 << 15)) >> 16)
        else:
            for x in range(patch.width):
                level_q16 = bilinear(image, x_q24 + x * dx_q24 >> 16, y_q24 + x * dy_q24 >> 16)
                patch.pixels[unsigned(y * patch.stride + x)] = round_shift(level_q16, 16)


@kernel
def standardise(patch: Image, inset_x: int, inset_y: int, invert: bool) -> int:
    """Maps the patch into 0..127, so that its middle has mean 64 and mean deviation near 22.

    Returns the mean deviation it had, in Q4 grey levels. Below 2 levels the gain stops rising.
    """
    count, total, deviation_q4 = (patch.width - 2 * inset_x) * (patch.height - 2 * inset_y), 0, 0
    for y in range(inset_y, patch.height - inset_y):
        for x in range(inset_x, patch.width - inset_x):
            total += signed(patch.pixels[unsigned(y * patch.stride + x)])
    mean_q4 = 16 * total // count
    for y in range(inset_y, patch.height - inset_y):
        for x in range(inset_x, patch.width - inset_x):
            deviation_q4 += abs(16 * signed(patch.pixels[unsigned(y * patch.stride + x)]) - mean_q4)
    deviation_q4 //= count
    gain_q12 = (22 << 12) // max(deviation_q4, 32) * (-1 if invert else 1)
    for y in range(patch.height):
        for x in range(patch.width):
            index = unsigned(y * patch.stride + x)
            level = np.int32(np.int32((16 * signed(patch.pixels[index]) - mean_q4) * gain_q12 + (129 << 11)) >> 12)
            patch.pixels[index] = min(max(level, np.int32(0)), np.int32(127))
    return deviation_q4
