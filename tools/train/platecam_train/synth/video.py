"""What a video camera adds: motion, the sensor's noise, and an H.264 encoder that carries its errors forward."""

import math
from collections.abc import Sequence
from random import Random

import av
import cv2
import numpy as np

from platecam_train.synth.camera import Shot, noise

_RIM_PX = 16


def film(shots: Sequence[Shot], zooms: Sequence[float], rng: Random, standing: bool = False) -> list[list[Shot]]:
    """Each shot in each frame of one clip, in which they all move together, and are scaled by the frame's zoom."""
    mosaic, corners = _pack([shot.picture for shot in shots])
    size = [-(-round(side * max(zooms) + 2 * _RIM_PX) // 16) * 16 for side in mosaic.shape[::-1]]
    gain = 0.22 * 4.5 ** rng.random()
    mosaic = cv2.convertScaleAbs(mosaic, alpha=gain, beta=rng.uniform(0, 50) * (1 - gain))
    grain, pace = 0.4 + 4 * rng.random() ** 2, 0.0 if standing else rng.uniform(0.1, 0.6)
    phases = rng.uniform(0, 7), rng.uniform(0, 7)
    frames, shifts = [], []
    for index, zoom in enumerate(zooms):
        x, y = (_RIM_PX + reach * math.sin(phase + pace * index) for reach, phase in zip((6, 14), phases, strict=True))
        matrix = np.array([[zoom, 0, x + (zoom - 1) / 2], [0, zoom, y + (zoom - 1) / 2]])
        moved = cv2.warpAffine(mosaic, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        frames.append(cv2.addWeighted(moved, 1, noise(rng, *size), grain, 0, dtype=cv2.CV_8U))
        shifts.append((x, y))
    # A dim picture suffers more from the same quantiser, up to where nothing legible would be left.
    frames = _through_h264(frames, round(min(34, 27 + 5 * math.log2(gain / 0.4) + rng.uniform(-4, 4.5))), rng)
    return [
        [_cut(shot, corner, *view) for view in zip(frames, zooms, shifts, strict=True)]
        for shot, corner in zip(shots, corners, strict=True)
    ]


def _pack(pictures: Sequence[np.ndarray]) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """The pictures on shelves, and each one's top left corner."""
    width = max(*(p.shape[1] for p in pictures), round(1.1 * math.sqrt(sum(p.size for p in pictures))))
    corners, x, y, bottom = [(0, 0)] * len(pictures), 0, 0, 0
    for index in sorted(range(len(pictures)), key=lambda i: -len(pictures[i])):
        if x + pictures[index].shape[1] > width:
            x, y = 0, bottom
        corners[index] = x, y
        x, bottom = x + pictures[index].shape[1], max(bottom, y + len(pictures[index]))
    mosaic = np.full((bottom, width), 128, np.uint8)
    for picture, (x, y) in zip(pictures, corners, strict=True):
        mosaic[y : y + len(picture), x : x + picture.shape[1]] = picture
    return mosaic, corners


def _cut(shot: Shot, corner: tuple[int, int], frame: np.ndarray, zoom: float, shift: tuple[float, float]) -> Shot:
    x, y = corner[0] * zoom + shift[0], corner[1] * zoom + shift[1]
    left, top, (height, width) = math.ceil(x), math.ceil(y), shot.picture.shape
    homography = np.array([[zoom, 0, x - left], [0, zoom, y - top], [0, 0, 1]]) @ shot.homography
    return Shot(frame[top : int(y + height * zoom), left : int(x + width * zoom)].copy(), homography)


def _through_h264(frames: Sequence[np.ndarray], quantiser: int, rng: Random) -> list[np.ndarray]:
    height, width = frames[0].shape
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.thread_count = decoder.thread_count = 1
    settings = f"qp={quantiser}:ipratio=1:scenecut=0:b-adapt=0:bframes={rng.choice([0, 3])}"
    encoder.options = {"preset": "veryfast", "x264-params": settings}
    planes, packets = np.full((height * 3 // 2, width), 128, np.uint8), []
    for index, luma in enumerate(frames):
        planes[:height] = luma
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = index
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    return [frame.to_ndarray()[:height] for packet in [*packets, None] for frame in decoder.decode(packet)]
