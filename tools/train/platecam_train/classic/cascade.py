"""RealBoost: each weak learner is a table from a Haar feature's bin to half the log-odds of a plate."""

from itertools import islice
from random import Random

import numpy as np
from tqdm import tqdm

from platecam_kernels.cascade import (
    BINS,
    SCALES,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
    edge_test,
    haar_bin,
    haar_value,
    run_stages,
    window_gain,
)
from platecam_kernels.jit import I32, U8, U16, Record, kernel
from platecam_models import layout
from platecam_train.classic.windows import PITCH, Windows, false_windows, plate_windows, plateless_pictures
from platecam_train.studio import Studio

_STAGE_SIZES = (2, 3, 4, 6, 9, 14, 22, 34, 50, 70)
_STAGE_LOSS = 0.003  # of the plates' windows; several windows cover each plate, so far fewer plates are lost
_EDGE_LOSS = 0.009
_FEATURES = 2400
_LARGEST_AREA = 257  # cells whose sum still fits 16 bits


def train_cascade(studio: Studio, rng: Random, effort: float) -> np.ndarray:
    """Returns a layout.CASCADE record."""
    record = layout.blank(layout.CASCADE)
    cascade, count = record[0], round(24000 * effort)
    plates = _fit_edge_test(cascade, plate_windows(studio, count, rng))
    pictures, others, share = plateless_pictures(studio, rng), Windows.empty(0), 0.05
    progress = tqdm(_STAGE_SIZES, "cascade")
    for stage, size in enumerate(progress):
        thin = max(1, min(int(share * 300), 40))
        fresh, share = false_windows(cascade, islice(pictures, round(16000 * effort)), count - len(others), thin)
        others += fresh
        progress.set_postfix(plates=f"{len(plates) / count:.3f}", others=f"{share:.1e}")
        if stage and len(others) < count // 20:
            break
        _boost_stage(cascade, stage, size, plates, others, rng)
        plates, others = plates[_scores(cascade, plates)[0]], others[_scores(cascade, others)[0]][: count // 2]
    return record


def _fit_edge_test(cascade: np.void, plates: Windows) -> Windows:
    """Raises each of the two limits as far as the plates allow, and returns those that pass."""

    def passing() -> np.ndarray:
        passed = np.empty(len(plates), bool)
        _edge_tests(cascade, plates.tables, plates.scales, passed)
        return passed

    for field, loss in (("least_edge", _EDGE_LOSS / 3), ("edge_ratio_q4", _EDGE_LOSS)):
        least = passing().mean() - loss
        while passing().mean() >= least and cascade[field] < 30:
            cascade[field] += 1
        cascade[field] -= 1
    return plates[passing()]


def _boost_stage(cascade: np.void, stage: int, size: int, plates: Windows, others: Windows, rng: Random) -> None:
    """Adds a stage, which starts from the scores that the stages before it gave."""
    both = plates + others
    is_plate = np.arange(len(both)) < len(plates)
    scores = _scores(cascade, both)[1].astype(np.int64)
    features, bins = _feature_pool(both, rng)
    first = int(cascade["stage_ends"][stage - 1]) if stage else 0
    sums = np.empty((len(features), 2, BINS))
    for index in range(first, first + size):
        weights = np.exp(np.where(is_plate, -scores, scores) / 256)
        weights = np.minimum(
            weights, np.where(is_plate, *(np.quantile(weights[s], 0.995) for s in (is_plate, ~is_plate)))
        )
        weights /= np.where(is_plate, weights[is_plate].sum(), weights[~is_plate].sum())
        _weigh_bins(bins, weights, len(plates), sums)
        best = np.sqrt(sums[:, 0] * sums[:, 1]).sum(axis=1).argmin()
        smooth = sums[best] + 1e-3
        features["votes_q8"][best] = np.rint(0.8 * 128 * np.log(smooth[0] / smooth[1]))
        cascade["weak"][index] = features[best]
        scores += features["votes_q8"][best][bins[best]]
    cascade["stage_ends"][stage], cascade["stage_count"] = first + size, stage + 1
    cascade["stage_thresholds_q8"][stage] = np.quantile(scores[is_plate], _STAGE_LOSS)


def _feature_pool(windows: Windows, rng: Random) -> tuple[np.ndarray, np.ndarray]:
    """Random features, each with bins that span its values, and every window's bin under each."""
    features = np.zeros(_FEATURES, layout.WEAK)
    for feature in features:
        while not _draw_feature(feature, rng):
            pass
    some = windows[:: max(1, len(windows) // 1500)]
    values = np.empty((len(features), len(some)), np.int32)
    _evaluate(features, np.ascontiguousarray(some.tables), some.scales.copy(), False, values)
    low, high = np.quantile(values, [0.015, 0.985], axis=1)
    features["low_q8"], features["bins_per_unit_q8"] = low, BINS * 2**16 / np.maximum(high - low, BINS)
    bins = np.empty((len(features), len(windows)), np.uint8)
    _evaluate(features, windows.tables, windows.scales, True, bins)
    return features, bins


def _draw_feature(feature: np.void, rng: Random) -> bool:
    """One rectangle, two side by side or mirrored, or one inside another. False if it does not fit every scale."""
    window = np.array([WINDOW_WIDTH[0], WINDOW_HEIGHT[0]])
    size = np.array([rng.randint(1, 14), rng.randint(1, 6)])
    corner = np.array([rng.randint(0, room) for room in (window - size).tolist()])
    axis = np.eye(2, dtype=int)[rng.randrange(2)]
    kind = rng.randrange(6)
    other = [
        (corner, size),
        (corner + size * axis, size),
        (corner + (window - size - 2 * corner) * axis, size),
        (corner - (grown := axis * rng.randint(1, 3)), size + 2 * grown),
        (np.array([rng.randint(0, room) for room in (window - size).tolist()]), size),
        (corner, size),
    ][kind]
    single = kind in (0, 5)
    feature["channel"] = rng.choice([1, 2]) if single else rng.choice([0, 0, 1, 1, 2])
    for scale in range(SCALES):
        full = np.array([WINDOW_WIDTH[scale], WINDOW_HEIGHT[scale]])
        for side, (start, extent) in enumerate([(corner, size), other]):
            low, high = (np.rint(edge * full / window).astype(int) for edge in (start, start + extent))
            area = int(np.prod(high - low))
            if low.min() < 0 or (high > full).any() or area > _LARGEST_AREA:
                return False
            feature["boxes"][scale, side] = *low, *(high - low)
            feature["weights_q15"][scale, side] = round(32767 / area) * (0 if single and side else 1 - 2 * side)
    return True


def _scores(cascade: np.void, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    passed, scores = np.empty(len(windows), bool), np.empty(len(windows), np.int32)
    _run_all(cascade, windows.tables, windows.scales, passed, scores)
    return passed, scores


@kernel
def _edge_tests(cascade: Record, tables: U16, scales: U8, passed: np.ndarray) -> None:
    for i in range(len(scales)):
        passed[i] = edge_test(cascade, tables[i], PITCH, 0, scales[i]) & 1


@kernel
def _run_all(cascade: Record, tables: U16, scales: U8, passed: np.ndarray, scores: I32) -> None:
    for i in range(len(scales)):
        passed[i], scores[i] = run_stages(cascade, tables[i], PITCH, 0, scales[i])


@kernel
def _evaluate(features: np.ndarray, tables: U16, scales: U8, binned: bool, out: np.ndarray) -> None:
    for i in range(len(scales)):
        gain_q16 = window_gain(tables[i], PITCH, 0, scales[i])
        for f in range(len(features)):
            value = haar_value(features[f], tables[i], PITCH, 0, scales[i], gain_q16)
            out[f, i] = haar_bin(features[f], value) if binned else value


@kernel
def _weigh_bins(bins: U8, weights: np.ndarray, plates: int, sums: np.ndarray) -> None:
    for f in range(len(bins)):
        for side, first, end in ((0, 0, plates), (1, plates, len(weights))):
            total, row, weight = sums[f, side], bins[f, first:end], weights[first:end]
            for b in range(BINS):
                total[b] = 0
            for i in range(len(row)):
                total[row[i]] += weight[i]
