"""The plate detector: a vertical-edge test on every window, then a RealBoost cascade on Haar features.

Three window sizes share the integral images of one octave. Each stage adds to the score of the stages before it
(inter-stage feature propagation), so the final score is a confidence.
"""

import numpy as np

from platecam_kernels.fixed import clamp, signed, unsigned
from platecam_kernels.hits import add_hit
from platecam_kernels.integral import (
    CELL_HEIGHT,
    CELL_WIDTH,
    CHANNELS,
    rectangle_sum,
    rectangle_sums,
    table_pitch,
    wide_rectangle_sums,
)
from platecam_kernels.jit import U16, Record, inline, kernel
from platecam_kernels.lookup import look_up
from platecam_kernels.simd import (
    Vec,
    above,
    bit_count,
    bit_length,
    cast,
    lane_of,
    lanes_that_pay,
    load,
    lowest_bit,
    maximum,
    minimum,
    with_lane,
    zeros,
)

SCALES = 3
BINS = 16
# Per scale, in cells: the window; and in its middle the core, where the characters are.
WINDOW_WIDTH, WINDOW_HEIGHT = np.array([18, 22, 28]), np.array([12, 15, 19])
CORE_WIDTH, CORE_HEIGHT = np.array([12, 16, 20]), np.array([4, 5, 7])
ROW_SIZE_PX = np.array([52, 65, 82])  # the row of characters that each window is made for


@inline
def _core(scale: int, pitch: int) -> tuple[int, int, int]:
    """Index steps from a window's corner to its core's in the vertical-edge table, and across and down the core."""
    stride = CHANNELS * pitch
    x, y = (WINDOW_WIDTH[scale] - CORE_WIDTH[scale]) >> 1, (WINDOW_HEIGHT[scale] - CORE_HEIGHT[scale]) >> 1
    return pitch + y * stride + x, CORE_WIDTH[scale], CORE_HEIGHT[scale] * stride


@kernel
def edge_test(model: Record, tables: U16, pitch: int, window: int, scale: int) -> int:
    """Bit i is set if window + i has vertical edges in both halves of its core, and fewer above and below it."""
    offset, across, down = _core(scale, pitch)
    stride, core_height = CHANNELS * pitch, CORE_HEIGHT[scale]
    left = rectangle_sums(tables, window + offset, across >> 1, down)
    right = rectangle_sums(tables, window + offset + (across >> 1), across >> 1, down)
    core = left + right
    passed = above(core, model.least_edge * across * core_height) & above(minimum(left, right), core >> 2)
    if passed == 0:
        return 0
    rim = (WINDOW_HEIGHT[scale] - core_height) >> 1
    upper = rectangle_sums(tables, window + offset - rim * stride, across, (core_height >> 1) * stride)
    lower_rows = (core_height + 1) >> 1
    lower = rectangle_sums(tables, window + offset + down + (rim - lower_rows) * stride, across, lower_rows * stride)
    return passed & above(core, ((upper + lower) >> 4) * model.edge_ratio_q4) & 0xFFFFFFFF


@kernel
def window_gain(tables: U16, pitch: int, window: int, scale: int) -> int:
    """In Q16, one over the core's edge strength: features are multiplied by it, so contrast does not matter."""
    offset, across, down = _core(scale, pitch)
    area = across * CORE_HEIGHT[scale]
    return np.uint32(area << 16) // np.uint32(rectangle_sum(tables, window + offset, across, down) + 2 * area)  # type: ignore[return-value]


@inline
def haar_value(weak: Record, tables: U16, pitch: int, window: int, scale: int, gain_q16: int) -> int:
    """In Q8, the difference between two rectangles' means (the second may have weight 0), times the gain."""
    stride, total = CHANNELS * pitch, 0
    for side in range(2):
        box = weak.boxes[unsigned(scale), side]
        corner = window + weak.channel * pitch + box[1] * stride + box[0]
        total += (
            rectangle_sum(tables, corner, signed(box[2]), box[3] * stride) * weak.weights_q15[unsigned(scale), side]
        )
    return (total * signed(gain_q16)) >> 23


@inline
def haar_bin(weak: Record, value_q8: int) -> int:
    return clamp(((value_q8 - weak.low_q8) * weak.bins_per_unit_q8) >> 16, 0, BINS - 1)


@kernel
def run_stages(model: Record, tables: U16, pitch: int, window: int, scale: int) -> tuple[bool, int]:
    """Whether the window passes every stage, and its score in Q8."""
    return _run_on(model, tables, pitch, window, scale, (0, 0, signed(window_gain(tables, pitch, window, scale))))


