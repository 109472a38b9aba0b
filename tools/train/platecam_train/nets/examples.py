"""What both networks' batches are made from."""

from collections.abc import Sequence
from random import Random

import numpy as np

from platecam_train.synth.h264 import spoil_with_h264

BATCH = 96


def compress_some(pictures: Sequence[np.ndarray], rng: Random) -> None:
    """Sends the darkest sixth of a batch through H.264."""
    spoil_with_h264(sorted(pictures, key=lambda picture: picture[::4, ::4].mean())[: len(pictures) // 6 + 1], rng)


def shake(quad: np.ndarray, char_px: float, rng: Random, strength: float = 1.0) -> np.ndarray:
    """The quad with errors like a locator's: mostly at the two ends, and now and then large."""
    sigma = strength * char_px * rng.choice([0.5, 1, 1, 1.8])
    left, right, shear = rng.gauss(0, 0.13), rng.gauss(0, 0.13), rng.gauss(0, 0.04)
    rise_left, rise_right, taller = rng.gauss(0, 0.045), rng.gauss(0, 0.045), rng.gauss(0, 0.035)
    errors = [
        (left + shear, rise_left - taller),
        (right + shear, rise_right - taller),
        (right - shear, rise_right + taller),
        (left - shear, rise_left + taller),
    ]
    return quad + sigma * np.array(errors)
