"""The detector's findings, and non-maximum suppression by confidence."""

import numpy as np

from platecam_kernels.fixed import signed
from platecam_kernels.jit import Record, inline, kernel

MAX_HITS = 96
HIT = np.dtype([("x_q8", "i4"), ("y_q8", "i4"), ("size_q8", "i4"), ("score_q8", "i4")], align=True)
HITS = np.dtype([("count", "i4"), ("items", HIT, (MAX_HITS,))], align=True)


@inline
def _near(hit: Record, x_q8: int, y_q8: int, size_q8: int, reach_q4: int, ratio_q4: int) -> bool:
    """Within `reach` sizes sideways and a third of that vertically, and with sizes within `ratio` of each other."""
    large, small = max(hit.size_q8, size_q8), min(hit.size_q8, size_q8)
    close = 16 * abs(hit.x_q8 - x_q8) <= reach_q4 * large and 48 * abs(hit.y_q8 - y_q8) <= reach_q4 * large
    return close and 16 * large <= ratio_q4 * small


@kernel
def add_hit(hits: Record, x_q8: int, y_q8: int, size_q8: int, score_q8: int) -> None:
    """Next-door windows of one size merge into the most confident. In a full list the weakest gives way."""
    items, slot, weakest = hits.items, signed(hits.count), 0
    for i in range(hits.count):
        if _near(items[i], x_q8, y_q8, size_q8, 4, 16):
            slot = i
            break
        if items[i].score_q8 < items[weakest].score_q8:
            weakest = i
    if slot == MAX_HITS:
        slot = weakest
    if slot == hits.count:
        hits.count += 1
    elif items[slot].score_q8 >= score_q8:
        return
    hit = items[slot]
    hit.x_q8, hit.y_q8, hit.size_q8, hit.score_q8 = x_q8, y_q8, size_q8, score_q8


@kernel
def suppress(hits: Record, least_q8: int) -> None:
    """Sorts by falling score, and drops hits that score under `least_q8` or overlap a more confident one."""
    items, kept, left = hits.items, 0, signed(hits.count)
    while kept < left:
        best = kept
        for i in range(kept, left):
            if items[i].score_q8 > items[best].score_q8:
                best = i
        if items[best].score_q8 < least_q8:
            break
        a, b = items[kept], items[best]
        a.x_q8, a.y_q8, b.x_q8, b.y_q8 = b.x_q8, b.y_q8, a.x_q8, a.y_q8
        a.size_q8, a.score_q8, b.size_q8, b.score_q8 = b.size_q8, b.score_q8, a.size_q8, a.score_q8
        kept += 1
        for i in range(left - 1, kept - 1, -1):
            if _near(items[i], a.x_q8, a.y_q8, a.size_q8, 7, 36):
                left -= 1
                items[i] = items[left]
    hits.count = kept
