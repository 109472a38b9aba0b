"""What both networks' batches are made from."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from platecam_train.studio import Studio, Take
from platecam_train.synth import camera
from platecam_train.synth.h264 import spoil_with_h264
from platecam_train.synth.subject import Subject, corners

BATCH = 96


def compress_some(pictures: Sequence[np.ndarray], rng: Random) -> None:
    """Sends the darkest quarter of a batch through H.264."""
    spoil_with_h264(sorted(pictures, key=lambda picture: picture[::4, ::4].mean())[: len(pictures) // 4 + 1], rng)


def tight_crop(studio: Studio, subject: Subject, rng: Random) -> Take:
    take = studio.take(subject, rng, (2.2, 1.05), severity=0.6, turn=0.3)
    height = subject.cells[0, 3] - subject.cells[0, 1]
    margins = np.array(
        [-rng.uniform(-0.05, 1), -rng.uniform(0.05, 0.6), rng.uniform(-0.12, 0.7), rng.uniform(0.05, 0.6)]
    )
    outline = take.shot.project(corners(subject.block + height * margins))
    x, y, w, h = cv2.boundingRect(outline.clip(0))
    homography = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ take.shot.homography
    return replace(take, shot=camera.Shot(take.shot.picture[y : y + h, x : x + w].copy(), homography))
