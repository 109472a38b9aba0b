"""Trains the character SVM and the tree of SVMs with LIBSVM, within a budget of support vectors, and quantises them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from libsvm import svmutil
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.sparse import csr_matrix
from scipy.spatial.distance import squareform
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from tqdm import tqdm

from platecam_kernels.dot import DOT_LANES
from platecam_kernels.glyphs import GLYPH_SIZE
from platecam_kernels.jit import I32, U8, Record, kernel
from platecam_kernels.svm import decide, distances
from platecam_models import layout
from platecam_train.classic.glyphs import NO_CHARACTER

_GATE_VECTORS = 1600
_GRID = {"C": [3.0, 15.0], "gamma": [4e-6, 8e-6, 1.6e-5]}
_ROUNDS = 20


@dataclass(slots=True)
class Node:
    first: list[int]  # the classes on either side
    second: list[int]
    branches: tuple[int, int] = (0, 0)
    c: float = 10.0
    gamma: float = 8e-6
    slope: float = 4.0  # from the decision value to a logit
    libsvm: Any = None
    vectors: Any = None  # indices of its support vectors among the glyphs


def train_svms(glyphs: np.ndarray, labels: np.ndarray, seed: int, effort: float) -> tuple[np.ndarray, list[Node]]:
    """Returns a layout.SVM record, and its nodes with their LIBSVM models."""
    rng = np.random.default_rng(seed)
    characters = np.flatnonzero(labels != NO_CHARACTER)
    nodes = [
        Node(list(range(NO_CHARACTER)), [NO_CHARACTER]),
        *_group_classes(glyphs[characters], labels[characters], rng),
    ]
    for node in tqdm(nodes, "C and gamma"):
        _cross_validate(node, glyphs, labels, rng, round(1500 * effort) + 100)
    share = min(1.0, 0.1 + effort)
    _condense(nodes[:1], glyphs, labels, rng, round(_GATE_VECTORS * share))
    _condense(nodes[1:], glyphs, labels, rng, round((layout.MAX_VECTORS - _GATE_VECTORS) * share))
    for node in nodes:
        chosen, first = _examples(node, labels, rng, 6000)
        values = _decisions([node], glyphs, chosen)[0]
        node.slope = float(
            np.clip(LogisticRegression(fit_intercept=False).fit(values[:, None], first).coef_[0, 0], 1, 8)
        )
    return quantise(nodes, glyphs), nodes


def _examples(node: Node, labels: np.ndarray, rng: np.random.Generator, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Rare letters are drawn more often than they occur, and things that are no character less often."""
    members = np.flatnonzero(np.isin(labels, node.first + node.second))
    counts = np.bincount(labels)
    weights = np.where(np.arange(len(counts)) == NO_CHARACTER, 30 * np.median(counts) ** 0.4, counts**0.4) / counts
    chosen = members[np.argsort(rng.exponential(size=len(members)) / weights[labels[members]])[:most]]
    return chosen, np.isin(labels[chosen], node.first)


