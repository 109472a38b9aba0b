"""Times each stage of the engine, and what the firmware adds around it."""

import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from platecam import jpeg
from platecam.camera import Camera
from platecam.config import Retention
from platecam.engine import Engine
from platecam.engine.results import Settings
from platecam.events import new_event
from platecam.health import Health
from platecam.outbox.outbox import Outbox
from platecam.protocol import Record
from platecam.sources.frame import Frame
from platecam.zone import Zone

REPEATS = 20

Frames = Callable[[], Iterable[Frame]]  # the same frames at each call


@dataclass(frozen=True, slots=True)
class Row:
    stage: str
    mean_ms: float
    with_plate_ms: float | None  # the mean over frames that have a plate in view
    p999_ms: float


@dataclass(frozen=True, slots=True)
class Report:
    size: tuple[int, int]
    frames: int
    frames_with_plate: int
    arena_bytes: int
    model_bytes: int
    engine: list[Row]  # its stages
    whole: list[Row]  # measured without the stage timers, which cost time themselves


def _row(stage: str, ns: list[int], busy: list[bool] | None = None) -> Row:
    ms = np.array(ns) / 1e6
    with_plate = round(float(ms[np.array(busy)].mean()), 4) if busy and any(busy) else None
    return Row(stage, round(float(ms.mean()), 4), with_plate, round(float(np.percentile(ms, 99.9)), 4))


def _timed(work: Callable[..., object], *arguments: object) -> int:
    began = time.perf_counter_ns()
    work(*arguments)
    return time.perf_counter_ns() - began


def _with_decoding_time(frames: Iterable[Frame], times: list[int]) -> Iterator[Frame]:
    began = time.perf_counter_ns()
    for frame in frames:
        times.append(time.perf_counter_ns() - began)
        yield frame
        began = time.perf_counter_ns()


def measure(frames: Frames, settings: Settings, stills: bool, decoded: bool) -> Report:
    """With `stills` each frame is read alone, with no tracking. Frames of another size than the first end the run."""
    first = next(iter(frames())).kept()
    height, width = first.luma.shape

    def same_size() -> Iterable[Frame]:
        return itertools.takewhile(lambda frame: frame.luma.shape == (height, width), frames())

    def new_engine() -> tuple[Engine, Callable[..., list]]:
        engine = Engine(width, height, settings)
        return engine, engine.read if stills else engine.step

    new_engine()[1](first.luma)  # the first call loads code and models
    engine, call = new_engine()
    stages: dict[str, list[int]] = defaultdict(list)
    busy = []
    for frame in same_size():
        busy.append(bool(call(frame.luma, timed=True)))
        for stage, ns in engine.stage_ns.items():
            stages[stage] += [0] * (len(busy) - 1 - len(stages[stage])) + [ns]
    engine, call = new_engine()
    decoding: list[int] = []
    whole = [_row("engine", [_timed(call, frame.luma) for frame in _with_decoding_time(same_size(), decoding)], busy)]
    if not stills:
        camera = Camera("bench", settings, Zone(), lambda *_: None)
        whole.append(_row("engine and visits", [_timed(camera.step, frame) for frame in same_size()], busy))
    if decoded:
        whole.append(_row("decoding", decoding, busy))
    rows = [_row(stage, ns + [0] * (len(busy) - len(ns)), busy) for stage, ns in stages.items()]
    return Report(
        (width, height), len(busy), sum(busy), engine.arena_bytes, engine.model_bytes, rows, whole + _events(first)
    )


def _events(frame: Frame) -> list[Row]:
    """What each event costs, on other threads than the frame loop."""
    scene = jpeg.scene_jpeg(frame)
    with tempfile.TemporaryDirectory() as folder:
        outbox = Outbox(Path(folder, "outbox.sqlite"), ["link"], Retention(), Health(lambda *_: None))
        outbox.tidy()
        records = [Record(new_event("plate", "bench", time.time()), scene) for _ in range(REPEATS)]
        storing = [_timed(outbox.add, record) for record in records]
        outbox.close()
    encoding = [_timed(jpeg.scene_jpeg, frame) for _ in range(REPEATS)]
    return [_row("an event's JPEG", encoding), _row("an event to disk", storing)]
