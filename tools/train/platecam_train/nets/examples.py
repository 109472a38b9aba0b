"""What both networks' batches are made from."""

from collections.abc import Sequence
from random import Random

import numpy as np

from platecam_train.synth.h264 import spoil_with_h264

BATCH = 96


def compress_some(pictures: Sequence[np.ndarray], rng: Random) -> None:
    """Sends the darkest quarter of a batch through H.264."""
    spoil_with_h264(sorted(pictures, key=lambda picture: picture[::4, ::4].mean())[: len(pictures) // 4 + 1], rng)
