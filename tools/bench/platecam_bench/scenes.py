"""What the benchmark shows the engine: rendered, from fixed seeds, and never held in memory as a whole."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, cycle, repeat
from random import Random

import cv2
import numpy as np

from platecam.core.frame import U8
from platecam.core.results import Box
from platecam_train.synth.clip import HEIGHT, WIDTH, draw_car, draw_lane, gate_scenes, place_car
from platecam_train.synth.texts import lettering_text, plate_text

Size = tuple[int, int]

SMALL, FULL_HD, ULTRA_HD, PHOTO = (WIDTH, HEIGHT), (1920, 1080), (3840, 2160), (4000, 3000)
_FRAMES_PER_CAR = 80  # the gate's, with its stop
_STOP_FRAMES = 12
_NOISE_SHIFT_PX = 256  # one field of noise serves every frame, shifted further than an encoder searches


@dataclass(frozen=True, slots=True)
class Scene:
    name: str
    frames: Callable[[], Iterable[U8]]  # the same ones at each call
    texts: list[str]  # of the plates that come into view


def gate(frames: int, size: Size = SMALL, noise: float = 2, rain: bool = False, name: str = "gate traffic") -> Scene:
    """One car after another comes down the lane and stops for half a second. The view is the same at every size."""
    texts = _texts(-(-frames // _FRAMES_PER_CAR))
    return Scene(
        name, lambda: _exposed(gate_scenes(texts, _lane(size), Random(0), _STOP_FRAMES), size, noise, rain), texts
    )


def empty_lane(frames: int, noise: float = 2, rain: bool = False, name: str = "empty lane") -> Scene:
    return Scene(name, lambda: _exposed(repeat(_lane(SMALL), frames), SMALL, noise, rain), [])


def queue(frames: int, plates: int, size: Size = SMALL) -> Scene:
    """That many cars creep side by side, up to eight, and every four seconds others take their places."""
    zoom, rounds = size[1] / HEIGHT, -(-frames // 100)
    texts, width, height = _texts(plates * rounds), size[0] // 2, size[1] // 4

    def scenes() -> Iterator[U8]:
        rng, lane = Random(0), _lane(size)
        for first in range(0, len(texts), plates):
            cars = [draw_car(text, rng) for text in texts[first : first + plates]]
            yield from repeat(lane, 30)
            for step in np.linspace(0, 1, 70).tolist():
                scene = lane.copy()
                for place, car in enumerate(cars):
                    cell = scene[place // 2 * height :, place % 2 * width :][:height, :width]
                    cell[:] = place_car(cell, car, width / 2, height * (0.3 + 0.4 * step), (0.38 + step / 25) * zoom)
                yield scene

    return Scene(f"{plates} in view", lambda: _exposed(scenes(), size), texts)


def pan(frames: int) -> Scene:
    """The camera turns along parked cars before a wall, by 1.5 pixels a frame."""
    texts = _texts(-(-frames // 240))

    def scenes() -> Iterator[U8]:
        rng, street = Random(0), _wall((360 * len(texts) + WIDTH, HEIGHT))
        for place, text in enumerate(texts):
            street = place_car(street, draw_car(text, rng), 360 * place + WIDTH - 40, 230, 0.4)
        for number in range(240 * len(texts)):
            yield cv2.getRectSubPix(street, SMALL, (1.5 * number + WIDTH / 2, (HEIGHT - 1) / 2))

    return Scene("slow pan", lambda: _exposed(scenes(), SMALL), texts)


def texture(frames: int) -> Scene:
    """Fences, bricks, leaves and lettering fill the view, and all of it moves in every frame."""

    def scenes() -> Iterator[U8]:
        wall = _wall((3 * frames + WIDTH, HEIGHT))
        return (wall[:, 3 * number :][:, :WIDTH] for number in range(frames))

    return Scene("moving texture", lambda: _exposed(scenes(), SMALL), [])


def pure_noise(frames: int) -> Scene:
    def pictures() -> Iterator[U8]:
        rng = np.random.default_rng(0)
        return (rng.integers(0, 256, (HEIGHT, WIDTH), np.uint8) for _ in range(frames))

    return Scene("pure noise", pictures, [])


def stills(size: Size, seed: int = 0) -> Iterator[tuple[U8, str, Box]]:
    """Without end: a car before a wall, its plate's text, and roughly its box."""
    rng, zoom = Random(seed), size[1] / HEIGHT
    walls = cycle(np.hsplit(_wall((8 * WIDTH, HEIGHT)), 8))
    for number in count():
        text, scale = _text(rng), rng.uniform(0.38, 0.5) * zoom
        x, y = size[0] * rng.uniform(0.35, 0.65), size[1] * rng.uniform(0.5, 0.8)
        scene = place_car(cv2.resize(next(walls), size), draw_car(text, rng), x, y, scale)
        box = round(x - 118 * scale), round(y - 29 * scale), round(236 * scale), round(58 * scale)
        yield next(_exposed([scene], size, seed=number)), text, box


