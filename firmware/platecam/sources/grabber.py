"""The process that talks to a live camera. It lasts for one connection, and is killed if that hangs.

It decodes all the time and keeps only the newest picture. Whenever the firmware asks, it copies that picture into
shared memory and describes it on the socket. See `sources.live` for the other end.
"""

import json
import math
import mmap
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import av
from av.video.reformatter import VideoReformatter

from platecam.sources.decoding import planar

EVERY_FRAME_STANDS_ALONE = ("mjpeg", "rawvideo")  # so only the frames that are asked for need decoding
DRIFT = 0.005  # how much slower than ours the camera's clock may run without that counting as delay
READ_TIMEOUT_S = 10.0


class CaptureClock:
    """Maps the camera's timestamps to our clock, taking the quickest frame so far as having had no delay."""

    def __init__(self) -> None:
        self._offset, self._arrived, self._stamp = math.inf, 0.0, -math.inf

    def captured(self, stamp: float | None, arrived: float) -> float:
        if stamp is None:
            return arrived
        if stamp < self._stamp - 1:  # the camera has started its count again
            self._offset = math.inf
        self._offset = min(self._offset + DRIFT * (arrived - self._arrived), arrived - stamp)
        self._arrived, self._stamp = arrived, stamp
        return stamp + self._offset


class Grabber:
    def __init__(self, channel: socket.socket, memory_file: int) -> None:
        self._channel, self._memory_file = channel, memory_file
        self._memory: mmap.mmap | None = None
        self._newest: tuple[av.Packet | av.VideoFrame, float, float] | None = None
        self._changed = threading.Condition()
        self._converter = VideoReformatter()

    def receive(self, job: dict[str, Any]) -> None:
        try:
            timeouts = job["connect_s"] + 1, READ_TIMEOUT_S
            container = av.open(job["url"], format=job["format"], options=job["options"], timeout=timeouts)
            if not container.streams.video:
                self._end("the stream holds no video")
            stream = container.streams.video[0]
            stream.codec_context.options = {"max_pixels": job["options"]["max_pixels"]}
            lazy = stream.codec_context.name in EVERY_FRAME_STANDS_ALONE
            # MJPEG over HTTP has no timestamps: FFmpeg makes them up at 25 a second.
            stamped = job["timestamps"] and container.format.name in ("rtsp", "video4linux2,v4l2", "mpegts", "flv")
            clock = CaptureClock()
            for packet in container.demux(stream):
                if not packet.size:
                    break
                items: list[Any] = [packet] if lazy else _decode(packet)
                for item in items:
                    arrived = time.monotonic()
                    stamp = float(item.pts * item.time_base) if stamped and item.pts is not None else None
                    with self._changed:
                        self._newest = item, clock.captured(stamp, arrived), arrived
                        self._changed.notify()
            self._end("the camera ended the stream")
        except av.FFmpegError as error:
            self._end(error.strerror or "failed")  # str(error) would hold the address with its password
        except Exception as error:
            self._end(type(error).__name__)

    def serve(self) -> None:
        parent = os.getppid()
        while self._channel.recv(1):
            pictures: list[av.VideoFrame] = []
            while not pictures:
                with self._changed:
                    while not self._newest:
                        if not self._changed.wait(1) and os.getppid() != parent:
                            return
                    (item, captured, arrived), self._newest = self._newest, None
                pictures = [item] if isinstance(item, av.VideoFrame) else _decode(item)
            self._share(pictures[-1], captured, arrived)

    def _share(self, picture: av.VideoFrame, captured: float, arrived: float) -> None:
        planes = planar(picture, self._converter).planes
        size = sum(plane.buffer_size for plane in planes)
        if not self._memory or size > len(self._memory):
            os.ftruncate(self._memory_file, size)
            self._memory = mmap.mmap(self._memory_file, size)
        layout, offset = [], 0
        for plane in planes:
            self._memory[offset : offset + plane.buffer_size] = memoryview(plane)
            layout.append((offset, plane.height, plane.width, plane.line_size))
            offset += plane.buffer_size
        message = [size, layout, picture.rotation, picture.interlaced_frame, captured, arrived]
        self._channel.send(json.dumps(message).encode())

    def _end(self, cause: str) -> None:
        with suppress(OSError):
            self._channel.send(json.dumps(cause).encode())
        os._exit(1)


def _decode(packet: av.Packet) -> list[Any]:
    try:
        return [picture for picture in packet.decode() if not getattr(picture, "is_corrupt", False)]
    except av.InvalidDataError:  # lost packets; the next key frame mends it
        return []


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1]))
    try:
        job = json.loads(channel.recv(2**16))  # not on the command line, where anyone could read the password
        grabber = Grabber(channel, int(sys.argv[2]))
        threading.Thread(target=grabber.receive, args=(job,), daemon=True).start()
        grabber.serve()
    finally:
        os._exit(0)  # FFmpeg may be inside a call that never returns


if __name__ == "__main__":
    main()
