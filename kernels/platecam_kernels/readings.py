"""A reading: a row of slots, each with a cost for every character and for holding none. Both readers give one."""

import numpy as np

from platecam_kernels.jit import Record, kernel

CLASSES = 35
ABSENT = CLASSES
MAX_SLOTS = 14
# Costs are Q8 and the cheapest is 0. `gap_q8` and `mark_q8` are logits: for a gap before the slot, and a diacritic.
SLOT = np.dtype([("costs_q8", "i2", (CLASSES + 1,)), ("gap_q8", "i2"), ("mark_q8", "i2")], align=True)
READING = np.dtype([("count", "i4"), ("slots", SLOT, (MAX_SLOTS,))], align=True)


@kernel
def cheapest(slot: Record, end: int) -> int:
    """The cheapest of the classes below `end`."""
    best = 0
    for i in range(1, end):
        if slot.costs_q8[i] < slot.costs_q8[best]:
            best = i
    return best


@kernel
def normalise(slot: Record) -> None:
    """Makes the cheapest cost 0, and bounds the others so that sums fit 16 bits and old evidence can be outvoted."""
    least = slot.costs_q8[cheapest(slot, CLASSES + 1)]
    for i in range(CLASSES + 1):
        slot.costs_q8[i] = min(slot.costs_q8[i] - least, 48 * 256)


@kernel
def present(reading: Record) -> int:
    """How many slots more likely hold a character than none."""
    count = 0
    for i in range(reading.count):
        count += reading.slots[i].costs_q8[ABSENT] > 0
    return count


@kernel
def signature(reading: Record) -> int:
    """The likeliest characters as one number, which is exact up to ten of them."""
    number = 0
    for i in range(reading.count):
        label = cheapest(reading.slots[i], CLASSES + 1)
        if label != ABSENT:
            number = (number << 6 | label + 1) & (1 << 60) - 1
    return number
