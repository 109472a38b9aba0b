"""An outbox that was set aside as damaged. It holds plates and pictures too, so it has a retention of its own."""

import math
from contextlib import suppress
from pathlib import Path

import msgspec

from platecam.core.ageing import SAVE_EVERY_S, AgeClock


class DamagedFile:
    def __init__(self, outbox: Path, keep_s: float) -> None:
        self._outbox, self._keep_s = outbox, keep_s
        self._path, self._age_path = outbox.with_suffix(".damaged"), outbox.with_suffix(".damaged-age")
        self._age: AgeClock | None = None  # starts at 0
        self._saved_at_s = -math.inf

    def set_aside(self) -> None:
        self._outbox.replace(self._path)
        self._age, self._saved_at_s = AgeClock(0.0).now(), -math.inf

    def expire(self) -> None:
        with suppress(OSError):
            if not self._path.exists():
                return
            self._age = age = (self._age or self._saved_age()).now()
            if age.time_s > self._keep_s:
                self._age_path.unlink(missing_ok=True)
                self._path.unlink()
            elif age.time_s - self._saved_at_s > SAVE_EVERY_S:
                self._saved_at_s = age.time_s
                self._age_path.write_bytes(msgspec.json.encode(age))

    def _saved_age(self) -> AgeClock:
        try:
            return msgspec.json.decode(self._age_path.read_bytes(), type=AgeClock)
        except (OSError, msgspec.DecodeError):
            return AgeClock(0.0)
