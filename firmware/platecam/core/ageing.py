"""The clock by which stored things grow old. Setting the time of day, rightly or wrongly, does not move it.

It counts only time that is known to have passed, so that nothing is deleted early. While the machine is up, that is
the kernel's uptime, which also covers a restart of the program. The time between two boots counts once NTP has
vouched for the time of day on both sides of it: otherwise a month without power looks like a clock that is a month off.
"""

import sys
import time
from functools import cache
from pathlib import Path

import msgspec

from platecam.core.clock import kernel_synchronised
from platecam.core.ids import new_id

SAVE_EVERY_S = 600.0  # a power cut loses this much of every age; shorter wears the card
_UPTIME = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # the first goes on while the machine is suspended


class Vouched(msgspec.Struct, frozen=True):
    """The latest moment at which NTP vouched for the time of day."""

    boot: str
    time_s: float
    wall_s: float


class AgeClock(msgspec.Struct, frozen=True):
    """One reading. Stamp things with `time_s`, and store the reading with them: the next is derived from it."""

    time_s: float  # only differences mean anything
    boot: str = ""
    uptime_s: float = 0.0
    vouched: Vouched | None = None

    def now(self) -> "AgeClock":
        boot, uptime_s = _boot_id(), time.clock_gettime(_UPTIME)
        time_s, vouched = self.time_s, self.vouched
        if boot == self.boot:
            time_s += max(0.0, uptime_s - self.uptime_s)
        if (wall_s := _vouched_wall_s()) is not None:
            if vouched and vouched.boot != boot:
                time_s = max(time_s, vouched.time_s + wall_s - vouched.wall_s)
            vouched = Vouched(boot, time_s, wall_s)
        return AgeClock(time_s, boot, uptime_s, vouched)


def _vouched_wall_s() -> float | None:
    """Asks on both sides of the reading, in case the clock is set just then."""
    if sys.platform != "linux" or not kernel_synchronised():
        return None
    wall_s = time.time()
    return wall_s if kernel_synchronised() else None


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:  # then each start of the program counts as a boot
        return new_id()
