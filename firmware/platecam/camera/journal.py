"""What must outlive a kill: the lane's memory, so that no car is let in twice, and each pulse's unstored event.

A pulse must be on record before it is sent, and must not wait for the disk. So the journal is written at once to a
file in memory, which outlives the process, and soon after to the state folder, which outlives a power cut.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from platecam.core.events import Event
from platecam.core.files import write_whole
from platecam.lane.memory import Memory
from platecam.lane.stays import Stay
from platecam.runtime.state import State

NAME = "grants.json"
MEMORY_FOLDER = Path("/dev/shm")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
MAX_PULSES = 256  # whose events wait for a disk that does not answer


class _Saved(msgspec.Struct):
    version: Literal[1, 2]
    boot: str
    wall_offset_s: float = 0.0  # Unix time less steady time
    lane: Memory = msgspec.field(default_factory=Memory)
    pulses: list[Event] = []
    grants: dict[str, tuple[float, float]] = {}  # version 1 alone. By the plate's digest: steady time, Unix time


def _boot() -> str:
    return BOOT_ID.read_text().strip() if BOOT_ID.exists() else ""


def _decode(data: bytes) -> _Saved:
    """In this version's form, and on this boot's steady clock."""
    saved = msgspec.json.decode(data, type=_Saved)
    for key, (at, wall) in saved.grants.items():
        saved.lane.remembered.append(Stay(key, None, at, pulsed_at=at))
        saved.lane.time_s, saved.wall_offset_s = at, wall - at
    if saved.boot != _boot():  # only the time of day is left, and a clock that went back counts as "just now"
        ago_s = max(0.0, time.time() - saved.lane.time_s - saved.wall_offset_s)
        saved.lane.shift(time.monotonic() - ago_s - saved.lane.time_s)
    return saved


class Journal:
    def __init__(self, state: State) -> None:
        self._state, self._boot, self._lock = state, _boot(), threading.Lock()
        self._path = MEMORY_FOLDER / f"platecam-{state.identity}"
        if not self._may_use(self._path):
            self._path = state.folder / "grants.now"  # as safe, but a slow disk can then delay a pulse
        saved = _Saved(2, self._boot)
        for read in (lambda: state.read(NAME), self._path.read_bytes):  # the second is never the older
            with suppress(msgspec.DecodeError, OSError):
                saved = _decode(read() or b"")
        self.memory = saved.lane  # as the last run left it
        self._pulses = {event["id"]: event for event in saved.pulses}
        self._lane = msgspec.Raw(msgspec.json.encode(saved.lane))
        self._lane_gist, self._latest = saved.lane.gist(), b""
        self._saved_gist: object = None
        self._write()

    @staticmethod
    def _may_use(path: Path) -> bool:
        """Anyone can write in that folder, so the file has to be this user's own."""
        try:
            file = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
        except OSError:
            return False
        with open(file, "rb"):
            return os.fstat(file).st_uid == os.geteuid()

    @property
    def unstored(self) -> list[Event]:
        """The events of pulses, of which it is not known that the outbox has them."""
        with self._lock:
            return list(self._pulses.values())

    def record(self, memory: Memory | None, pulse: Event | None = None) -> None:
        """Call before each pulse, and now and then with the memory alone."""
        with self._lock:
            if memory:
                self._lane, self._lane_gist = msgspec.Raw(msgspec.json.encode(memory)), memory.gist()
            if pulse:
                self._pulses = dict([*self._pulses.items(), (pulse["id"], dict(pulse))][-MAX_PULSES:])
            self._write()

    def stored(self, event: Event) -> None:
        with self._lock:
            if self._pulses.pop(event["id"], None):
                self._write()

    def _write(self) -> None:
        saved = {"version": 2, "boot": self._boot, "wall_offset_s": time.time() - time.monotonic()}
        self._latest = msgspec.json.encode(saved | {"lane": self._lane, "pulses": list(self._pulses.values())})
        with suppress(OSError):  # the gate must work on a full disk too
            write_whole(self._path, self._latest, 0o600)

    def save(self) -> None:
        """Call now and then, off the frame loop. Spares the card unless something has changed that matters."""
        with self._lock:
            latest, gist = self._latest, (self._lane_gist, list(self._pulses))
        if gist != self._saved_gist:
            with suppress(OSError):
                self._state.write(NAME, latest)
                self._saved_gist = gist

    def close(self) -> None:
        with suppress(OSError):
            self._state.write(NAME, self._latest)
            self._path.unlink(missing_ok=True)
