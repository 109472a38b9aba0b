"""The suites that time what a user calls, beside the least it could cost: decoding plus the compiled engine."""

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import platecam
from platecam.camera.stills import is_picture, picture_files
from platecam.core.frame import U8
from platecam.core.results import Settings
from platecam.engine.luma import luma_of
from platecam.sources.clip import clip_frames
from platecam.sources.still import load_luma
from platecam_bench import scenes
from platecam_bench.inputs import Inputs, Source, tinted
from platecam_bench.programs import PLATECAM, output_of
from platecam_bench.scenes import FULL_HD, PHOTO, SMALL, ULTRA_HD
from platecam_bench.speed.commands import in_process, options_for
from platecam_bench.table import Row
from platecam_bench.timing import TimedEngine, clock_ns, cost, engines, other_threads_ns

TRIES = 3  # the least of them counts
LISTED = 500  # plates in the allow list, besides those that come

Calls = dict[str, Callable[[], object]]  # by name
Decoded = Callable[[], Iterable[tuple[U8, bool]]]  # grey pictures, each with whether it is a still


def start(inputs: Inputs) -> Iterator[Row]:
    """A whole process that reads one picture, with Python's start and the loading of the models."""
    own = [source for source in inputs.own_pictures if source.path.is_file()]
    for source in own if inputs.own else (inputs.pictures(1, size) for size in (SMALL, PHOTO)):
        command = [*PLATECAM, "read", *options_for(inputs.settings), source.path]
        spent = min(cost(partial(output_of, *command)) for _ in range(2 * TRIES))
        yield {"call": "read", "input": source.name, "wall_ms": spent.wall_ms, "cpu_ms": spent.cpu_ms}


def read(inputs: Inputs) -> Iterator[Row]:
    """`platecam read --json`, a picture."""
    for source in inputs.own_pictures if inputs.own else _folders(inputs):
        work = partial(in_process, inputs, "read", source.path)
        yield from _compare(inputs, source.name, _decoder(picture_files([str(source.path)])), {"read": work})


def run(inputs: Inputs) -> Iterator[Row]:
    """`platecam run --json` on a file, a frame."""
    allow, state = inputs.folder / "allow.csv", inputs.folder / "state"
    listed = [*scenes.gate(400).texts, *(f"XX {number}" for number in range(1000, 1000 + LISTED))]
    allow.write_text("\n".join(listed).replace("*", " "), encoding="utf-8")

    def with_state(path: Path) -> None:
        in_process(inputs, "run", path, "--allow", allow, "--state", state)
        shutil.rmtree(state)

    for source in inputs.own_videos if inputs.own else _videos(inputs):
        calls: Calls = {
            "run": partial(in_process, inputs, "run", source.path),
            "run --allow": partial(in_process, inputs, "run", source.path, "--allow", allow),
            "run --allow --state": partial(with_state, source.path),
        }
        yield from _compare(inputs, source.name, _decoder([str(source.path)]), calls)


def api(inputs: Inputs) -> Iterator[Row]:
    """The Python API, a picture or frame. For an array in memory, `decoding` is only the conversion to grey."""
    settings = inputs.settings

    def read_all(pictures: Callable[[], Iterable[U8]]) -> None:
        for picture in pictures():
            platecam.read(picture, settings)

    def step_all(frames: Callable[[], Iterable[U8]]) -> None:
        engine_for = engines(partial(platecam.Engine, settings=settings))
        for frame in frames():
            engine_for(frame).step(frame)

    def watch_all(frames: Callable[[], Iterable[U8]]) -> None:
        deque(platecam.watch(frames(), settings), 0)

    def video(name: str, frames: Callable[[], Iterable[U8]]) -> Iterator[Row]:
        calls: Calls = {"Engine.step": partial(step_all, frames), "platecam.watch": partial(watch_all, frames)}
        return _compare(inputs, name, lambda: ((luma_of(frame), False) for frame in frames()), calls)

    def stills(name: str, pictures: Callable[[], Iterable[U8]]) -> Iterator[Row]:
        work = partial(read_all, pictures)
        return _compare(inputs, name, lambda: ((luma_of(each), True) for each in pictures()), {"platecam.read": work})

    for source in inputs.own_pictures:
        yield from stills(source.name, partial(map, load_luma, picture_files([str(source.path)])))
    for source in inputs.own_videos if inputs.own else [inputs.gate_video(SMALL, inputs.scaled(8000))]:
        yield from video(source.name, partial(_lumas, source.path))
    if not inputs.own:
        frames = list(scenes.gate(inputs.scaled(800)).frames())
        yield from video("gate traffic, 352x288, grey arrays", (frames * 10).copy)
        greys = [luma for luma, *_ in islice(scenes.stills(SMALL), inputs.scaled(100))]
        yield from stills("352x288, grey arrays", (greys * 10).copy)
        photo = tinted(next(scenes.stills(PHOTO))[0])
        yield from stills("4000x3000, BGR arrays", ([photo] * inputs.scaled(5)).copy)


