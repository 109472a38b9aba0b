"""`platecam` with a stopwatch. Its last line says when each opening's frame arrived, and how long each frame took.

SOAK_DISK_S makes every write to the state folder take that much longer. GPIO goes to a stand-in for the kernel.
"""

import json
import os
import time
from collections.abc import Callable
from typing import Any

import gpiod

from platecam.commands._main import main
from platecam.core.frame import Frame
from platecam.gate.driver import Driver
from platecam.report.outbox.store import Store
from platecam.runtime.state import State
from platecam.sources.live import LiveSource


class Stopwatch:
    """Also the GPIO line."""

    def __init__(self) -> None:
        self.times: dict[str, list[Any]] = {"arrived": [], "switched": [], "frames": []}
        self._frame: Frame | None = None

    def around_next(self, real: Callable[..., Frame | None], *arguments: object) -> Frame | None:
        if self._frame:
            self.times["frames"].append((now := time.monotonic(), now - self._frame.arrived))
        self._frame = real(*arguments)
        return self._frame

    def around_open(self, real: Callable[..., None], *arguments: object) -> None:
        real(*arguments)
        assert self._frame
        self.times["arrived"].append(self._frame.arrived)

    def set_value(self, line: int, value: gpiod.line.Value) -> None:
        if value is gpiod.line.Value.ACTIVE:
            self.times["switched"].append(time.monotonic())

    def release(self) -> None:
        pass


def _slowly(real: Callable[..., object], *arguments: object) -> object:
    time.sleep(float(os.environ["SOAK_DISK_S"]))
    return real(*arguments)


def _wrap(owner: type, method: str, around: Callable[..., object]) -> None:
    real = getattr(owner, method)
    setattr(owner, method, lambda *arguments: around(real, *arguments))


if __name__ == "__main__":
    stopwatch: Any = Stopwatch()
    if "SOAK_DISK_S" in os.environ:
        for owner, method in ((Store, "add"), (Store, "acknowledge"), (State, "write")):
            _wrap(owner, method, _slowly)
    _wrap(LiveSource, "next", stopwatch.around_next)
    _wrap(Driver, "open", stopwatch.around_open)
    gpiod.request_lines = lambda *_, **__: stopwatch
    main()
    print(json.dumps(stopwatch.times))
