"""H.264 as a starved camera encoder does it: blocks, smeared noise and lost detail."""

from collections.abc import Sequence
from random import Random

import av
import numpy as np


def spoil_with_h264(pictures: Sequence[np.ndarray], rng: Random) -> None:
    """Overwrites each picture with itself as the second, predicted frame of a clip that they all share."""
    tops = np.cumsum([0, *(len(picture) for picture in pictures)])
    width, height = (-(-side // 16) * 16 for side in (max(p.shape[1] for p in pictures), int(tops[-1])))
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    for picture, top in zip(pictures, tops, strict=False):
        planes[top : top + len(picture), : picture.shape[1]] = picture
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = width, height, "yuv420p", 1
    encoder.options = {"preset": "superfast", "tune": "zerolatency", "qp": str(rng.randint(25, 35))}
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    for index, source in enumerate((np.roll(planes, 3, axis=0), planes)):
        frame = av.VideoFrame.from_ndarray(source, format="yuv420p")
        frame.pts = index
        decoded = [picture for packet in encoder.encode(frame) for picture in decoder.decode(packet)]
    luma = decoded[-1].to_ndarray()
    for picture, top in zip(pictures, tops, strict=False):
        picture[:] = luma[top : top + len(picture), : picture.shape[1]]
