"""The suites that time the compiled engine, frame by frame."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from platecam.camera.loop import Camera
from platecam.camera.stills import picture_files
from platecam.core.events import Event
from platecam.core.frame import Frame
from platecam.core.plates import plate_key
from platecam.core.results import Settings
from platecam.core.zone import Zone
from platecam.engine.compiled.records import STAGES
from platecam.engine.wrapper import Engine
from platecam.sources.clip import clip_frames
from platecam.sources.still import load_luma
from platecam_bench import scenes
from platecam_bench.inputs import Inputs, Source
from platecam_bench.scenes import FULL_HD, PHOTO, SMALL, ULTRA_HD, Scene
from platecam_bench.table import Row
from platecam_bench.timing import TimedEngine, engines, spread

FRAMES = 1000
PASSES = 3  # a frame's time is its least, so that the slowest frame is not just an interrupt


def stages(inputs: Inputs) -> Iterator[Row]:
    """Each stage of the engine, a frame or picture. The timers themselves add a little."""
    for source in inputs.own_pictures:
        files = picture_files([str(source.path)])
        yield from _stages(Scene(source.name, partial(map, load_luma, files), []), inputs.settings, True)
    for scene in map(_own_scene, inputs.own_videos) if inputs.own else [scenes.gate(inputs.scaled(FRAMES))]:
        yield from _stages(scene, inputs.settings, False)


def _stages(scene: Scene, settings: Settings, still: bool) -> Iterator[Row]:
    passes = []
    for _ in range(PASSES):
        engine_for, busy, laps = engines(partial(Engine, settings=settings)), [], []
        for luma in scene.frames():
            engine = engine_for(luma)
            busy.append(bool((engine.read if still else engine.step)(luma, timed=True)))
            laps.append([*engine.stage_ns.values(), sum(engine.stage_ns.values())])
        passes.append(laps)
    times = np.min(passes, axis=0).T
    for stage, ns in zip((*STAGES, "all"), times, strict=True):
        with_plate_ms = float(ns.mean(where=busy)) / 1e6 if any(busy) else None
        share = {"with_plate_ms": with_plate_ms, "percent": round(100 * ns.sum() / times[-1].sum())}
        yield {"input": scene.name, "stage": stage} | spread(ns) | share


def scenery(inputs: Inputs) -> Iterator[Row]:
    """The engine's time a frame, and the `plate` events, in light and heavy scenes."""
    frames = inputs.scaled(FRAMES)
    rendered = [
        scenes.empty_lane(frames),
        scenes.empty_lane(frames, noise=12, name="empty lane, noisy"),
        scenes.empty_lane(frames, rain=True, name="empty lane, rain"),
        scenes.gate(frames),
        scenes.gate(frames, noise=12, name="gate traffic, noisy"),
        scenes.gate(frames, rain=True, name="gate traffic, rain"),
        *(scenes.queue(frames, plates) for plates in (1, 2, 4, 8)),
        scenes.pan(frames),
        scenes.texture(frames),
        scenes.pure_noise(frames),
    ]
    for scene in map(_own_scene, inputs.own_videos) if inputs.own else rendered:
        yield {"input": scene.name} | _follow(scene, inputs.settings, PASSES, labelled=not inputs.own)


def sizes(inputs: Inputs) -> Iterator[Row]:
    """The engine's time for one view at growing sizes. `pixels` and `time` are multiples of those at 352x288."""
    frames, settings = inputs.scaled(FRAMES), inputs.settings
    videos = partial(scenes.gate, frames), partial(scenes.queue, frames // 4 + 1, 8)
    for make, larger in zip(videos, ([(640, 480), (1280, 720), FULL_HD, ULTRA_HD], [FULL_HD]), strict=True):
        yield from _growth(
            (size, {"input": (scene := make(size)).name} | _follow(scene, settings, 1)) for size in (SMALL, *larger)
        )
    yield from _growth((size, _stills(size, inputs.scaled(10), settings)) for size in (SMALL, FULL_HD, PHOTO))


def _growth(rows: Iterable[tuple[scenes.Size, Row]]) -> Iterator[Row]:
    small_ms = 0.0
    for size, row in rows:
        small_ms = small_ms or row["mean_ms"]
        growth = {"pixels": size[0] * size[1] / (SMALL[0] * SMALL[1]), "time": row["mean_ms"] / small_ms}
        yield row | {"input": f"{row['input']}, {size[0]}x{size[1]}"} | growth


def _stills(size: scenes.Size, count: int, settings: Settings) -> Row:
    times: list[int] = []
    engine, texts, read = TimedEngine(*size, settings, times), [], []
    for _, (luma, text, _) in zip(range(count), scenes.stills(size), strict=False):
        texts.append(text)
        read += [plate.text for plate in engine.read(luma)]
    return {"input": "pictures", "frames": count} | spread(times) | _score(read, texts) | _memory(engine)


def _follow(scene: Scene, settings: Settings, passes: int, labelled: bool = True) -> Row:
    times: list[list[int]] = [[] for _ in range(passes)]
    events: list[Event] = []
    for times_ns in times:
        events.clear()
        make_engine = partial(TimedEngine, times_ns=times_ns)
        camera = Camera("bench", settings, Zone(), lambda event, _: events.append(event), make_engine=make_engine)
        for number, luma in enumerate(scene.frames()):
            camera.step(Frame(luma, number / 25, number / 25))
    read = [event["text"] for event in events if event["event"] == "plate"]
    score = _score(read, scene.texts) if labelled else {"plates": len(read)}
    return {"frames": camera.frames} | spread(np.min(times, axis=0)) | score | _memory(camera.engine)


def _score(read: list[str], texts: list[str]) -> Row:
    right = (Counter(map(plate_key, read)) & Counter(map(plate_key, texts))).total()
    return {"plates": len(texts), "right": right, "wrong": len(read) - right}


def _memory(engine: Engine) -> Row:
    return {"memory_kib": engine.arena_bytes + engine.model_bytes >> 10}


def _own_scene(source: Source) -> Scene:
    return Scene(source.name, lambda: (frame.luma for frame in clip_frames(source.path)), [])
