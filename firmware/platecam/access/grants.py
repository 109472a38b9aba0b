"""Remembers recent grants over a restart, so that a restart does not pulse again for the same car.

A grant must be on record before its pulse, and a pulse must not wait for the disk. So it is written at once to a
file in memory, which outlives the process, and soon after to the state folder, which outlives a power cut.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from platecam.state import State

NAME = "grants.json"
MEMORY_FOLDER = Path("/dev/shm")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
MAX_GRANTS = 48
PAGE = 4096  # one write of one page is never seen half done


class _Saved(msgspec.Struct):
    version: Literal[1]
    boot: str
    grants: dict[str, tuple[float, float]]  # digest of the plate: steady time, Unix time


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


class Grants:
    def __init__(self, state: State, hold_s: float) -> None:
        self._state, self._hold_s = state, hold_s
        self._boot = BOOT_ID.read_text().strip() if BOOT_ID.exists() else ""
        self._path = MEMORY_FOLDER / f"platecam-{state.identity}"
        self._file = self._open_in_memory()
        self._earlier: dict[str, tuple[float, float]] = {}
        for data in (state.read(NAME), os.pread(self._file, PAGE, 0)):
            with suppress(msgspec.DecodeError):
                self._earlier |= self._recent(msgspec.json.decode(data or b"", type=_Saved))
        self._grants = dict(self._earlier)
        self._latest = self._saved = b""
        self._write()

    def _open_in_memory(self) -> int:
        with suppress(OSError):
            file = os.open(self._path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
            if os.fstat(file).st_uid == os.geteuid():
                return file
            os.close(file)
        self._path = self._state.folder / "grants.now"  # as safe, but a slow disk can then delay a pulse
        return os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600)

    def _recent(self, saved: _Saved) -> dict[str, tuple[float, float]]:
        now, wall_now = time.monotonic(), time.time()
        grants = saved.grants
        if saved.boot != self._boot:  # only the time of day is left, and a clock that went back counts as "just now"
            grants = {digest: (now - max(0.0, wall_now - wall), wall) for digest, (_, wall) in grants.items()}
        return {digest: times for digest, times in grants.items() if now - times[0] < self._hold_s}

    def before_restart(self, key: str) -> bool:
        """Whether an earlier run granted this plate moments ago."""
        times = self._earlier.get(_digest(key))
        return times is not None and time.monotonic() - times[0] < self._hold_s

    def record(self, key: str) -> None:
        self._grants.pop(_digest(key), None)
        self._grants[_digest(key)] = round(time.monotonic(), 3), round(time.time(), 3)
        self._write()

    def _write(self) -> None:
        now = time.monotonic()
        recent = [item for item in self._grants.items() if now - item[1][0] < self._hold_s]
        self._grants = dict(recent[-MAX_GRANTS:])
        self._latest = msgspec.json.encode(_Saved(1, self._boot, self._grants))
        with suppress(OSError):  # the gate must work on a full disk too
            os.pwrite(self._file, self._latest.ljust(PAGE), 0)

    def save(self) -> None:
        """Call now and then, off the frame loop."""
        if (latest := self._latest) != self._saved:
            with suppress(OSError):
                self._state.write(NAME, latest)
                self._saved = latest

    def close(self) -> None:
        self.save()
        if self._saved == self._latest:
            self._path.unlink(missing_ok=True)
        os.close(self._file)