def _text(rng: Random) -> str:
    return plate_text(rng, rng.choice(["AT", "DE", "ES", "FR", "HR", "PL"]))


def _texts(plates: int) -> list[str]:
    rng = Random(1)
    return [_text(rng) for _ in range(plates)]


def _lane(size: Size) -> U8:
    return cv2.resize(draw_lane(), size)


def _wall(size: Size) -> U8:
    """Tiles of what looks most like a plate to a detector of edges."""
    rng, leaves = Random(0), np.random.default_rng(0)
    wall, (y, x) = np.empty((size[1] + 96, size[0] + 144), np.uint8), np.indices((96, 144))
    for top in range(0, size[1], 96):
        for left in range(0, size[0], 144):
            kind, pitch, dark = rng.randrange(4), rng.randint(5, 14), rng.randint(10, 90)
            tile = wall[top : top + 96, left : left + 144]
            if kind == 0:  # a fence with rails
                tile[:] = np.where((x % pitch < pitch / 3) | (y % 32 < 5), dark, dark + 130)
            elif kind == 1:  # bricks
                tile[:] = np.where((y % pitch < 2) | ((x + y // pitch * pitch) % (2 * pitch) < 2), dark + 110, dark)
            elif kind == 2:
                tile[:] = cv2.resize(
                    leaves.integers(dark, dark + 160, (288 // pitch, 432 // pitch), np.uint8), (144, 96)
                )
            else:  # a poster
                tile[:] = dark + 140
                for baseline in range(14, 96, 18):
                    cv2.putText(
                        tile, f"{lettering_text(rng)} {lettering_text(rng)}".lower(), (3, baseline), 0, 0.5, dark
                    )
    return wall[: size[1], : size[0]]


@cache
def _weather(size: Size, noise: float, rain: bool) -> U8:
    """What is added to a scene, plus 128."""
    rng = np.random.default_rng(0)
    shape = size[1] + _NOISE_SHIFT_PX, size[0] + _NOISE_SHIFT_PX
    field = np.clip(128.5 + noise * rng.standard_normal(shape, np.float32), 0, 255).astype(np.uint8)
    for y, x in rng.integers(0, shape, (field.size // 400 * rain, 2)).tolist():
        cv2.line(field, (x, y), (x - 3, y + 18), int(rng.integers(150, 200)), 1, cv2.LINE_AA)
    return field


def _exposed(scenes: Iterable[U8], size: Size, noise: float = 2, rain: bool = False, seed: int = 0) -> Iterator[U8]:
    """Many times faster than drawing fresh noise, which would take most of a run at 4K."""
    rng, field = Random(seed), _weather(size, noise, rain)
    for scene in scenes:
        top, left = rng.randrange(_NOISE_SHIFT_PX), rng.randrange(_NOISE_SHIFT_PX)
        weather = field[top : top + size[1], left : left + size[0]]
        yield cv2.addWeighted(cv2.GaussianBlur(scene, (3, 3), 0.5), 1, weather, 1, -128)
