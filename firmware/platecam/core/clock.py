"""The site's local time, or None when the board cannot be trusted to know it."""

import ctypes
from datetime import datetime
from zoneinfo import ZoneInfo

EARLIEST = 1_767_225_600  # 2026-01-01: a board without a battery wakes up before this


def kernel_synchronised() -> bool:
    """Whether an NTP client (chrony, systemd-timesyncd, ntpd) has set the clock: the test `timedatectl` makes."""
    timex = (ctypes.c_int64 * 64)()  # all zero, so adjtimex only reads
    if ctypes.CDLL(None).adjtimex(timex) < 0:
        return False
    # `modes`, `offset` and `freq` come before `maxerror`, each in a long.
    return bool(ctypes.cast(timex, ctypes.POINTER(ctypes.c_long))[3] < 16_000_000)


class Clock:
    def __init__(self, timezone: str | None = None, needs_sync: bool = False) -> None:
        self._zone = ZoneInfo(timezone) if timezone else None
        self._awaits_sync = needs_sync

    def local(self, unix_s: float) -> datetime | None:
        if self._awaits_sync:  # once is enough: a set clock stays good through a long network outage
            self._awaits_sync = not kernel_synchronised()
        if unix_s < EARLIEST or self._awaits_sync:
            return None
        return datetime.fromtimestamp(unix_s, self._zone) if self._zone else datetime.fromtimestamp(unix_s).astimezone()