def _group_classes(glyphs: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> list[Node]:
    """Classes that a weak classifier confuses stay together until near the leaves. Parents come before children."""
    known, tested = np.array_split(rng.permutation(len(labels))[:24000], [min(1500, len(labels) // 2)])
    guesses = (
        KNeighborsClassifier(1)
        .fit(glyphs[known].astype(np.float32), labels[known])
        .predict(glyphs[tested].astype(np.float32))
    )
    confusion = confusion_matrix(labels[tested], guesses, labels=range(NO_CHARACTER), normalize="true")
    distance = -np.log((confusion + confusion.T) / 2 + 1e-4).clip(max=0)
    nodes: list[Node] = []

    def add(cluster: ClusterNode) -> int:
        if cluster.is_leaf():
            return ~cluster.id
        nodes.append(node := Node(cluster.left.pre_order(), cluster.right.pre_order()))
        index = len(nodes)
        node.branches = add(cluster.left), add(cluster.right)
        return index

    add(to_tree(linkage(squareform(distance, checks=False), "ward")))
    return nodes


def _cross_validate(node: Node, glyphs: np.ndarray, labels: np.ndarray, rng: np.random.Generator, most: int) -> None:
    chosen, first = _examples(node, labels, rng, most)
    best = GridSearchCV(SVC(), _GRID, cv=3, refit=False).fit(glyphs[chosen].astype(float), first).best_params_
    node.c, node.gamma = best["C"], best["gamma"]


def _fit(node: Node, glyphs: np.ndarray, labels: np.ndarray, pool: np.ndarray) -> None:
    ordered = np.concatenate([pool[np.isin(labels[pool], side)] for side in (node.first, node.second)])
    signs = np.where(np.isin(labels[ordered], node.first), 1.0, -1.0)
    node.libsvm = svmutil.svm_train(signs, csr_matrix(glyphs[ordered].astype(float)), f"-q -c {node.c} -g {node.gamma}")
    node.vectors = ordered[np.array(node.libsvm.get_sv_indices()) - 1]


def _condense(nodes: list[Node], glyphs: np.ndarray, labels: np.ndarray, rng: np.random.Generator, budget: int) -> None:
    """Grows a shared pool from the glyphs that lie inside a margin, until the support vectors fill the budget.

    Glyphs far on the wrong side are left out: they are mostly illegible, and would each cost several vectors.
    """
    root = nodes[0]
    pool = np.concatenate([rng.permutation(np.flatnonzero(labels == c))[:6] for c in root.first + root.second])
    for round_ in tqdm(range(_ROUNDS + 1), "support vectors"):
        for node in nodes:
            _fit(node, glyphs, labels, pool)
        pool = np.unique(np.concatenate([node.vectors for node in nodes]))
        room = budget - len(pool)
        if round_ == _ROUNDS or room == 0:
            break
        tried = np.setdiff1d(_examples(root, labels, rng, 8 * budget + 1500 * round_)[0], pool)
        sides = np.array(
            [np.isin(labels[tried], node.first) * 1.0 - np.isin(labels[tried], node.second) for node in nodes]
        )
        margins = np.where(sides != 0, sides * _decisions(nodes, glyphs, tried), np.inf).min(axis=0)
        useful = rng.permutation(tried[(margins < 0.35) & (margins > -0.9)])
        pool = np.concatenate([pool, useful[: min(room, budget // 10)]])


def _decisions(nodes: list[Node], glyphs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(nodes, chosen) decision values, by the shipped kernel."""
    values = np.empty((len(nodes), len(chosen)), np.int32)
    _decide_all(quantise(nodes, glyphs)[0], glyphs[chosen], np.empty(layout.MAX_VECTORS, np.int32), values)
    return values / (256 * np.array([[node.slope] for node in nodes]))


@kernel
def _decide_all(model: Record, glyphs: U8, squares: I32, values: I32) -> None:
    for i in range(len(glyphs)):
        distances(model, glyphs[i], 0, model.vector_count, squares)
        for node in range(model.node_count):
            values[node, i] = decide(model, node, squares)


def quantise(nodes: list[Node], glyphs: np.ndarray) -> np.ndarray:
    """The tree's nodes share their vectors. Glyphs are bytes already, so only weights and gamma are rounded."""
    record = layout.blank(layout.SVM)
    model = record[0]
    keys = [[(NO_CHARACTER in node.second, index) for index in node.vectors.tolist()] for node in nodes]
    pool = list(dict.fromkeys(key for own in keys for key in own))
    places = {key: place for place, key in enumerate(pool)}
    vectors = np.zeros((layout.MAX_VECTORS, GLYPH_SIZE), np.int32)
    vectors[: len(pool)] = glyphs[[index for _, index in pool]]
    model["vectors"] = vectors.reshape(-1, DOT_LANES, GLYPH_SIZE // 4, 4).transpose(0, 2, 1, 3).ravel()
    model["norms"] = (vectors**2).sum(axis=1)
    end = 0
    for index, node in enumerate(nodes):
        sign = node.libsvm.get_labels()[0]  # LIBSVM's decision value is positive for its first label
        weights = sign * node.slope * np.array(node.libsvm.get_sv_coef())[:, 0]
        step = abs(weights).max() / 32767
        start, end = end, end + len(weights)
        model["term_vectors"][start:end] = [places[key] for key in keys[index]]
        model["term_weights"][start:end] = np.rint(weights / step)
        bias = -sign * node.slope * node.libsvm.rho[0]
        model["nodes"][index] = (
            start,
            end,
            round(node.gamma * 2**32),
            round(step * 2**24),
            round(bias * 256),
            node.branches,
        )
    model["gate_vectors"], model["vector_count"], model["node_count"] = (
        model["nodes"][0]["end_term"],
        len(pool),
        len(nodes),
    )
    return record
