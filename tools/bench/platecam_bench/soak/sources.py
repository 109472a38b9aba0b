"""How soon each fault of a source is noticed, and how soon it is recovered from, with the default settings."""

import signal
import time

from platecam_bench.rigs import wait_for
from platecam_bench.rigs.clips import write_clip
from platecam_bench.rigs.rtsp import RtspCamera
from platecam_bench.rigs.web import MjpegCamera, numbered
from platecam_bench.soak.firmware import Firmware, write_site

TARGET_S = 5


def run(folder, args):
    with MjpegCamera() as camera:

        def mode(name, drop=False):
            return lambda: (setattr(camera, "mode", name), drop and camera.drop())

        faults = {
            "MJPEG stops sending": (mode("silent"), mode("ok")),
            "MJPEG freezes": (mode("frozen"), mode("ok")),
            "MJPEG accepts and never answers": (mode("mute", drop=True), mode("ok")),
            "MJPEG goes away": (camera.stop, camera.start),
        }
        yield from _try(folder, camera.url, faults)
    with RtspCamera(folder, write_clip(folder / "lane.mp4", map(numbered, range(1500)))) as rtsp:
        faults = {
            "RTSP stalls": tuple((lambda s=s: rtsp.server.send_signal(s)) for s in (signal.SIGSTOP, signal.SIGCONT)),
            "RTSP goes away": (rtsp.stop, rtsp.start),
        }
        yield from _try(folder, rtsp.url, faults)


def _try(folder, url, faults):
    with Firmware(write_site(folder, url, [], "")) as firmware:

        def state():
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
