"""A rendered gate lane and a simulated barrier, to try the camera with nothing attached."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from platecam.access.entries import Entry
from platecam.access.listfile import format_list
from platecam.config import Access, Central, Config, DryRunGate, Plates
from platecam.engine.results import Settings
from platecam.events import Event
from platecam.replay import Watcher
from platecam.service import serve
from platecam.sources.frame import U8, Frame
from platecam.zone import Zone

ALLOWED = {"B MW 555": "Anna Berger", "W 1518 B": "Night porter", "ZG 3833 AK": "Ivana Horvat"}
STRANGERS = ("K XT 742", "SH 9264 A", "M AD 2093")
FPS = 25
ZONE = Zone(((0.15, 0.05), (0.85, 0.05), (0.98, 0.95), (0.02, 0.95)), "down")


class RenderedSource:
    """Plays frames at a camera's pace, and sets `stop` after the last."""

    reconnects = 0

    def __init__(self, frames: Iterable[U8], stop: threading.Event) -> None:
        self._frames, self._stop, self._due = iter(frames), stop, 0.0

    def next(self, timeout_s: float) -> Frame | None:
        luma = next(self._frames, None)
        if luma is None:
            self._stop.set()
            return None
        time.sleep(max(0.0, self._due - time.monotonic()))
        now = time.monotonic()
        self._due = now + 1 / FPS
        return Frame(luma, now, time.time(), arrived=now)

    def close(self) -> None:
        pass


class SimulatedBarrier:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say

    def prepare(self) -> None:
        pass

    def pulse(self, entry: Entry | None) -> None:
        self._say(f"the barrier opens{f' for {entry.name or entry.plate}' if entry else ''}")

    def close(self) -> None:
        pass


def run_once(
    plates: Plates, show: Callable[[Event], None], say: Callable[[str], None], watcher: Watcher | None
) -> None:
    """An allowed car, then a stranger, through the live camera's own code."""
    from platecam_train.synth.clip import gate_clip

    stop = threading.Event()
    source = RenderedSource(gate_clip([next(iter(ALLOWED)), STRANGERS[0]], stop_frames=15), stop)
    with tempfile.TemporaryDirectory() as folder:
        allow = Path(folder, "allow.csv")
        allow.write_text(format_list(ALLOWED.items()), encoding="utf-8")
        config = Config(id="demo", plates=plates, zone=ZONE, access=Access(allow=allow), gate=DryRunGate())
        serve(config, show, stop, watcher, make_source=lambda _: source, output=SimulatedBarrier(say))


def run_live(
    central_url: str,
    token: str,
    camera_id: str,
    state_dir: Path,
    stop: threading.Event,
    settings: Settings | None = None,
) -> None:
    """A camera that reports to a central node and obeys it, with cars arriving until `stop` is set."""
    settings = settings or Settings()
    config = Config(
        id=camera_id,
        state=Path(state_dir),
        heartbeat_s=3,
        plates=Plates(countries=settings.countries, reader=settings.reader, models=settings.models),
        zone=ZONE,
        gate=DryRunGate(),
        central=Central(url=central_url, token=token),
    )
    source = RenderedSource(_traffic(), stop)
    serve(config, lambda event: None, stop, make_source=lambda _: source, output=SimulatedBarrier(lambda line: None))


def _traffic() -> Iterator[U8]:
    from platecam_train.synth.clip import gate_clip

    texts = [text for pair in zip(ALLOWED, STRANGERS, strict=True) for text in pair]
    while True:  # one seed, so that the lane stays the same
        yield from gate_clip(texts, stop_frames=40)
