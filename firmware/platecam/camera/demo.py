"""A rendered gate lane and a simulated barrier, to try the camera with nothing attached."""

import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import av

from platecam.access.listfile import format_list
from platecam.camera.replay import Watcher
from platecam.camera.service import serve
from platecam.core.config import Access, Central, Config, DryRunGate, Plates
from platecam.core.entries import Entry
from platecam.core.events import Event
from platecam.core.frame import U8, Frame
from platecam.core.results import Settings
from platecam.core.zone import Zone
from platecam.sources.clip import clip_frames

ALLOWED = {"B MW 555": "Anna Berger", "W 1518 B": "Night porter", "ZG 3833 AK": "Ivana Horvat"}
STRANGERS = ("K XT 742", "SH 9264 A", "M AD 2093")
FPS = 25
ZONE = Zone(((0.15, 0.05), (0.85, 0.05), (0.98, 0.95), (0.02, 0.95)), "down")
_H264 = {"preset": "veryfast", "tune": "zerolatency", "crf": "20"}  # as a camera sends it: no frame is held back


def record_cars(path: Path, texts: Sequence[str], stop_frames: int) -> Path:
    """Writes an H.264 video in which one car for each text comes down the lane. The suffix picks the container."""
    from platecam_train.synth.clip import HEIGHT, WIDTH, gate_clip

    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("h264", rate=FPS, options=_H264)
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for luma in gate_clip(texts, stop_frames=stop_frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(luma, "gray")))
        container.mux(stream.encode(None))
    return path


def _decoded(clip: Path) -> Iterator[U8]:
    return (frame.luma for frame in clip_frames(clip))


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
    """An allowed car, then a stranger, through the decoder and the live camera's own code."""
    stop = threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        clip = record_cars(Path(folder, "lane.mp4"), [next(iter(ALLOWED)), STRANGERS[0]], stop_frames=15)
        source = RenderedSource(_decoded(clip), stop)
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
    texts = [text for pair in zip(ALLOWED, STRANGERS, strict=True) for text in pair]
    with tempfile.TemporaryDirectory() as folder:
        clip = record_cars(Path(folder, "lane.mp4"), texts, stop_frames=40)
        source = RenderedSource(itertools.chain.from_iterable(map(_decoded, itertools.repeat(clip))), stop)
        barrier = SimulatedBarrier(lambda line: None)
        serve(config, lambda event: None, stop, make_source=lambda _: source, output=barrier)
