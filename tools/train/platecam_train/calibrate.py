"""Fits each reader's confidence, on plates that no trainer has seen."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from platecam.engine.results import READERS
from platecam_kernels.quads import centre, typical_row
from platecam_models import layout
from platecam_train.classic.windows import plateless_pictures
from platecam_train.dataset import Picture
from platecam_train.geometry import pyramid_of
from platecam_train.probe import Probe, text_of
from platecam_train.studio import Studio
from platecam_train.synth import camera

_ROOM = 2.2, 1.05
# A picture, and the text and box (left, top, right, bottom) of the whole plate in it, if there is one.
Case = tuple[np.ndarray, str, Sequence[float]]


def calibrate(
    probe: Probe, readers: Sequence[int], studio: Studio, held_out: Sequence[Picture], rng: Random, effort: float
) -> np.ndarray:
    """Returns a layout.CALIBRATION record. `studio` photographs rendered and held-out plates only."""
    count = round(24000 * effort)
    rows: dict[int, list[tuple[np.ndarray, bool, bool]]] = {reader: [] for reader in readers}
    for picture, text, box in tqdm(islice(_cases(studio, held_out, rng), count), "calibration", count):
        pyramid = pyramid_of(picture)
        for *place, _ in probe.detect(pyramid)[:2]:
            for reader in readers:
                if (finding := probe.recognise(reader, pyramid, typical_row(*place))) is not None:
                    x, y = (value / 256 for value in centre(tuple(finding["quad"].tolist())))
                    if not text or (box[0] < x < box[2] and box[1] < y < box[3]):
                        read = text_of(finding)
                        is_plate = bool(text) and Levenshtein.distance(read, text) <= 2 and len(read) >= len(text) - 1
                        rows[reader].append((finding["cues"] / 256, is_plate, read == text))
    record = layout.blank(layout.CALIBRATION)
    for reader in readers:
        cues, is_plate, right = (np.array(column) for column in zip(*rows[reader], strict=True))
        record["plate_q12"][0, reader] = _regress(cues, is_plate, READERS[reader])
        record["right_q12"][0, reader] = _regress(cues, right, READERS[reader])
    return record


def _regress(cues: np.ndarray, truth: np.ndarray, name: str) -> np.ndarray:
    if truth.all() or not truth.any():
        raise ValueError(f"the {name} reader is always or never right, so there is nothing to calibrate on")
    return np.rint(
        4096 * LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky").fit(cues, truth).coef_[0]
    )


def _cases(studio: Studio, held_out: Sequence[Picture], rng: Random) -> Iterator[Case]:
    scenes = [(picture, label) for picture in held_out for label in picture.labels if label.held_out and label.box]
    empty = plateless_pictures(studio, rng)
    while True:
        kind = rng.random()
        if kind < 0.25:
            yield next(empty), "", ()
        elif kind < 0.37:
            yield studio.decoy(rng, _ROOM)[0], "", ()
        elif kind < 0.6 and scenes:
            picture, label = rng.choice(scenes)
            x, y, w, h = label.box or ()
            zoom = min(rng.uniform(62, 150) / w, 1.2)
            luma = cv2.resize(picture.load(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)[:1024, :1024]
            luma = camera.degrade(luma, zoom * w / 7, rng, rng.uniform(0, 0.8)) if rng.random() < 0.7 else luma
            yield luma, label.text, zoom * np.array([x, y, x + w, y + h])
        else:
            take = studio.take(studio.subject(rng), rng, _ROOM, hidden=kind > 0.92, severity=rng.uniform(0.3, 1))
            box = [*take.quad.min(axis=0), *take.quad.max(axis=0)]
            yield take.shot.picture, "" if take.hidden else take.subject.text, box
