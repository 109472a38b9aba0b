"""The linear SVMs on edge-orientation histograms: one checks detections, one checks that a plate is whole."""

from collections.abc import Iterator
from itertools import islice
from random import Random

import numpy as np
from sklearn.svm import LinearSVC
from tqdm import tqdm

from platecam.engine.compiled.search import CASCADE_SHARE
from platecam_kernels.quads import centre, row_size, typical_row
from platecam_models import layout
from platecam_train.classic.windows import plateless_pictures
from platecam_train.geometry import ROW_ASPECT, middle_row, pyramid_of, shake, to_points, to_quad
from platecam_train.probe import Probe
from platecam_train.studio import Studio

_ROOM = 1.9, 0.85
_KEPT = 0.997  # of the plates, by the verifier


def train_verifier(probe: Probe, studio: Studio, rng: Random, effort: float) -> np.ndarray:
    """Learns from the cascade's own hits: at first from any false ones, then from those that it still gets wrong."""
    count = round(14000 * effort)
    plates = list(tqdm(islice(_true_hits(probe, studio, rng), count), "verifier: plates", count))
    features, scores = np.array([hit[0] for hit in plates]), np.array([hit[1] for hit in plates])
    others: list[np.ndarray] = []
    model = layout.blank(layout.LINEAR)
    for _ in tqdm(range(3), "verifier: hard negatives"):
        mined = (found for found in _false_hits(probe, studio, rng, 2 * count) if _margins(model, found) > -256)
        others += islice(mined, count)
        model = _fit(features, np.array(others or np.zeros_like(features)))
    model["bias_q8"] -= round(256 + np.quantile(_margins(model, features) + scores // CASCADE_SHARE, 1 - _KEPT))
    return model


def _true_hits(probe: Probe, studio: Studio, rng: Random) -> Iterator[tuple[np.ndarray, int]]:
    while True:
        take = studio.take(studio.subject(rng), rng, _ROOM, severity=0.85)
        pyramid, row = pyramid_of(take.shot.picture), to_quad(take.row_quads[0])
        (x, y), size = centre(row), row_size(row)
        hits = probe.detect(pyramid, verified=False)
        near = [h for h in hits if abs(h[0] - x) < size / 5 and abs(h[1] - y) < size / 12 and 0.75 < h[2] / size < 1.33]
        if near:
            *place, score = max(near, key=lambda hit: hit[3])
            yield probe.orientations(pyramid, typical_row(*place)), score


def _false_hits(probe: Probe, studio: Studio, rng: Random, pictures: int) -> Iterator[np.ndarray]:
    for picture in islice(plateless_pictures(studio, rng), pictures):
        pyramid = pyramid_of(picture)
        for *place, _ in probe.detect(pyramid, verified=False)[:8]:
            yield probe.orientations(pyramid, typical_row(*place))


def train_wholeness(probe: Probe, studio: Studio, rng: Random, effort: float) -> np.ndarray:
    """On exact outlines: whole plates, against hidden plates, one row of two, lettering and lures."""
    whole: list[np.ndarray] = []
    others: list[np.ndarray] = []
    for _ in tqdm(range(round(30000 * effort)), "wholeness"):
        kind = rng.random()
        if kind < 0.3:
            picture, size_px = studio.decoy(rng, _ROOM)
            quad, char_px, is_whole = to_points(middle_row(picture, size_px)), size_px / ROW_ASPECT, False
        else:
            take = studio.take(studio.subject(rng), rng, _ROOM, hidden=kind < 0.45, severity=0.8)
            one_row = take.rows == 2 and rng.random() < 0.4
            picture, quad, char_px = take.shot.picture, take.row_quads[0] if one_row else take.quad, take.char_px
            is_whole = not (take.hidden or one_row)
        features = probe.orientations(pyramid_of(picture), to_quad(shake(quad, char_px, rng, 0.7)))
        (whole if is_whole else others).append(features)
    return _fit(np.array(whole), np.array(others))


def _fit(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    features = np.vstack([positives, negatives]) / 64
    mean = features.mean(axis=0)
    svm = LinearSVC(C=0.01, dual=False, tol=1e-2).fit(features - mean, np.arange(len(features)) < len(positives))
    model = layout.blank(layout.LINEAR)
    model["weights_q20"] = np.rint(svm.coef_[0] * 2**14).clip(-32767, 32767)
    model["bias_q8"] = round(256 * (svm.intercept_[0] - svm.coef_[0] @ mean))
    return model


def _margins(model: np.ndarray, features: np.ndarray) -> np.ndarray:
    return (features @ model["weights_q20"][0].astype(np.int64) >> 12) + model["bias_q8"][0]
