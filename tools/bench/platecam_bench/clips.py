"""Writes video files, at 25 frames a second."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import av
import numpy as np

from platecam.core.frame import U8

T = TypeVar("T")

Y4M_FRAME = b"FRAME\n"
_BITS_PER_PIXEL = 0.1  # 5 Mbit/s at 1080p, as cameras are set


def write_clip(
    path: Path,
    frames: Iterable[U8],
    codec: str = "h264",
    rotation: int = 0,
    options: dict[str, str] | None = None,
    pixels: str = "yuv420p",
    mirrored: bool = False,
    stamps: Sequence[int] | None = None,
    title: str | None = None,
) -> Path:
    with av.open(str(path), "w") as container:
        h264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": "12"} if codec == "h264" else {}
        stream: Any = container.add_stream(codec, 25, h264 | (options or {}))
        stream.codec_context.pix_fmt = pixels
        if title:
            container.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = title
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for number, frame in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            picture = av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "bgr24")
            picture.pts = stamps[number] if stamps else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def write_looped_h264(path: Path, lumas: Iterable[U8], size: tuple[int, int], frames: int) -> None:
    """Encodes the pictures once, as a camera would, and repeats their packets for at least that many frames."""
    planes = (av.VideoFrame.from_ndarray(np.vstack([luma, np.full_like(luma[::2], 128)]), "yuv420p") for luma in lumas)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "superfast", "tune": "zerolatency", "g": "50"})
        encoder = stream.codec_context
        encoder.width, encoder.height = size
        encoder.bit_rate = round(25 * size[0] * size[1] * _BITS_PER_PIXEL)
        encoder.thread_count = 1  # or the number of slices, and the time to decode them, depends on the machine
        packets = [(bytes(p), p.is_keyframe) for picture in planes for p in stream.encode(picture)]
        for number, (data, keyframe) in enumerate(repeated(packets, frames)):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, encoder.time_base, keyframe
            packet.pts = packet.dts = number
            container.mux(packet)


def write_y4m(path: Path, frames: Sequence[U8], interlacing: str = "p") -> Path:
    with path.open("wb") as file:
        file.write(y4m_header(frames[0], interlacing))
        file.writelines(Y4M_FRAME + frame.tobytes() for frame in frames)
    return path


def y4m_header(frame: U8, interlacing: str = "p") -> bytes:
    return f"YUV4MPEG2 W{frame.shape[1]} H{frame.shape[0]} F25:1 I{interlacing} A1:1 Cmono\n".encode()


def repeated(items: list[T], least: int) -> list[T]:
    return items * -(-least // len(items))
