"""How soon each fault of a source is noticed, and how soon it is recovered from, with the default settings."""

import signal
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from platecam_bench.clips import write_clip
from platecam_bench.inputs import Inputs
from platecam_bench.rigs import wait_for
from platecam_bench.rigs.rtsp import RtspCamera
from platecam_bench.rigs.web import MjpegCamera, numbered
from platecam_bench.soak.firmware import Faults, Firmware, write_site
from platecam_bench.table import Row

TARGET_S = 5


def run(inputs: Inputs) -> Iterator[Row]:
    """Seconds until a fault of the camera is noticed, and until it is recovered from."""
    folder = inputs.new_folder()
    with MjpegCamera() as camera:

        def mode(name: str) -> Callable[[], None]:
            return partial(setattr, camera, "mode", name)

        def mute() -> None:
            camera.mode = "mute"
            camera.drop()

        faults: Faults = {
            "MJPEG stops sending": (mode("silent"), mode("ok")),
            "MJPEG freezes": (mode("frozen"), mode("ok")),
            "MJPEG accepts and never answers": (mute, mode("ok")),
            "MJPEG goes away": (camera.stop, camera.start),
        }
        yield from _try(folder, camera.url, faults)
    with RtspCamera(folder, write_clip(folder / "lane.mp4", map(numbered, range(1500)))) as rtsp:
        send = rtsp.server.send_signal
        faults = {
            "RTSP stalls": (partial(send, signal.SIGSTOP), partial(send, signal.SIGCONT)),
            "RTSP goes away": (rtsp.stop, rtsp.start),
        }
        yield from _try(folder, rtsp.url, faults)


def _try(folder: Path, url: str, faults: Faults) -> Iterator[Row]:
    with Firmware(write_site(folder, url, [], "")) as firmware:

        def state() -> str:
            return next((e["state"] for e in reversed(firmware.events) if e.get("subject") == "source"), "ok")

        wait_for(lambda: len(firmware.family()) > 1, 600)
        for name, (begin, end) in faults.items():
            time.sleep(3)
            wait_for(lambda: state() == "ok")
            began = time.monotonic()
            begin()
            wait_for(lambda: state() != "ok")
            noticed_s, reported = time.monotonic() - began, state()
            time.sleep(1)
            began = time.monotonic()
            end()
            wait_for(lambda: state() == "ok", 60)
            times = {"noticed_s": round(noticed_s, 2), "recovered_s": round(time.monotonic() - began, 2)}
            yield {"fault": name, "reported": reported, **times, "met": noticed_s <= TARGET_S}