@inline
def _run_on(
    model: Record, tables: U16, pitch: int, window: int, scale: int, so_far: tuple[int, int, int]
) -> tuple[bool, int]:
    """The same for a window that has come `so_far`: its next stage, its score and its gain."""
    start, score_q8, gain_q16 = so_far
    first = signed(model.stage_ends[unsigned(start - 1)]) if start else 0
    for stage in range(start, model.stage_count):
        last = signed(model.stage_ends[unsigned(stage)])
        for index in range(first, last):
            weak = model.weak[unsigned(index)]
            score_q8 += weak.votes_q8[
                unsigned(haar_bin(weak, haar_value(weak, tables, pitch, window, scale, gain_q16)))
            ]
        if score_q8 < model.stage_thresholds_q8[unsigned(stage)]:
            return False, score_q8
        first = last
    return True, score_q8


@inline
def _haar_votes(weak: Record, tables: U16, pitch: int, window: int, scale: int, gains_q16: Vec) -> Vec:
    """The votes for haar_bin(haar_value()) of 16 neighbouring windows, exactly, in 32-bit lanes."""
    stride, totals = CHANNELS * pitch, zeros(np.int32, 16)
    for side in range(2):
        box = weak.boxes[unsigned(scale), side]
        corner = window + weak.channel * pitch + box[1] * stride + box[0]
        sums = wide_rectangle_sums(tables, corner, signed(box[2]), box[3] * stride)
        totals = totals + sums * weak.weights_q15[unsigned(scale), side]
    values_q8 = (totals >> 15) * gains_q16 + ((totals & 0x7FFF) * gains_q16 >> 15) >> 8
    ceiling_q8 = 0x7FFFFFFF >> bit_length(weak.bins_per_unit_q8 & 0x7FFFFFFF)  # far past the last bin
    bins = minimum(maximum(values_q8 - weak.low_q8, 0), ceiling_q8) * weak.bins_per_unit_q8 >> 16
    return cast(look_up(load(weak.votes_q8, 0, BINS), cast(minimum(bins, BINS - 1), np.int16) & BINS - 1), np.int32)


@inline
def _run_stages_abreast(model: Record, tables: U16, pitch: int, window: int, scale: int, alive: int) -> tuple[int, Vec]:
    """run_stages for the windows whose bits are set, of 16 from `window` on: the bits that pass, and the scores."""
    scores_q8 = gains_q16 = zeros(np.int32, 16)
    waiting = alive
    while waiting:
        lane = lowest_bit(waiting)
        gains_q16 = with_lane(gains_q16, lane, window_gain(tables, pitch, window + lane, scale))
        waiting &= waiting - 1
    stage = first = 0
    while bit_count(alive) >= lanes_that_pay() and stage < model.stage_count:
        last = signed(model.stage_ends[unsigned(stage)])
        for index in range(first, last):
            scores_q8 = scores_q8 + _haar_votes(model.weak[unsigned(index)], tables, pitch, window, scale, gains_q16)
        alive &= ~above(zeros(np.int32, 16) + model.stage_thresholds_q8[unsigned(stage)], scores_q8)
        stage, first = stage + 1, last
    waiting = alive
    while waiting:  # too few are left to fill a vector
        lane = lowest_bit(waiting)
        so_far = stage, signed(lane_of(scores_q8, lane)), signed(lane_of(gains_q16, lane))
        passed, score_q8 = _run_on(model, tables, pitch, window + lane, scale, so_far)
        if passed:
            scores_q8 = with_lane(scores_q8, lane, score_q8)
        else:
            alive ^= 1 << lane
        waiting &= waiting - 1
    return alive, scores_q8


@kernel
def scan(model: Record, tables: U16, cells: tuple[int, int, int, int], octave: int, scale: int, hits: Record) -> None:
    """Adds to `hits` each window that passes, within the integrated cells (left, top, columns, rows)."""
    left, top, columns, rows = cells
    pitch, width, height = table_pitch(columns), WINDOW_WIDTH[scale], WINDOW_HEIGHT[scale]
    for y in range(rows - height + 1):
        for chunk in range(0, columns - width + 1, 32):
            window = y * CHANNELS * pitch + chunk
            survivors = edge_test(model, tables, pitch, window, scale) & (
                (1 << min(32, columns - width + 1 - chunk)) - 1
            )
            for first in range(0, 32 if survivors else 0, 16):
                passed, scores_q8 = _run_stages_abreast(
                    model, tables, pitch, window + first, scale, survivors >> first & 0xFFFF
                )
                while passed:
                    lane = lowest_bit(passed)
                    passed &= passed - 1
                    x_q8 = (2 * (left + chunk + first + lane) + width) * CELL_WIDTH << 7 + octave
                    y_q8 = (2 * (top + y) + height) * CELL_HEIGHT << 7 + octave
                    add_hit(hits, x_q8, y_q8, ROW_SIZE_PX[scale] << 8 + octave, lane_of(scores_q8, lane))
