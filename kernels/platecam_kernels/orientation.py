"""Edge-orientation histograms around a row of characters, and the linear SVM on them."""

import numpy as np

from platecam_kernels.fixed import at
from platecam_kernels.image import Image, Pyramid
from platecam_kernels.jit import Record, kernel
from platecam_kernels.quads import ONE, Quad, part
from platecam_kernels.resample import sample_quad

_CELL_WIDTH, _CELL_HEIGHT, _COLUMNS, _ROWS, _BINS = 5, 4, 10, 5, 4
_WIDTH, _HEIGHT = _CELL_WIDTH * _COLUMNS + 2, _CELL_HEIGHT * _ROWS + 2
_COUNT = _COLUMNS * _ROWS * _BINS
FEATURES = 2 * _COUNT
ORIENTATIONS = np.dtype(
    [("sums", "i4", (_COUNT,)), ("features", "u1", (FEATURES,)), ("patch", "u1", (_WIDTH * _HEIGHT,))], align=True
)
_ROOTS = np.rint(np.sqrt(np.arange(1024) / 1023) * 255).astype(np.uint8)


@kernel
def describe(pyramid: Pyramid, quad: Quad, work: Record) -> None:
    """Fills work.features: each cell's edge strength in four directions, against the patch's and against its own."""
    patch, sums = work.patch, work.sums
    sample_quad(
        pyramid,
        part(quad, -ONE // 4, -ONE * 5 // 4, ONE * 5 // 4, ONE * 9 // 4),
        Image(patch[:], _WIDTH, _HEIGHT, _WIDTH),
    )
    total = _COUNT
    for cell in range(_COLUMNS * _ROWS):
        corner = (cell // _COLUMNS * _CELL_HEIGHT + 1) * _WIDTH + cell % _COLUMNS * _CELL_WIDTH + 1
        upright = level = rising = falling = 0
        for y in range(_CELL_HEIGHT):
            for x in range(_CELL_WIDTH):
                i = corner + y * _WIDTH + x
                dx = np.int64(patch[at(i + 1)]) - np.int64(patch[at(i - 1)])
                dy = np.int64(patch[at(i + _WIDTH)]) - np.int64(patch[at(i - _WIDTH)])
                diagonal = min(abs(dx), abs(dy))  # a gradient is split between its nearest axis and diagonal
                upright += abs(dx) - diagonal
                level += abs(dy) - diagonal
                rising += diagonal * (dx * dy > 0)
                falling += diagonal * (dx * dy < 0)
        sums[4 * cell], sums[4 * cell + 1], sums[4 * cell + 2], sums[4 * cell + 3] = upright, level, rising, falling
        total += upright + level + rising + falling
    overall_q16 = (96 * _COUNT << 16) // total
    for cell in range(0, _COUNT, _BINS):
        own_q16 = (1023 << 16) // (sums[cell] + sums[cell + 1] + sums[cell + 2] + sums[cell + 3] + total // _COUNT)
        for i in range(cell, cell + _BINS):
            work.features[at(i)] = _ROOTS[at(min(1023, sums[at(i)] * overall_q16 >> 16))]
            work.features[at(_COUNT + i)] = _ROOTS[at(sums[at(i)] * own_q16 >> 16)]


@kernel
def verify(model: Record, pyramid: Pyramid, quad: Quad, work: Record) -> int:
    """The linear SVM's margin in Q8. Weights are Q20 per feature level, so 400 products stay below 2^32."""
    describe(pyramid, quad, work)
    total = 0
    for i in range(FEATURES):
        total += np.int64(work.features[i]) * model.weights_q20[i]
    return (total >> 12) + model.bias_q8
