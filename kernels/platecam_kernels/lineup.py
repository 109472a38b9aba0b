"""Chooses, among overlapping pieces that look like characters, the ones that stand in a row."""

import numpy as np

from platecam_kernels.fixed import signed
from platecam_kernels.jit import I32, Record, inline, kernel
from platecam_kernels.readings import MAX_SLOTS
from platecam_kernels.rectify import STRIP_HEIGHT, STRIP_WIDTH, TEXT_HEIGHT
from platecam_kernels.regions import MAX_PIECES

DOUBTFUL_Q8 = -896  # pieces down to this logit stay as slots that the plate format may or may not use
REJECTED_Q8 = -(1 << 20)
_WIDEST_GAP = 2 * TEXT_HEIGHT
LINEUP = np.dtype(
    [(name, "i4", (MAX_PIECES + 1,)) for name in ("logits_q8", "totals", "before", "chosen", "values")]
    + [(name, "i4") for name in ("middle_q8", "slope_q8", "height_q8")],
    align=True,
)


@kernel
def median(values: I32, count: int) -> int:
    """Sorts values[:count] in place. count is at least 1."""
    for i in range(1, count):
        while i and values[i - 1] > values[i]:
            values[i - 1], values[i] = values[i], values[i - 1]
            i -= 1
    return (values[(count - 1) >> 1] + values[count >> 1]) >> 1


@inline
def _offset_q8(piece: Record, slope_q8: int) -> int:
    """Where a line of this slope through the piece's centre crosses the middle of the strip."""
    return ((piece.top + piece.bottom) << 7) - ((piece.left + piece.right - STRIP_WIDTH) * slope_q8 >> 1)


@inline
def _is_witness(pieces: Record, i: int, work: Record) -> bool:
    """A likely character that stood alone, so that its top and bottom are its own."""
    return work.logits_q8[i] > 0 and pieces[i].parent != 0


@kernel
def fit_line(pieces: Record, count: int, work: Record) -> None:
    """Finds the row's median height, and its line by a Hough vote of the pieces' centres; rejects what is off it."""
    work.middle_q8, work.slope_q8, work.height_q8 = STRIP_HEIGHT << 7, 0, TEXT_HEIGHT << 8
    witnesses = 0
    for i in range(count):
        if _is_witness(pieces, i, work):
            work.values[witnesses] = (pieces[i].bottom - pieces[i].top) << 8
            witnesses += 1
    if witnesses < 2:
        return
    work.height_q8 = median(work.values[:], witnesses)
    best = 0
    for slope_q8 in range(-18, 19, 2):
        for middle_q8 in range((STRIP_HEIGHT - 8) << 7, (STRIP_HEIGHT + 9) << 7, 128):
            votes = -6 * abs(slope_q8)
            for i in range(count):
                if _is_witness(pieces, i, work):
                    votes += max(0, 384 - abs(_offset_q8(pieces[i], slope_q8) - middle_q8))
            if votes > best:
                best, work.middle_q8, work.slope_q8 = votes, middle_q8, slope_q8
    for i in range(count):
        short = 4 * ((pieces[i].bottom - pieces[i].top) << 8) < 3 * work.height_q8
        astray = abs(_offset_q8(pieces[i], work.slope_q8) - work.middle_q8) > work.height_q8 // 5
        if witnesses >= 4 and pieces[i].parent != 0 and (short or astray):
            work.logits_q8[i] = min(work.logits_q8[i] - 512, 0)


@kernel
def choose(pieces: Record, count: int, work: Record) -> int:
    """Fills work.chosen with the best chain of pieces from left to right, and returns its length."""
    last = -1
    for i in range(count):
        work.totals[i], work.before[i] = REJECTED_Q8, -1
        if work.logits_q8[i] < DOUBTFUL_Q8:
            continue
        lead = 0
        for j in range(i):
            gap = pieces[i].left - pieces[j].right
            if -1 <= gap <= _WIDEST_GAP and work.totals[j] > lead:
                lead, work.before[i] = signed(work.totals[j]), j
        work.totals[i] = lead + max(work.logits_q8[i] - 256, 0) + (work.logits_q8[i] - DOUBTFUL_Q8) // 16 + 1
        if last < 0 or work.totals[i] > work.totals[last]:
            last = i
    length = 0
    while last >= 0 and length < MAX_SLOTS:
        work.values[length] = last
        length, last = length + 1, signed(work.before[last])
    for i in range(length):
        work.chosen[i] = work.values[length - 1 - i]
    return length
