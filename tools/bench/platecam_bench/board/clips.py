"""The frames that the figures are measured on."""

import argparse
from itertools import islice

import cv2
import numpy as np

from platecam.sources.clip import clip_frames
from platecam_train.synth.clip import gate_clip

WIDTH, HEIGHT = 352, 288


def add_clip_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clip", help="a video, whose middle is scaled to 352x288 (default: three rendered cars)")
    parser.add_argument("--frames", type=int, default=1000, help="at most this many (default: 1000)")


def chosen_frames(args: argparse.Namespace) -> list[np.ndarray]:
    if not args.clip:
        return list(islice(gate_clip(["B MW 555", "K XT 742", "ZG 3833 AK"], stop_frames=10), args.frames))
    frames = []
    for frame in islice(clip_frames(args.clip), args.frames):
        height, width = frame.luma.shape
        margin = max(0, (width - height * WIDTH // HEIGHT) // 2)
        frames.append(cv2.resize(frame.luma[:, margin : width - margin], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))
    return frames
