"""Chooses the text of a reading with the help of plate formats, which rank texts and never forbid one."""

import numpy as np

from platecam_kernels.fixed import clamp, signed, unsigned
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.readings import ABSENT, CLASSES, MAX_SLOTS

_NEVER = 1 << 24
MAX_SETS = 96
MAX_MARGIN_Q8 = 20 * 256
_GAP_LIMIT_Q8 = 896  # the most that one gap in the wrong place can cost a format

# `labels` has a class or ABSENT per slot; `margins_q8` what the best text that differs in that slot costs more.
# `cost_q8` is what the characters cost, and `prior_q8` what the pattern does, with its gaps.
TEXT = np.dtype(
    [(name, "i4") for name in ("pattern", "length", "margin_q8", "cost_q8", "prior_q8")]
    + [("margins_q8", "i2", (MAX_SLOTS,)), ("labels", "i1", (MAX_SLOTS,))],
    align=True,
)
DECODER = np.dtype(
    [
        ("table", "i4", (MAX_SLOTS + 1, MAX_SLOTS + 1)),
        ("best_q8", "i4", (MAX_SLOTS, MAX_SETS)),
        ("second_q8", "i4", (MAX_SLOTS, MAX_SETS)),
        ("best", "i1", (MAX_SLOTS, MAX_SETS)),
        ("sets", "i1", (MAX_SLOTS,)),
    ],
    align=True,
)


@kernel
def decode(formats: Record, reading: Record, work: Record, text: Record) -> None:
    """Fills `text`; its length is 0 if the reading has too few or too many characters for any pattern."""
    _rank_sets(formats, reading, work)
    best_q8, text.length, text.pattern, text.margin_q8, text.cost_q8 = _NEVER, 0, 0, 0, 0
    for index in range(formats.pattern_count):
        cost_q8 = _place(formats.patterns[index], reading, work, best_q8)
        if cost_q8 < best_q8:
            best_q8, text.pattern, text.length = cost_q8, index, formats.patterns[index].length
            for i in range(reading.count):
                text.labels[i] = ABSENT if work.sets[i] < 0 else work.best[i, work.sets[i]]
    if text.length == 0:
        return
    for i in range(reading.count):
        text.margins_q8[i] = MAX_MARGIN_Q8
        text.cost_q8 += reading.slots[i].costs_q8[text.labels[i]]
    text.prior_q8 = best_q8 - text.cost_q8
    for index in range(formats.pattern_count):
        extra_q8 = _place(formats.patterns[index], reading, work, best_q8 + MAX_MARGIN_Q8) - best_q8
        for i in range(reading.count if extra_q8 < MAX_MARGIN_Q8 else 0):
            chosen = work.sets[i]
            if (ABSENT if chosen < 0 else work.best[i, chosen]) != text.labels[i]:
                text.margins_q8[i] = min(text.margins_q8[i], extra_q8)
            elif chosen >= 0:
                text.margins_q8[i] = min(
                    text.margins_q8[i], extra_q8 + work.second_q8[i, chosen] - work.best_q8[i, chosen]
                )
    text.margin_q8 = MAX_MARGIN_Q8
    for i in range(reading.count):
        text.margin_q8 = min(text.margin_q8, text.margins_q8[i])


@inline
def _rank_sets(formats: Record, reading: Record, work: Record) -> None:
    """Per slot and set of allowed characters, the best and the second best."""
    for i in range(reading.count):
        costs_q8 = reading.slots[i].costs_q8
        for index in range(formats.set_count):
            work.best_q8[i, index] = work.second_q8[i, index] = _NEVER
        taken, open_sets = 0, signed(formats.set_count)
        for _ in range(CLASSES):  # from the cheapest class up, until each set has two
            label, cost_q8 = 0, _NEVER
            for other in range(CLASSES):
                if costs_q8[other] < cost_q8 and not taken >> other & 1:
                    label, cost_q8 = other, signed(costs_q8[other])
            taken |= 1 << label
            for index in range(formats.set_count):
                if formats.sets[unsigned(index)] >> label & 1 and work.second_q8[i, unsigned(index)] == _NEVER:
                    if work.best_q8[i, unsigned(index)] == _NEVER:
                        work.best[i, unsigned(index)], work.best_q8[i, unsigned(index)] = label, cost_q8
                    else:
                        work.second_q8[i, unsigned(index)] = cost_q8
                        open_sets -= 1
            if open_sets == 0 or cost_q8 > 2 * MAX_MARGIN_Q8:
                break


@kernel
def _place(pattern: Record, reading: Record, work: Record, limit_q8: int) -> int:
    """The least cost of the pattern with spare slots left out. If under the limit, work.sets gets each slot's set."""
    spare, table = reading.count - pattern.length, work.table  # table[slots used, of them left out]
    if spare < 0:
        return _NEVER
    table[0, 0] = pattern.cost_q8
    for i in range(reading.count):
        slot, least = reading.slots[unsigned(i)], _NEVER
        for skipped in range(max(0, i + 1 - pattern.length), min(i + 1, spare) + 1):
            cost_q8 = table[unsigned(i), unsigned(skipped - 1)] + slot.costs_q8[ABSENT] if skipped else _NEVER
            if skipped <= i:
                position = unsigned(i - skipped)
                gap_q8 = clamp(-slot.gap_q8 * pattern.gaps[position], 0, _GAP_LIMIT_Q8)
                cost_q8 = min(
                    cost_q8,
                    table[unsigned(i), unsigned(skipped)] + work.best_q8[unsigned(i), pattern.sets[position]] + gap_q8,
                )
            table[unsigned(i + 1), unsigned(skipped)] = cost_q8
            least = min(least, cost_q8)
        if least >= limit_q8:
            return _NEVER
    skipped = spare
    for i in range(reading.count - 1, -1, -1):
        if skipped and table[i + 1, skipped] == table[i, skipped - 1] + reading.slots[i].costs_q8[ABSENT]:
            work.sets[i], skipped = -1, skipped - 1
        else:
            work.sets[i] = pattern.sets[i - skipped]
    return table[reading.count, spare]


@kernel
def text_signature(text: Record, slots: int) -> int:
    """The text as one number, six bits a character."""
    number = 0
    for i in range(slots):
        if text.labels[i] != ABSENT:
            number = number << 6 | signed(text.labels[i]) + 1
    return number
