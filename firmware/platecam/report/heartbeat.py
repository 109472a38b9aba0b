"""The figures that a heartbeat carries."""

import resource
import time
from collections import Counter, deque
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from platecam.core.events import Event, timestamp
from platecam.core.protocol import Heartbeat

SAMPLE_S = 0.5  # timing the stages costs a little, so only some frames are timed
VEHICLES = 50


class HeartbeatStats:
    def __init__(self, interval_s: float) -> None:
        self._firmware = "unknown"
        with suppress(metadata.PackageNotFoundError):
            self._firmware = metadata.version("platecam")
        self.counters: Counter[str] = Counter()
        self._interval_s = interval_s
        self._began = self._last_beat = self._next_sample = time.monotonic()
        self._next_beat = self._began + min(interval_s, 2.0)
        self._frames = self._samples = 0
        self._stage_ns: Counter[str] = Counter()
        self._read: deque[bool] = deque(maxlen=VEHICLES)

    def note(self, event: Event) -> None:
        self.counters[event.get("action") or event["event"]] += 1
        if event["event"] in ("plate", "no_read"):
            self._read.append(event["event"] == "plate")

    def sample_due(self) -> bool:
        return time.monotonic() >= self._next_sample

    def sample(self, stage_ns: dict[str, int]) -> None:
        self._stage_ns.update(stage_ns)
        self._samples += 1
        self._next_sample = time.monotonic() + SAMPLE_S

    def beat(self, frames: int) -> Heartbeat | None:
        """A heartbeat with the figures since the last one, if one is due."""
        now = time.monotonic()
        if now < self._next_beat:
            return None
        heartbeat = Heartbeat(
            time=timestamp(time.time()),
            firmware=self._firmware,
            interval_s=self._interval_s,
            uptime_s=round(now - self._began, 1),
            fps=round((frames - self._frames) / (now - self._last_beat), 1),
            stage_ms={stage: round(ns / self._samples / 1e6, 4) for stage, ns in self._stage_ns.items()},
            read_rate=round(sum(self._read) / len(self._read), 3) if self._read else None,
            counters={"frames": frames, **self.counters},
            rss_mib=_rss_mib(),
        )
        self._last_beat, self._next_beat, self._frames, self._samples = now, now + self._interval_s, frames, 0
        self._stage_ns.clear()
        return heartbeat


def _rss_mib() -> float:
    with suppress(OSError):
        return round(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20, 1)
    return 0.0
