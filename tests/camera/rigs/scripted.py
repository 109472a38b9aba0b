"""An engine that reports whatever the test says is in view, so that the logic around it is tested exactly."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace

import cv2
import numpy as np

from camera.rigs import wait_for
from platecam.access.clock import Clock
from platecam.access.keeper import Keeper
from platecam.access.listfile import parse_list
from platecam.access.lists import Lists, make_index
from platecam.camera import Camera
from platecam.config import Access
from platecam.engine.results import Plate, Settings, Track
from platecam.service import serve
from platecam.sources.frame import Frame
from platecam.zone import Zone
from platecam_train.synth.clip import draw_lane

LANE = draw_lane()
NOON = 1_798_977_600  # Sunday 2027-01-03, 12:00 UTC
_BODY = cv2.resize(np.random.default_rng(1).choice(np.uint8([20, 60, 170, 230]), (9, 14)), (230, 140), interpolation=0)


def reading(spaced, confidence=0.999, box=(130, 140, 90, 20), clarity=0.99):
    """A plate whose gaps and umlauts are as written, seen with that clarity."""
    text = spaced.replace(" ", "")
    starts = set(np.cumsum([len(group) for group in spaced.split()]).tolist())
    gaps = tuple(clarity if place in starts else 1 - clarity for place in range(len(text)))
    marks = tuple(1 - clarity if char.isascii() else clarity for char in text)
    x, y, w, h = box
    corners = (x, y), (x + w, y), (x + w, y + h), (x, y + h)
    return Plate(text, spaced, "DE", confidence, box, corners, 1, (confidence,) * len(text), gaps, marks)


@dataclass(frozen=True)
class Car:
    text: str | None  # None: its plate is not found
    x: float = 130
    y: float = 140
    id: int = 1
    confidence: float = 0.999
    width: int = 90
    safe: bool = True
    body: bool = True
    model: int = 1

    def at(self, **changes):
        return replace(self, **changes)

    @property
    def track(self):
        box = round(self.x), round(self.y), round(self.width), 20
        return Track(self.id, box, (0, 0), 0, 30, 0, 5, reading(self.text, self.confidence, box), self.safe)


def picture(cars, light=1.0):
    canvas = np.pad(LANE, 400)
    for car in cars:
        if car.body:
            top, left = round(car.y) + 400 - 100, round(car.x) + 400 - 70
            canvas[top : top + 140, left : left + 230] = np.roll(_BODY, 37 * car.model, axis=1)
            marks = np.random.default_rng(car.model).choice(np.uint8([30, 220]), (7, 30))
            canvas[top + 100 : top + 120, left + 70 : left + 70 + round(car.width)] = cv2.resize(
                marks, (round(car.width), 20)
            )
    return cv2.convertScaleAbs(canvas[400:-400, 400:-400], alpha=light)


class ScriptedEngine:
    stage_ns = {"search": 1000}

    def __init__(self, view, width, height):
        self._view, self._size = view, (width // 8, height // 8)
        self._luma = np.zeros((height, width), np.uint8)

    @property
    def thumbnail(self):
        return cv2.resize(self._luma, self._size, interpolation=cv2.INTER_AREA)

    def step(self, luma, timed=False):
        self._luma = luma
        return [car.track for car in self._view.cars if car.text]


class Log:
    def __init__(self):
        self.events, self.pulses, self.cars = [], [], ()

    def make_engine(self, width, height, settings):
        return ScriptedEngine(self, width, height)

    def of(self, kind, *fields):
        found = [event for event in list(self.events) if event["event"] == kind]
        if len(fields) == 1:
            return [event.get(fields[0]) for event in found]
        return [tuple(map(event.get, fields)) for event in found] if fields else found

    @property
    def reasons(self):
        return self.of("gate", "reason")


class Scene(Log):
    """The frame loop on a clock of its own, at 25 frames a second."""

    def __init__(self, allow=None, block=None, zone=Zone(), grants=None, loop=None, **access):  # noqa: B008
        super().__init__()
        self.lists, self.at, self.trusted = Lists(), 0.0, True
        self.set_lists(allow, block)
        keeper = Keeper(
            Access(**access), self.lists, Clock("UTC"), lambda e, _: self.pulses.append(e.plate), grants, loop
        )
        self.camera = Camera(
            "test", Settings(), zone, lambda e, _: self.events.append(e), keeper, loop, self.make_engine
        )

    def set_lists(self, allow=None, block=None):
        given = {"allow": allow, "block": block}
        parsed = {kind: [make_index(parse_list(text).entries)] for kind, text in given.items() if text is not None}
        self.lists.replace("file", parsed)

    def show(self, *cars, seconds=0.04, light=1.0, fps=25):
        self.cars, luma = cars, picture(cars, light)
        for _ in range(max(1, round(seconds * fps))):
            self.camera.step(Frame(luma, self.at, NOON + self.at, trusted=self.trusted))
            self.at += 1 / fps
        return self

    def drive(self, car, *others, seconds=1.0, **goal):
        """Move `car` evenly to the goal's x, y or width, and return it there."""
        for share in np.linspace(0, 1, round(seconds * 25)):
            moved = car.at(**{key: getattr(car, key) + share * (end - getattr(car, key)) for key, end in goal.items()})
            self.show(moved, *others)
        return moved

    def visit(self, car, *others, stop_s=1.0):
        """Come from the top, stop, drive off at the bottom, and leave the lane empty."""
        self.show(*others, seconds=0.5)
        car = self.drive(car.at(y=0), *others, y=140)
        self.show(car, *others, seconds=stop_s)
        car = self.drive(car, *others, y=265)
        self.drive(car.at(text=None), *others, y=420)
        return self.show(*others, seconds=1.5)


class Live(Log):
    """The live service in a thread, with `cars` in view and, unless one is configured, a relay that counts."""

    reconnects = 0

    def __init__(self):
        super().__init__()
        self.frames = 0

    def next(self, timeout_s):
        time.sleep(0.02)
        self.frames += 1
        return Frame(picture(self.cars), time.monotonic(), time.time())

    def prepare(self):
        pass

    def pulse(self, entry):
        self.pulses.append(entry.plate if entry else "manual")

    def close(self):
        pass

    def arrive(self, text):
        """Show a new car until it is reported."""
        count = len(self.of("plate"))
        self.cars = (Car(text, id=count + 1 + self.frames),)
        return wait_for(lambda: self.of("plate")[count:], what=f"the plate event of {text}")[0]

    def settle(self, frames=15):
        goal = self.frames + frames
        wait_for(lambda: self.frames >= goal)


@contextmanager
def live(config, real_relay=False, cars=()):
    site, stop, failures = Live(), threading.Event(), []
    site.cars = cars

    def run():
        try:
            serve(
                config, site.events.append, stop, None, site.make_engine, lambda _: site, None if real_relay else site
            )
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        wait_for(lambda: site.frames > 1 or failures)
        if not failures:
            yield site
    finally:
        stop.set()
        thread.join(30)
        if failures:
            raise failures[0]
