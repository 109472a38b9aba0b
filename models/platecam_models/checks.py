"""The kernels check no bounds, so every count and index in a model is checked here before they see it."""

from collections.abc import Callable

import numpy as np

from platecam_models import layout
from platecam_models.formats import ALPHABET

WINDOWS = np.array([(18, 12), (22, 15), (28, 19)])  # per scale, in cells
NETWORK_ENDS = ((32, 64, 1, 16), (24, 128, 32, 48))  # input height and width, output positions and channels
END_NETWORK_ENDS = 24, 64, 1, 16


def _within(name: str, values: object, low: object, high: object) -> None:
    if not np.all((np.asarray(values) >= low) & (np.asarray(values) <= high)):
        raise ValueError(f"{name} is out of range")


def _check_detector(detector: np.void) -> None:
    cascade = detector["cascade"]
    _within("stage_count", cascade["stage_count"], 1, layout.MAX_STAGES)
    _within("stage_ends", cascade["stage_ends"], 0, layout.MAX_WEAK)
    _within("channel", cascade["weak"]["channel"], 0, 2)
    boxes = cascade["weak"]["boxes"].astype(int)
    _within("boxes", boxes[..., :2] + boxes[..., 2:], 0, WINDOWS[:, None])


def _check_svm(svm: np.void) -> None:
    _within("vector_count", svm["vector_count"], 1, layout.MAX_VECTORS)
    _within("gate_vectors", svm["gate_vectors"], 1, svm["vector_count"])
    _within("node_count", svm["node_count"], len(ALPHABET), len(ALPHABET))
    _within("vectors", svm["vectors"], 0, 127)
    norms = (svm["vectors"].reshape(-1, 16, 16, 4).astype(np.int16) ** 2).sum(axis=(1, 3), dtype=np.int32).ravel()
    _within("norms", svm["norms"], norms, norms)
    nodes = svm["nodes"][: svm["node_count"]]
    _within("first_term", nodes["first_term"], 0, nodes["end_term"])
    _within("end_term", nodes["end_term"], 0, layout.MAX_TERMS)
    for index, node in enumerate(nodes):  # the distances to any other vector are not computed, and hold anything
        own = (svm["gate_vectors"], svm["vector_count"] - 1) if index else (0, svm["gate_vectors"] - 1)
        _within("term_vectors", svm["term_vectors"][node["first_term"] : node["end_term"]], *own)
    _within("gamma_q32", nodes["gamma_q32"], 0, 2**31)
    branches = nodes["branches"][1:]
    expected = [*range(-len(ALPHABET), 0), *range(2, len(nodes))]
    ordered = np.all((branches < 0) | (branches > np.arange(1, len(nodes))[:, None]))
    if sorted(branches.ravel()) != expected or not ordered:
        raise ValueError("branches do not form a tree")


def _check_networks(networks: np.void) -> None:
    split, count = int(networks["locator_layers"]), int(networks["layer_count"])
    _within("layer_count", count, 2, layout.MAX_LAYERS)
    _within("locator_layers", split, 1, count - 1)
    chains = networks["layers"][:split], networks["layers"][split:count]
    for layers, ends in zip(chains, NETWORK_ENDS, strict=True):
        _check_chain(networks, layers, ends)


def _check_end_network(network: np.void) -> None:
    _within("layer_count", network["layer_count"], 1, len(network["layers"]))
    _check_chain(network, network["layers"][: network["layer_count"]], END_NETWORK_ENDS)


def _check_chain(model: np.void, layers: np.ndarray, ends: tuple[int, int, int, int]) -> None:
    shape = ends[0], ends[1], 1
    for layer in layers:
        shape = _check_layer(model, dict(zip(layer.dtype.names, layer.tolist(), strict=True)), shape)
    if (shape[0] * shape[1], shape[2]) != ends[2:]:
        raise ValueError("a network's output has the wrong shape")


def _check_layer(model: np.void, layer: dict[str, int], shape: tuple[int, int, int]) -> tuple[int, int, int]:
    for name, value in layer.items():
        _within(name, value, 0 if name.startswith(("pad", "first")) else 1, layout.MAX_WEIGHTS)
    height, width = layer["height"] + 2 * layer["pad_y"], layer["width"] + 2 * layer["pad_x"]
    span = layer["kernel_width"] * layer["channels"]
    fits = (
        (layer["height"], layer["width"], layer["channels"]) == shape
        and height * width * layer["channels"] <= layout.ACTIVATION_BYTES
        and layer["out_height"] == (height - layer["kernel_height"]) // layer["stride_y"] + 1
        and layer["out_width"] == (width - layer["kernel_width"]) // layer["stride_x"] + 1
        and (layer["out_width"] == 1 or layer["out_width"] % 4 == 0)
        and span % 4 == layer["outputs"] % 16 == 0
        and layer["first_weight"] + layer["outputs"] * layer["kernel_height"] * span <= len(model["weights"])
        and layer["first_channel"] + layer["outputs"] <= len(model["biases"])
    )
    if not fits:
        raise ValueError("a layer does not fit its neighbours or the engine")
    return layer["out_height"], layer["out_width"], layer["outputs"]


CHECKS: dict[str, Callable[[np.void], None]] = {
    "detector": _check_detector,
    "svm": _check_svm,
    "networks": _check_networks,
    "end_trees": lambda trees: _within("features", trees["features"], 0, layout.END_FEATURES - 1),
    "end_network": _check_end_network,
    "calibration": lambda calibration: None,  # weights only: any value is safe
}
