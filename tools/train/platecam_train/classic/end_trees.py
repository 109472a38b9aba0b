"""Boosts the trees that tell the SVM reader whether an end of a plate is hidden."""

from random import Random

import numpy as np
from numba import njit
from scipy.special import expit
from tqdm import trange

from platecam_kernels.ends import END_FEATURES, describe_end
from platecam_kernels.trees import TREE_DEPTH
from platecam_models import layout
from platecam_train.ends import Examples

_BINS = 16
_FEATURES_A_TREE = 96  # more: slower, and hardly better
_RATE, _DAMPING = 0.2, 20.0  # the share of its correction that a tree makes; what holds back a leaf with few examples
_ROUND = 32  # trees that learn from one draw of the examples
_EASY_SHARE = 0.015  # the least chance of an example to be drawn; doubtful ones always are


def train_end_trees(examples: Examples, rng: Random) -> np.ndarray:
    """Returns a layout.END_TREES record."""
    draw, record = np.random.default_rng(rng.getrandbits(64)), layout.blank(layout.END_TREES)
    bins, edges, hidden = _binned(examples)
    model, logits = record[0], np.zeros(len(hidden), np.float32)
    for first in trange(0, layout.END_TREE_COUNT, _ROUND, desc="trees for the ends"):
        chances = np.clip(abs(hidden - expit(logits)) * (2 if first else 0.2), _EASY_SHARE, 1)
        drawn = np.flatnonzero(draw.random(len(hidden)) < chances)
        some, weights = bins[:, drawn].copy(), 1 / chances[drawn]
        for tree in range(first, first + _ROUND):
            belief = expit(logits[drawn])
            errors, curvatures = weights * (hidden[drawn] - belief), weights * belief * (1 - belief)
            choice = draw.choice(END_FEATURES, _FEATURES_A_TREE, replace=False)
            features, cuts, leaves = _grow(some, choice, errors, curvatures)
            model["features"][tree], model["thresholds"][tree] = features, edges[features, cuts]
            model["leaves_q7"][tree] = np.rint(128 * _RATE * leaves.clip(-4, 4))
            reached = sum((bins[features[i]] > np.uint8(cuts[i])).view(np.uint8) << i for i in range(TREE_DEPTH))
            logits += (model["leaves_q7"][tree] / np.float32(128))[reached]
    return record


def _binned(examples: Examples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(feature, end) bin numbers, each feature's edges between bins, and whether each end is hidden.

    The other end of a hidden plate is left out: the whole plate shows it already.
    """
    views, sides = np.nonzero(examples.hidden | ~examples.hidden.any(axis=1, keepdims=True))
    features = np.empty((len(views), END_FEATURES), np.int16)
    for view, side, row in zip(views.tolist(), sides.tolist(), features, strict=True):
        pixels = examples.views[view, ::-1] if view % 4 == 0 else examples.views[view]  # real cars are few
        describe_end(pixels.ravel(), side, int(examples.rows[view]), row)
    shares = np.arange(1, _BINS) / _BINS
    edges = np.quantile(features[:20000], shares, axis=0, method="lower").T
    bins = np.zeros(features.shape, np.uint8)
    for edge in edges.T:
        bins += features > edge
    return bins.T.copy(), edges, examples.hidden[views, sides]


@njit(cache=True)
def _grow(
    bins: np.ndarray, choice: np.ndarray, errors: np.ndarray, curvatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level's feature and highest bin on the low side, and each leaf's Newton step."""
    features, cuts = np.zeros(TREE_DEPTH, np.int64), np.zeros(TREE_DEPTH, np.int64)
    leaves = np.zeros(len(errors), np.uint8)
    for level in range(TREE_DEPTH):
        best = -1.0
        for feature in choice:
            sums, values = np.zeros((1 << level, _BINS, 2)), bins[feature]
            for i in range(len(errors)):
                sums[leaves[i], values[i], 0] += errors[i]
                sums[leaves[i], values[i], 1] += curvatures[i]
            gains = np.zeros(_BINS - 1)
            for leaf in sums:
                error, curvature, low_error, low_curvature = leaf[:, 0].sum(), leaf[:, 1].sum(), 0.0, 0.0
                for cut in range(_BINS - 1):
                    low_error, low_curvature = low_error + leaf[cut, 0], low_curvature + leaf[cut, 1]
                    gains[cut] += low_error**2 / (low_curvature + _DAMPING)
                    gains[cut] += (error - low_error) ** 2 / (curvature - low_curvature + _DAMPING)
            if gains.max() > best:
                best, features[level], cuts[level] = gains.max(), feature, gains.argmax()
        for i in range(len(errors)):
            leaves[i] |= (bins[features[level], i] > cuts[level]) << level
    steps, sizes = np.zeros(1 << TREE_DEPTH), np.full(1 << TREE_DEPTH, _DAMPING)
    for i in range(len(errors)):
        steps[leaves[i]] += errors[i]
        sizes[leaves[i]] += curvatures[i]
    return features, cuts, steps / sizes
