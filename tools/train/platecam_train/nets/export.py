"""Writes trained networks into the engine's record."""

import numpy as np

from platecam_kernels.dot import DOT_LANES
from platecam_models import layout
from platecam_train.nets import ends, locator, reader
from platecam_train.nets.network import Network


def export(locator_network: Network, reader_network: Network) -> np.ndarray:
    """Returns a layout.NETWORKS record."""
    record = layout.blank(layout.NETWORKS)
    _write(record[0], (locator_network, locator.INPUT), (reader_network, reader.INPUT))
    record["locator_layers"] = len(locator_network.layers)
    return record


def export_ends(network: Network) -> np.ndarray:
    """Returns a layout.END_NETWORK record."""
    record = layout.blank(layout.END_NETWORK)
    _write(record[0], (network, ends.INPUT))
    return record


def _write(model: np.void, *chains: tuple[Network, tuple[int, int]]) -> None:
    """Each network, with the size of its input, after the one before."""
    index = first_weight = first_channel = 0
    for network, (height, width) in chains:
        for layer, arrays in zip(network.layers, network.integers(), strict=True):
            outputs, kernel, stride, pad = layer.shape
            out = [
                (size + 2 * p - k) // s + 1 for size, p, k, s in zip((height, width), pad, kernel, stride, strict=True)
            ]
            model["layers"][index] = (
                height,
                width,
                layer.channels,
                *pad,
                *kernel,
                *stride,
                *out,
                outputs,
                first_weight,
                first_channel,
            )
            weights = (
                arrays.pop("weights").reshape(outputs // DOT_LANES, DOT_LANES, -1, 4).transpose(0, 2, 1, 3).ravel()
            )
            model["weights"][first_weight : first_weight + len(weights)] = weights
            for name, values in arrays.items():
                model[name][first_channel : first_channel + outputs] = values
            index, first_weight, first_channel = index + 1, first_weight + len(weights), first_channel + outputs
            height, width = out
    model["layer_count"] = index


def restore(record: np.ndarray) -> tuple[Network, Network]:
    """The locator and the reader of a layout.NETWORKS record, as networks that can be trained further."""
    model, networks = record[0], (Network(locator.SHAPES), Network(reader.SHAPES))
    for stored, layer in zip(
        model["layers"], (layer for network in networks for layer in network.layers), strict=False
    ):
        outputs, first = int(stored["outputs"]), int(stored["first_channel"])
        weights = model["weights"][stored["first_weight"] :][: layer.weight.numel()]
        weights = weights.reshape(outputs // DOT_LANES, -1, DOT_LANES, 4).transpose(0, 2, 1, 3).reshape(outputs, -1)
        layer.take_integers(
            weights, model["biases"][first : first + outputs], model["multipliers"][first : first + outputs]
        )
    return networks