def evaluation(inputs: Inputs) -> Iterator[Row]:
    """`platecam eval`, a picture or frame."""
    from platecam_train.evaluation.cases import labels_by_file

    for source in inputs.own_labelled if inputs.own else (*_folders(inputs), inputs.clips(inputs.scaled(8))):
        files = [str(source.path / file) for file in labels_by_file(source.path)]
        work = partial(in_process, inputs, "eval", source.path, "--page", inputs.folder / "page.html")
        yield from _compare(inputs, source.name, _decoder(files), {"eval": work})


def _folders(inputs: Inputs) -> Iterator[Source]:
    yield inputs.pictures(inputs.scaled(10_000))
    yield inputs.pictures(inputs.scaled(10), PHOTO)


def _videos(inputs: Inputs) -> Iterator[Source]:
    frames = inputs.scaled(8000)
    yield inputs.gate_video(SMALL, frames)
    yield inputs.gate_video(SMALL, inputs.scaled(2400), raw=True)  # 250 MB
    yield inputs.video(scenes.empty_lane(inputs.scaled(250)), SMALL, frames)
    yield inputs.video(scenes.queue(inputs.scaled(500), 8), SMALL, inputs.scaled(2000))
    yield inputs.gate_video(FULL_HD, inputs.scaled(400))
    yield inputs.gate_video(ULTRA_HD, inputs.scaled(160))


def _lumas(video: Path | str) -> Iterator[U8]:
    return (frame.luma for frame in clip_frames(video))


def _decoder(files: list[str]) -> Decoded:
    def decoded() -> Iterator[tuple[U8, bool]]:
        for file in files:
            if is_picture(file):
                yield load_luma(file), True
            else:
                yield from ((luma, False) for luma in _lumas(file))

    return decoded


def _compare(inputs: Inputs, name: str, decoded: Decoded, calls: Calls) -> Iterator[Row]:
    """The tries take turns, so that a change in the machine's load meets all of them."""
    tries = [(_floor(decoded, inputs.settings), *map(cost, calls.values())) for _ in range(TRIES)]
    (least_ms, decoding_ms, count), *costs = (min(column) for column in zip(*tries, strict=True))
    for call, (cpu_ms, wall_ms) in zip(calls, costs, strict=True):
        yield {
            "call": call,
            "input": name,
            "wall_ms": wall_ms / count,
            "cpu_ms": cpu_ms / count,
            "decoding_ms": decoding_ms / count,
            "engine_ms": (least_ms - decoding_ms) / count,
            "percent_over": round(100 * (cpu_ms / least_ms - 1)),
        }


def _floor(decoded: Decoded, settings: Settings) -> tuple[float, float, int]:
    """The CPU time of decoding plus the compiled engine, that of decoding alone, and the number of pictures."""
    engine_ns: list[int] = []
    engine_for = engines(partial(TimedEngine, settings=settings, times_ns=engine_ns))
    decoding_ns, began = -other_threads_ns(), clock_ns()
    for luma, still in decoded():
        decoding_ns += clock_ns() - began
        engine_for(luma).bare(luma, still)
        began = clock_ns()
    decoding_ns += other_threads_ns()  # a large video is decoded on several
    return (decoding_ns + sum(engine_ns)) / 1e6, decoding_ns / 1e6, len(engine_ns)
