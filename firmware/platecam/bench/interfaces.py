"""The suites that time what a user calls, beside the least it could cost: decoding plus the compiled engine."""

import json
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path

import cv2

import platecam
from platecam import cli
from platecam.bench import scenes
from platecam.bench.environments import output_of
from platecam.bench.inputs import Inputs, Source, tinted
from platecam.bench.scenes import FULL_HD, PHOTO, SMALL, ULTRA_HD
from platecam.bench.timing import Row, TimedEngine, clock_ns, cost, engines, other_threads_ns, spread
from platecam.config import Retention
from platecam.engine.results import Settings
from platecam.engine.wrapper import luma_of
from platecam.errors import PlatecamError
from platecam.events import new_event
from platecam.health import Health
from platecam.outbox.outbox import Outbox
from platecam.recorder import Recorder
from platecam.sources.clip import clip_frames
from platecam.sources.frame import U8, Frame
from platecam.sources.still import load_luma
from platecam.stills import is_picture, picture_files

TRIES = 3  # the least of them counts
LISTED = 500  # plates in the allow list, besides those that come
_PLATECAM = sys.executable, "-m", "platecam"

Decoded = Callable[[], Iterable[tuple[U8, bool]]]  # grey pictures, each with whether it is a still


def start(inputs: Inputs) -> Iterator[Row]:
    """A whole process that reads one picture, with Python's start and the loading of the models."""
    own = [source for source in inputs.own_pictures if source.path.is_file()]
    for source in own if inputs.own else (inputs.pictures(1, size) for size in (SMALL, PHOTO)):
        command = [*_PLATECAM, "read", *_options(inputs.settings), source.path]
        spent = min(cost(partial(output_of, command)) for _ in range(2 * TRIES))
        yield {"call": "read", "input": source.name, "wall_ms": spent.wall_ms, "cpu_ms": spent.cpu_ms}


def read(inputs: Inputs) -> Iterator[Row]:
    """`platecam read --json`, a picture."""
    for source in inputs.own_pictures if inputs.own else _folders(inputs):
        work = partial(_command, inputs, "read", source.path)
        yield from _compare(inputs, source.name, _decoder(picture_files([str(source.path)])), {"read": work})


def run(inputs: Inputs) -> Iterator[Row]:
    """`platecam run --json` on a file, a frame."""
    allow, state = inputs.folder / "allow.csv", inputs.folder / "state"
    listed = [*scenes.gate(400).texts, *(f"XX {number}" for number in range(1000, 1000 + LISTED))]
    allow.write_text("\n".join(listed).replace("*", " "), encoding="utf-8")

    def with_state(path: Path) -> None:
        _command(inputs, "run", path, "--allow", allow, "--state", state)
        shutil.rmtree(state)

    for source in inputs.own_videos if inputs.own else _videos(inputs):
        calls: dict[str, Callable[[], object]] = {
            "run": partial(_command, inputs, "run", source.path),
            "run --allow": partial(_command, inputs, "run", source.path, "--allow", allow),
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
        calls = {"Engine.step": partial(step_all, frames), "platecam.watch": partial(watch_all, frames)}
        return _compare(inputs, name, lambda: ((luma_of(frame), False) for frame in frames()), dict(calls))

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
        yield from stills("4000x3000, BGR arrays", ([tinted(next(scenes.stills(PHOTO))[0])] * inputs.scaled(5)).copy)


def evaluation(inputs: Inputs) -> Iterator[Row]:
    """`platecam eval`, a picture or frame."""
    from platecam_train.evaluation.cases import labels_by_file

    for source in inputs.own_labelled if inputs.own else (*_folders(inputs), inputs.clips(inputs.scaled(8))):
        files = [str(source.path / file) for file in labels_by_file(source.path)]
        work = partial(_command, inputs, "eval", source.path, "--page", inputs.folder / "page.html")
        yield from _compare(inputs, source.name, _decoder(files), {"eval": work})


def events(inputs: Inputs) -> Iterator[Row]:
    """What an event costs beside the frame loop: its two JPEG pictures, and its synchronised write to the outbox."""
    for size in (SMALL, FULL_HD, ULTRA_HD):
        luma, _, box = next(scenes.stills(size))
        luma, *chroma = cv2.split(cv2.cvtColor(tinted(luma), cv2.COLOR_BGR2YCrCb))
        frame = Frame(luma, 0, 0, [plane[::2, ::2].copy() for plane in reversed(chroma)].copy)
        outbox = Outbox(inputs.folder / f"{size[0]}.sqlite", ["link"], Retention(), Health(lambda *_: None))
        outbox.tidy()
        recorder, encoding, storing = Recorder(lambda _: None, outbox, True, None), [], []
        for number in range(inputs.scaled(200)):
            began = clock_ns()
            record = recorder.record(new_event("plate", "bench", 0, frame=number, box=box), frame)
            encoding.append(clock_ns() - began)
            storing.append(cost(partial(recorder.store, record)).wall_ms * 1e6)
        outbox.close()
        kib = len(record.scene or b"") + len(record.plate or b"") >> 10
        for call, ns in (("JPEG", encoding), ("outbox", storing)):
            yield {"call": call, "input": f"{size[0]}x{size[1]}", "jpeg_kib": kib} | spread(ns)


def training(inputs: Inputs) -> Iterator[Row]:
    """Short runs of `platecam train`, and the share of other rendered plates that their models read."""
    for source in inputs.own_labelled if inputs.own else (inputs.pictures(inputs.scaled(n)) for n in (30, 1000)):
        for how, reader in ((["--reader", "svm"], "svm"), (["--fine-tune"], "fused")):
            options = [*how, "--effort", f"{max(0.05 * inputs.effort, 0.001):g}"]
            yield {"call": f"train {' '.join(options)}", "input": source.name} | _train(inputs, source, options, reader)


def _train(inputs: Inputs, source: Source, options: list[str], reader: str) -> Row:
    out = Path(tempfile.mkdtemp(dir=inputs.folder))  # a process loads the models of one folder only once
    try:
        spent = cost(partial(output_of, [*_PLATECAM, "train", source.path, "--out", out, *options]))
    except PlatecamError as error:
        return {"error": str(error).removeprefix("platecam: ")}
    tested = inputs.pictures(100, seed=1).path
    summary = json.loads(_command(inputs, "eval", tested, "--page", out / "page", "--models", out, "--reader", reader))
    return {"wall_s": spent.wall_ms / 1e3, "cpu_s": spent.cpu_ms / 1e3, "percent_right": summary["percent"]}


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
                yield from ((frame.luma, False) for frame in clip_frames(file))

    return decoded


def _compare(inputs: Inputs, name: str, decoded: Decoded, calls: dict[str, Callable[[], object]]) -> Iterator[Row]:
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


def _options(settings: Settings) -> list[str]:
    models = ["--models", str(settings.models)] if settings.models else []
    return ["--json", "--reader", settings.reader, "--country", ",".join(settings.countries), *models]


def _command(inputs: Inputs, name: str, *arguments: object) -> str:
    """Runs a command in this process, so without its start-up, and returns what it printed to a file."""
    errors = StringIO()
    with (inputs.folder / "printed").open("w+", encoding="utf-8") as out, redirect_stdout(out), redirect_stderr(errors):
        if status := cli.main([name, *_options(inputs.settings), *map(str, arguments)]):
            raise KeyboardInterrupt if status == 130 else PlatecamError(errors.getvalue().strip() or f"{name} failed")
        out.seek(0)
        return out.readline()
