"""The frames of a video file, every one, as fast as they decode."""

import os
import time
from collections.abc import Iterator
from functools import partial

import av
import numpy as np

from platecam.engine.results import MAX_PIXELS
from platecam.errors import PlatecamError
from platecam.sources.decoding import planar
from platecam.sources.frame import DECODER_OPTIONS, U8, Frame, upright


def clip_frames(path: str | os.PathLike[str], deinterlace: bool | None = None, rotate: int = 0) -> Iterator[Frame]:
    """Yield upright frames, timed as if the clip began now. `deinterlace=None` follows the file's own flag.

    `rotate` turns them that many degrees clockwise, on top of what the file's metadata says.
    A damaged or truncated file yields the frames it has, then raises PlatecamError.
    """
    count = 0
    try:
        if os.path.isfile(path) and not os.path.getsize(path):
            raise PlatecamError(f"{path}: the file is empty")
        with av.open(f"file:{path}", options=DECODER_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.video:
                raise PlatecamError(f"{path}: the file holds no video")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise PlatecamError(f"{path}: the video is larger than {MAX_PIXELS // 10**6} megapixels")
            period = 1 / float(stream.guessed_rate or 25)
            began, at, last_stamp, packets, end = time.time(), -period, None, 0, 0
            for packet in container.demux(stream):
                if size := packet.size:
                    packets, end = packets + 1, (packet.pos or 0) + size
                for picture in packet.decode():
                    stamp = picture.time
                    at += stamp - last_stamp if stamp and last_stamp is not None and stamp > last_stamp else period
                    last_stamp = stamp
                    turn = picture.rotation - rotate, picture.interlaced_frame if deinterlace is None else deinterlace
                    picture = planar(picture)
                    count += 1
                    yield Frame(_plane(picture.planes[0], *turn), at, began + at, partial(_chroma, picture, *turn))
            if not count:
                raise PlatecamError(f"{path}: no frame could be decoded; the file is damaged, oversized or cut short")
            if _cut_short(container, packets, end, at + period):
                raise PlatecamError(f"{path}: the file is cut short after frame {count - 1}")
    except OSError as error:
        raise PlatecamError(f"{path}: {error.strerror}") from None
    except av.FFmpegError as error:
        cause = f"the video is damaged or cut short after frame {count - 1}" if count else "not a video, or damaged"
        raise PlatecamError(f"{path}: {cause} ({error.strerror})") from None


def _cut_short(container: av.container.InputContainer, packets: int, end: int, seconds: float) -> bool:
    """FFmpeg ends quietly where a file does, so compare with what the file promised."""
    kind, stream = container.format.name, container.streams.video[0]
    if kind == "avi":
        return seconds < stream.frames * (stream.time_base or 0) - 1
    if "matroska" in kind and len(container.streams) == 1:  # its duration is that of the longest stream
        return seconds < ((container.duration or 0) - (container.start_time or 0)) / av.time_base - 1
    if kind == "yuv4mpegpipe":
        return 0 < end < (container.size or 0)
    return "mp4" in kind and packets < len(stream.index_entries)


def _plane(plane: av.video.plane.VideoPlane, rotation: int, interlaced: bool) -> U8:
    view: U8 = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1))
    return upright(view, rotation, interlaced) if rotation or interlaced else view


def _chroma(picture: av.VideoFrame, rotation: int, interlaced: bool) -> list[U8]:
    return [_plane(plane, rotation, interlaced) for plane in picture.planes[1:]]
