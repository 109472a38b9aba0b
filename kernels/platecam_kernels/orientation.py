"""Edge-orientation histograms around a row of characters, and the linear SVM on them."""

import numpy as np

from platecam_kernels.fixed import signed, unsigned
from platecam_kernels.image import Image, Pyramid
from platecam_kernels.jit import I16, U8, Record, inline, kernel
from platecam_kernels.quads import ONE, Quad, part
from platecam_kernels.resample import sample_quad
from platecam_kernels.simd import cast, load, maximum, minimum, store, zeros

_CELL_WIDTH, _CELL_HEIGHT, _COLUMNS, _ROWS, _BINS = 5, 4, 10, 5, 4
_WIDTH, _HEIGHT = _CELL_WIDTH * _COLUMNS + 2, _CELL_HEIGHT * _ROWS + 2
_INNER, _LANES = _WIDTH - 2, 16
_COUNT = _COLUMNS * _ROWS * _BINS
FEATURES = 2 * _COUNT
ORIENTATIONS = np.dtype(
    [
        ("sums", "i4", (_COUNT,)),
        ("columns", "i2", (_BINS * _INNER,)),
        ("features", "u1", (FEATURES,)),
        ("patch", "u1", (_WIDTH * _HEIGHT,)),
    ],
    align=True,
)
_ROOTS = np.rint(np.sqrt(np.arange(1024) / 1023) * 255).astype(np.uint8)


@inline
def _sum_columns(patch: U8, corner: int, columns: I16, x: int) -> None:
    """Per direction, the edge strength of each column of a row of cells, from column x on."""
    upright = level = rising = falling = zeros(np.int16, _LANES)
    for y in range(_CELL_HEIGHT):
        i = corner + y * _WIDTH
        dx = cast(load(patch, i + 1, _LANES), np.int16) - cast(load(patch, i - 1, _LANES), np.int16)
        dy = cast(load(patch, i + _WIDTH, _LANES), np.int16) - cast(load(patch, i - _WIDTH, _LANES), np.int16)
        across, down = maximum(dx, dx * -1), maximum(dy, dy * -1)
        diagonal = minimum(across, down)  # a gradient is split between its nearest axis and diagonal
        alike = maximum(minimum(dx, dy), maximum(maximum(dx, dy) * -1, 0))  # `diagonal` if the signs agree, else 0
        upright, level = upright + across - diagonal, level + down - diagonal
        rising, falling = rising + alike, falling + diagonal - alike
    store(columns, x, upright)
    store(columns, _INNER + x, level)
    store(columns, 2 * _INNER + x, rising)
    store(columns, 3 * _INNER + x, falling)


@kernel
def describe(pyramid: Pyramid, quad: Quad, work: Record) -> None:
    """Fills work.features: each cell's edge strength in four directions, against the patch's and against its own."""
    patch, sums = work.patch, work.sums
    sample_quad(
        pyramid,
        part(quad, -ONE // 4, -ONE * 5 // 4, ONE * 5 // 4, ONE * 9 // 4),
        Image(patch[:], _WIDTH, _HEIGHT, _WIDTH),
    )
    total, columns = _COUNT, work.columns
    for row in range(_ROWS):
        for chunk in range(0, _INNER, _LANES):
            x = min(chunk, _INNER - _LANES)  # the last vector overlaps the one before
            _sum_columns(patch, (row * _CELL_HEIGHT + 1) * _WIDTH + x + 1, columns, x)
        for cell in range(_COLUMNS):
            for direction in range(_BINS):
                strength = 0
                for x in range(_CELL_WIDTH):
                    strength += signed(columns[unsigned(direction * _INNER + cell * _CELL_WIDTH + x)])
                sums[unsigned((row * _COLUMNS + cell) * _BINS + direction)] = strength
                total += strength
    overall_q16 = (96 * _COUNT << 16) // total
    for cell in range(0, _COUNT, _BINS):
        own_q16 = (1023 << 16) // (sums[cell] + sums[cell + 1] + sums[cell + 2] + sums[cell + 3] + total // _COUNT)
        for i in range(cell, cell + _BINS):
            work.features[unsigned(i)] = _ROOTS[unsigned(min(1023, sums[unsigned(i)] * overall_q16 >> 16))]
            work.features[unsigned(_COUNT + i)] = _ROOTS[unsigned(sums[unsigned(i)] * own_q16 >> 16)]


@kernel
def verify(model: Record, pyramid: Pyramid, quad: Quad, work: Record) -> int:
    """The linear SVM's margin in Q8. Weights are Q20 per feature level, so 400 products stay below 2^32."""
    describe(pyramid, quad, work)
    total = 0
    for i in range(FEATURES):
        total += signed(work.features[i]) * model.weights_q20[i]
    return (total >> 12) + model.bias_q8
