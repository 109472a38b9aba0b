"""Runs the engine over a labelled folder, and names the stage at which each plate went wrong."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from platecam.camera.loop import Camera
from platecam.camera.stills import is_picture
from platecam.core.errors import PlatecamError
from platecam.core.events import Event
from platecam.core.frame import Frame
from platecam.core.plates import alike
from platecam.core.results import Box, Settings
from platecam.core.zone import Zone
from platecam.engine.wrapper import prepare, still_engine
from platecam.runtime.parallel import in_order
from platecam.sources.clip import clip_frames
from platecam.sources.still import load_luma
from platecam_models.formats import fold
from platecam_train.labels import Row, read_labels

RIGHT, FALSE = "right", "false plate"
_SLACK_FRAMES = 15
_PREVIEW_WIDTH = 352


@dataclass(frozen=True, slots=True)
class Case:
    """One labelled plate, one picture without a plate, or one event too many."""

    file: str
    truth: str
    answer: str
    verdict: str  # RIGHT, or the stage that failed
    counted: bool = True  # towards the total
    confidence: float = 0.0
    jpeg: bytes = b""  # of failures only


def labels_by_file(folder: Path) -> dict[str, list[Row]]:
    by_file: dict[str, list[Row]] = {}
    for row in read_labels(folder):
        by_file.setdefault(row.file, []).append(row)
    if not by_file:
        raise PlatecamError(f"{folder / 'labels.csv'}: no labels")
    return by_file


def judge_folder(folder: Path, settings: Settings) -> list[Case]:
    """On every core, and in the order of the labels."""
    files, abandoned = list(labels_by_file(folder).values()), threading.Event()
    prepare(settings)  # loads the code and the models once, before the threads want them
    try:
        judged = in_order(lambda rows: judge_file(folder, rows, settings, abandoned.is_set), files, "files")
        return [case for cases in judged for case in cases]
    finally:
        abandoned.set()  # or Ctrl-C would wait for the end of a long clip


def judge_file(
    folder: Path, rows: Sequence[Row], settings: Settings, abandoned: Callable[[], bool] = bool
) -> list[Case]:
    """`rows` are the labels of one file."""
    path = os.path.join(folder, rows[0].file)
    if is_picture(path):
        return list(_judge_picture(load_luma(path), rows, settings))
    return list(_judge_clip(takewhile(lambda _: not abandoned(), clip_frames(path)), rows, settings))


def _misreading(truth: str, answer: str) -> str:
    return RIGHT if answer == truth else "character misread" if len(answer) == len(truth) else "character lost or added"


def holds(box: Box | None, x: float, y: float) -> bool:
    return box is None or (box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3])


def _preview(luma: np.ndarray, box: Sequence[int] | None) -> bytes:
    if box:
        x, y, w, h = box
        near = luma[max(0, y - w // 2) : max(0, y + h + w // 2), max(0, x - w // 2) : max(0, x + w + w // 2)]
        luma = near if near.size else luma
    zoom = _PREVIEW_WIDTH / max(luma.shape)
    size = max(1, round(zoom * luma.shape[1])), max(1, round(zoom * len(luma)))
    return cv2.imencode(".jpg", cv2.resize(luma, size, interpolation=cv2.INTER_AREA if zoom < 1 else 1))[1].tobytes()


def _judge_picture(luma: np.ndarray, rows: Sequence[Row], settings: Settings) -> Iterator[Case]:
    engine = still_engine(luma, settings)
    plates, name = engine.read(luma), rows[0].file
    if not any(row.text or row.box for row in rows):
        if plates:
            yield Case(name, "", plates[0].text, FALSE, True, plates[0].confidence, _preview(luma, plates[0].box))
        else:
            yield Case(name, "", "", RIGHT)
    for row in (row for row in rows if row.text):
        there = [p for p in plates if holds(row.box, p.box[0] + p.box[2] / 2, p.box[1] + p.box[3] / 2)]
        if row.box is None and len(rows) > 1:
            there.sort(key=lambda plate: not alike(fold(plate.text), row.text))
        if there:
            answer, confidence = fold(there[0].text), there[0].confidence
            verdict = _misreading(row.text, answer)
        else:
            answer, confidence = "", 0.0
            verdict = next((why for x, y, why in engine.refusals() if holds(row.box, x, y)), "not detected")
        yield Case(
            name, row.text, answer, verdict, True, confidence, b"" if verdict == RIGHT else _preview(luma, row.box)
        )


def _judge_clip(frames: Iterable[Frame], rows: Sequence[Row], settings: Settings) -> Iterator[Case]:
    """Each labelled plate is owed one `plate` event while it is in view."""
    name, events = rows[0].file, []
    owed = [(row.text, *(row.frames or (0, 10**9))) for row in rows if row.text]
    glimpses: dict[int, tuple[str, bytes]] = {}  # per label: the last unsafe vote, and a picture

    def publish(event: Event, frame: Frame | None) -> None:
        if event["event"] == "plate" and frame:
            events.append((event, _preview(frame.luma, event["box"])))

    camera = Camera("eval", settings, Zone(), publish)
    for index, frame in enumerate(frames):
        camera.step(frame)
        for i, (_, first, last) in enumerate(owed):
            if first <= index <= last:
                doubtful = next((t for t in camera.tracks if t.plate and not t.safe), None)
                if doubtful and doubtful.plate and fold(doubtful.plate.text) != glimpses.get(i, ("",))[0]:
                    glimpses[i] = fold(doubtful.plate.text), _preview(frame.luma, doubtful.box)
                elif i not in glimpses and index == (first + last) // 2:
                    glimpses[i] = "", _preview(frame.luma, None)
    camera.close()

    settled: set[int] = set()
    for event, jpeg in events:
        answer, at = fold(event["text"]), event["frame"]
        near = [
            i
            for i, (text, first, last) in enumerate(owed)
            if first - _SLACK_FRAMES <= at <= last + 4 * _SLACK_FRAMES and alike(answer, text)
        ]
        label = min(near, key=lambda i: (owed[i][0] != answer, i in settled), default=None)
        if label is None:
            if rows[0].complete:
                yield Case(name, "", answer, FALSE, False, event["confidence"], jpeg)
            continue
        verdict = _misreading(owed[label][0], answer)
        if verdict == RIGHT and (label in settled or at > owed[label][2] + _SLACK_FRAMES):
            verdict = "reported twice" if label in settled else "reported late"
        yield Case(
            name,
            owed[label][0],
            answer,
            verdict,
            label not in settled,
            event["confidence"],
            b"" if verdict == RIGHT else jpeg,
        )
        settled.add(label)
    for i in sorted(set(range(len(owed))) - settled):
        vote, jpeg = glimpses.get(i, ("", b""))
        yield Case(name, owed[i][0], vote, "vote never safe" if vote else "never read", jpeg=jpeg)
