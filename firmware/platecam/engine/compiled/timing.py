"""Time per stage, by a clock that the caller may lend."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platecam_kernels.jit import inline
from platecam_kernels.pointers import call_clock


class Timer(NamedTuple):
    ticks: NDArray[np.int64]  # per stage, then the clock's last reading
    clock: int  # the address of `int64_t clock(void)`, or 0 for no timing


@inline
def restart(timer: Timer) -> None:
    if timer.clock:
        for stage in range(len(timer.ticks)):
            timer.ticks[stage] = 0
        timer.ticks[-1] = call_clock(timer.clock)


@inline
def lap(timer: Timer, stage: int) -> None:
    """Charges the time since the last lap to `stage`."""
    if timer.clock:
        now = call_clock(timer.clock)
        timer.ticks[stage] += now - timer.ticks[-1]
        timer.ticks[-1] = now
