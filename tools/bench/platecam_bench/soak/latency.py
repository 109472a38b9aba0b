"""From the deciding frame's arrival to the relay, in calm and with the broker down and the disk slow."""

import os
import random
import signal
import socket
import threading
import time
from contextlib import suppress
from unittest import mock

import cv2
import numpy as np

from platecam_bench.rigs import wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_bench.rigs.lane import drive, noisy, scene
from platecam_bench.rigs.web import MjpegCamera
from platecam_bench.soak.firmware import Firmware, legible_cars, write_site

TARGET_MS = 5
OPENINGS = 300
PROBE = ("platecam_bench.soak.probe",)


class Relay:
    """Notes when a Modbus or HTTP request to switch on has arrived."""

    def __init__(self):
        self.times, self.server = [], socket.create_server(("127.0.0.1", 0))
        self.port = self.server.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            with self.server.accept()[0] as connection, suppress(OSError):
                request, now = connection.recv(4096), time.monotonic()
                if b"on=true" in request or request.endswith(b"\xff\x00"):
                    self.times.append(now)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n" if b"HTTP" in request else request)


def traffic(cars):
    """JPEGs of one car after another, with just enough empty lane between them for a track to end."""
    pictures = [p for body in cars.values() for p in drive(body, 40, 200, 18) + [scene()] * 30]
    return [
        cv2.imencode(".jpg", noisy(p, n), (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes() for n, p in enumerate(pictures)
    ]


def run(folder, args):
    cars, relay, goal = legible_cars(40, random.Random(args.seed)), Relay(), round(OPENINGS * args.scale)
    frames = traffic(cars)
    gates = {
        "gpio": "line = 1\nactive_low = false",
        "modbus": f'host = "127.0.0.1"\nport = {relay.port}\nrelease = "relay"',
        "shelly": f'url = "http://127.0.0.1:{relay.port}"',
    }
    with MjpegCamera(200, lambda n: frames[n % len(frames)]) as camera, Mosquitto(folder) as broker:
        for troubled in (False, True):
            if troubled:
                broker.stop()
            for kind, keys in gates.items():
                more = f'[gate]\ntype = "{kind}"\npulse_s = 0.05\n{keys}\n[mqtt]\nurl = "{broker.url}"'
                config = write_site(folder, camera.url, cars, more, state=f"{kind}-{troubled}")
                relay.times.clear()
                with mock.patch.dict(os.environ, {"SOAK_DISK_S": "0.5"} if troubled else {}):
                    report = _measure(config, goal)
                reached = report["switched"] or relay.times
                ms = 1000 * (np.array(reached) - report["arrived"])
                median, p99, worst = np.percentile(ms, (50, 99, 100)).round(2).tolist()
                yield {
                    "gate": kind,
                    "condition": "broker down, disk slow" if troubled else "calm",
                    "openings": len(ms),
                    **{"median_ms": median, "p99_ms": p99, "worst_ms": worst, "met": p99 <= TARGET_MS},
                }
        yield _reload(folder, camera, cars)


def _measure(config, goal):
    with Firmware(config, program=PROBE) as firmware:
        wait_for(lambda: firmware.events, 600)
        deadline = time.monotonic() + 300 + 2 * goal
        while firmware.events[-1].get("opened", 0) < goal:
            assert time.monotonic() < deadline, "too few cars were let in"
            firmware.process.send_signal(signal.SIGUSR1)
            time.sleep(1)
    return firmware.events[-1]


def _reload(folder, camera, cars):
    """The longest time without a frame while a list of 100,000 is replaced, three times."""
    camera.fps = 25
    config = write_site(folder, camera.url, cars, "", state="lists")
    with Firmware(config, program=PROBE) as firmware:
        connections = camera.connections
        wait_for(lambda: camera.connections > connections, 600)
        time.sleep(2)
        began = time.monotonic()
        for turn in range(3):
            rows = (f"Z{turn}-{n},Driver {n},2030-01-{1 + n % 28:02},Mon-Fri 7-19\n" for n in range(100_000))
            text = "plate,name,valid_until,schedule\n" + "".join(rows)
            (folder / "allow.csv").write_text(text)
            copy = folder / "lists/allow.last-good.csv"
            wait_for(lambda: time.sleep(0.2) or copy.exists() and copy.read_text() == text, 120)  # noqa: B023
    worst_ms = 1000 * max(took for at, took in firmware.events[-1]["turns"] if at > began)
    return {"condition": "reloading 100,000 entries", "slowest_frame_ms": round(worst_ms, 1), "met": worst_ms < 40}
