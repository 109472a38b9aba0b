"""Rendered scenes for the real engine."""

from collections.abc import Iterable
from functools import cache
from random import Random
from typing import Any

import cv2
import numpy as np

from platecam.camera.replay import replay
from platecam.core.config import Config
from platecam.core.events import Event
from platecam.core.frame import U8, Frame
from platecam_train.synth.clip import draw_car, draw_lane, place_car

LANE = draw_lane()
_NOISE = np.random.default_rng(0).normal(0, 2, (31, *LANE.shape)).round().astype(np.int16)


def car(text: str, seed: float = 0, **style: Any) -> U8:
    return draw_car(text, Random(seed), **style)


@cache
def anna() -> U8:
    return car("B MW 555")


def without_plate(body: U8) -> U8:
    body = body.copy()
    body[430:570, 200:560] = body[430:570, 100:101]
    return body


def scene(*placed: tuple[Any, ...]) -> U8:
    """Each argument is (car, x, y) or (car, x, y, scale), with the plate's centre at x, y."""
    picture = LANE
    for body, x, y, *scale in placed:
        picture = place_car(picture, body, x, y, *(scale or [0.42]))
    return cv2.GaussianBlur(picture, (3, 3), 0.5)


def noisy(picture: U8, number: int) -> U8:
    return np.clip(picture + _NOISE[number % len(_NOISE)], 0, 255).astype(np.uint8)


def drive(
    body: U8, start_y: float, end_y: float, frames: int = 25, *others: tuple[Any, ...], x: float = 176
) -> list[U8]:
    return [scene(*others, (body, x, y)) for y in np.linspace(start_y, end_y, frames)]


def play(pictures: Iterable[U8], config: Config | None = None) -> list[Event]:
    """The events that the whole camera reports for these frames."""
    events: list[Event] = []
    frames = (Frame(noisy(picture, n), n / 25, 2e9 + n / 25) for n, picture in enumerate(pictures))
    replay(config or Config(), frames, events.append)
    return events
