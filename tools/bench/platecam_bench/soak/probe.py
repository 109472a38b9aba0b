"""`platecam run --config FILE` with a stopwatch: prints when each opening's frame arrived, and the longest frame gap.

SOAK_DISK_S makes every write to the state folder take that much longer. GPIO goes to a stand-in for the kernel.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import gpiod

from platecam.camera.service import Service, serve
from platecam.core.config import load_config
from platecam.report.outbox.store import Store
from platecam.runtime.state import State


def slowed(real):
    def call(*arguments):
        time.sleep(float(os.environ["SOAK_DISK_S"]))
        return real(*arguments)

    return call


class Line:
    def __init__(self, *_, **__):
        pass

    def set_value(self, line, value):
        if value is gpiod.line.Value.ACTIVE:
            switched.append(time.monotonic())

    def release(self):
        pass


def open_for(service, entry, frame, real=Service._open_for):
    real(service, entry, frame)
    arrived.append(frame.arrived)


def watch(frame, camera):
    now = time.monotonic()
    turns.append((now, now - frame.arrived))


if __name__ == "__main__":
    arrived, switched, turns, stop = [], [], [], threading.Event()
    if "SOAK_DISK_S" in os.environ:
        Store.add, Store.acknowledge, State.write = map(slowed, (Store.add, Store.acknowledge, State.write))
    gpiod.request_lines, Service._open_for = Line, open_for
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    signal.signal(signal.SIGUSR1, lambda *_: os.write(1, json.dumps({"opened": len(arrived)}).encode() + b"\n"))
    print("{}", flush=True)
    serve(load_config(Path(sys.argv[1])), lambda event: None, stop, watch)
    print(json.dumps({"arrived": arrived, "switched": switched, "turns": turns}))
