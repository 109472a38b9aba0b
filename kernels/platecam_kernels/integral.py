"""Integral images of brightness, vertical edges and horizontal edges, on cells of 4x2 pixels.

The three tables lie side by side: row r of the array holds row r of each, `pitch` entries apart. Sums wrap at 16 bits,
which is exact for any rectangle of up to 257 cells.
"""

import numpy as np

from platecam_kernels.fixed import clamp, signed, unsigned
from platecam_kernels.image import Image
from platecam_kernels.jit import I16, U16, inline, kernel
from platecam_kernels.simd import Vec, cast, last_lane, load, maximum, minimum, pair_sums, running_sums, store, zeros

CELL_WIDTH, CELL_HEIGHT = 4, 2
BRIGHTNESS, VERTICAL_EDGES, HORIZONTAL_EDGES, CHANNELS = 0, 1, 2, 3
_LANES = 16


@kernel
def table_pitch(columns: int) -> int:
    """Entries in a row of one table, with room for whole vectors past its end."""
    return columns + 2 * _LANES


@kernel
def line_length(columns: int) -> int:
    return (CELL_WIDTH + 1) * table_pitch(columns)


@kernel
def integrate(image: Image, left: int, top: int, columns: int, rows: int, tables: U16, line: I16) -> None:
    """Fills rows + 1 rows of `tables` for the cells from (left, top) on. Beyond the image, its edge repeats."""
    pitch = table_pitch(columns)
    previous = CELL_WIDTH * pitch  # `line` holds two pixel rows added up, then the cell sums of the row before
    for i in range(CHANNELS * pitch):
        tables[unsigned(i)] = 0
    for row in range(-1, rows):
        _add_two_rows(image, left * CELL_WIDTH - 1, (top + row) * CELL_HEIGHT, columns * CELL_WIDTH + 2, line)
        out = (row + 1) * CHANNELS * pitch
        bright = vertical = horizontal = zeros(np.uint16, _LANES)
        for x in range(0, columns, _LANES):
            sums = pair_sums(pair_sums(load(line, 4 * x + 1, 64)))
            if row >= 0:
                across = load(line, 4 * x + 2, 64) - load(line, 4 * x, 64)
                edges = pair_sums(pair_sums(maximum(across, across * -1)))
                down = sums - load(line, previous + x, _LANES)
                bright = _accumulate(tables, out + x, pitch, (sums + 4) >> 3, bright)
                vertical = _accumulate(tables, out + pitch + x, pitch, (edges + 2) >> 2, vertical)
                horizontal = _accumulate(
                    tables, out + 2 * pitch + x, pitch, (maximum(down, down * -1) + 2) >> 2, horizontal
                )
            store(line, previous + x, sums)
        for channel in range(CHANNELS):
            tables[unsigned(out + channel * pitch)] = 0


@inline
def _accumulate(tables: U16, index: int, pitch: int, cells: Vec, carry: Vec) -> Vec:
    sums = running_sums(cast(minimum(cells, 255), np.uint16)) + carry
    store(tables, index + 1, sums + load(tables, index + 1 - CHANNELS * pitch, _LANES))
    return last_lane(sums)


@inline
def _add_two_rows(image: Image, left: int, y: int, count: int, line: I16) -> None:
    upper, lower = clamp(y, 0, image.height - 1) * image.stride, clamp(y + 1, 0, image.height - 1) * image.stride
    pixels = image.pixels
    start, stop = clamp(-left, 0, count), clamp(image.width - left, 0, count)
    if stop - start < 32:
        start = stop = 0
    for chunk in range(start, stop, 32):
        x = min(chunk, stop - 32)
        store(
            line,
            x,
            cast(load(pixels, upper + left + x, 32), np.int16) + cast(load(pixels, lower + left + x, 32), np.int16),
        )
    for first, last in ((0, start), (stop, count)):
        for i in range(first, last):
            x = clamp(left + i, 0, image.width - 1)
            line[unsigned(i)] = signed(pixels[unsigned(upper + x)]) + signed(pixels[unsigned(lower + x)])


@inline
def rectangle_sum(tables: U16, corner: int, across: int, down: int) -> int:
    """`corner` is the index of the top left entry; `across` and `down` are index steps to the other corners."""
    lower = signed(tables[unsigned(corner + down + across)]) - signed(tables[unsigned(corner + down)])
    return (lower - signed(tables[unsigned(corner + across)]) + signed(tables[unsigned(corner)])) & 0xFFFF


@inline
def rectangle_sums(tables: U16, corner: int, across: int, down: int) -> Vec:
    """The same for 32 neighbouring rectangles."""
    lower = load(tables, corner + down + across, 32) - load(tables, corner + down, 32)
    return lower - load(tables, corner + across, 32) + load(tables, corner, 32)


@inline
def wide_rectangle_sums(tables: U16, corner: int, across: int, down: int) -> Vec:
    """The same for 16, in int32 lanes."""
    lower = load(tables, corner + down + across, 16) - load(tables, corner + down, 16)
    return cast(lower - load(tables, corner + across, 16) + load(tables, corner, 16), np.int32)
