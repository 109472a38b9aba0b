"""The frames that the built engine is measured on."""

from collections.abc import Iterator
from itertools import islice

import cv2

from platecam.core.frame import U8
from platecam.sources.clip import clip_frames
from platecam_bench.inputs import Inputs
from platecam_train.synth.clip import HEIGHT, WIDTH, gate_clip

_LEAST_FRAMES = 40  # by then the first rendered car has been read


def clips(inputs: Inputs) -> Iterator[tuple[str, list[U8]]]:
    """The name and first frames of each of the user's videos, at 352x288, or else of three rendered cars."""
    count = max(_LEAST_FRAMES, inputs.scaled(1000))
    if not inputs.own:
        yield "three cars", list(islice(gate_clip(["B MW 555", "K XT 742", "ZG 3833 AK"], stop_frames=10), count))
    for source in inputs.own_videos:
        yield source.name, [_middle(frame.luma) for frame in islice(clip_frames(source.path), count)]


def _middle(luma: U8) -> U8:
    height, width = luma.shape
    margin = max(0, (width - height * WIDTH // HEIGHT) // 2)
    return cv2.resize(luma[:, margin : width - margin], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
