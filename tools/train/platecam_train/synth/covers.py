"""Things that hide the end of a plate: snow, dirt, a tow ball, a bar, a person, a card."""

import math
from collections.abc import Callable
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from platecam_train.synth import camera
from platecam_train.synth.camera import Backdrop, Shot
from platecam_train.synth.subject import Subject, corners

# A shape is an (n, 2) outline in character heights. It starts at x = 0, is about as wide as it is told,
# and has y = 0 in the middle of the row.
Shape = Callable[[float, Random], np.ndarray]
_ANGLES = np.linspace(0, 2 * math.pi, 28, endpoint=False)
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


def _lump(width: float, rng: Random) -> np.ndarray:
    across, up = width / 2, rng.uniform(0.7, rng.choice([1.3, 2.2]))
    rough = rng.choice([0, 0.04, 0.09])
    radii = 1 + np.sum([rng.gauss(0, rough) * np.cos(waves * _ANGLES + rng.uniform(0, 7)) for waves in (2, 3, 5)], 0)
    outline = _CIRCLE * radii[:, None] * (across, up)
    return outline - (outline[:, 0].min(), rng.gauss(0, 0.3) * (up - 0.6))


def _drift(width: float, rng: Random) -> np.ndarray:
    """Lies on the bumper, or hangs from above, and rises outwards."""
    top, foot = rng.uniform(0.55, 1.4), rng.uniform(0.8, 2.5)
    end = width + rng.uniform(0.3, 2)
    outline = np.array([(-rng.uniform(0, 0.7), foot), (0, 0), (rng.uniform(0.1, 0.4), -0.5), (min(width, 1.5), -top),
                        (end, -top * rng.uniform(0, 1.5)), (end + 0.5, foot)])  # fmt: skip
    return outline * (1, rng.choice([1, 1, -1]))


def _ball(width: float, rng: Random) -> np.ndarray:
    radius, neck = min(max(0.5, width / 2), 1.4) * rng.uniform(1, 1.15), rng.uniform(0.25, 0.7)
    head = np.roll(_CIRCLE, -7, axis=0)[3:-2]
    return np.vstack([head, [(neck, 1), (neck, 6), (-neck, 6), (-neck, 1)]]) * radius + (radius, rng.gauss(0, 0.1))


def _bar(width: float, rng: Random) -> np.ndarray:
    lean = rng.gauss(0, rng.choice([0, 0.6, 2]))
    return np.array([(lean, -6), (width + lean, -6), (width - lean, 6), (-lean, 6)])


def _card(width: float, rng: Random) -> np.ndarray:
    top, bottom = -rng.uniform(0.65, 1.6), rng.uniform(0.65, 1.6)
    return np.array([(0, top), (width, top), (width, bottom), (0, bottom)])


SHAPES: dict[str, Shape] = {"lump": _lump, "drift": _drift, "ball": _ball, "bar": _bar, "card": _card}


def mask(subject: Subject, shot: Shot, outline: np.ndarray, softness: float) -> np.ndarray:
    """How much of each pixel an outline in the subject's picture covers. `softness` is in character heights."""
    cover = np.zeros(shot.picture.shape, np.uint8)
    points = np.rint(16 * (shot.project(outline.astype(np.float32)) - 0.5)).clip(-(1 << 16), 1 << 16).astype(np.int32)
    cv2.fillPoly(cover, [points], 255, cv2.LINE_AA, 4)
    corner, _, _, below = shot.quad(subject.cells[0])
    return cv2.GaussianBlur(cover, (0, 0), max(0.3, softness * math.dist(corner, below))) / np.float32(255)


def paint(shot: Shot, cover: np.ndarray, grey: float, char_px: float, backdrop: Backdrop, rng: Random) -> Shot:
    """The shot with stuff of this grey where `cover` says: smooth, grainy or patterned, at times with a shadow."""
    height, width = cover.shape
    stuff, picture = np.full(cover.shape, grey, np.float32), shot.picture.astype(np.float32)
    for grain, strength in ((rng.uniform(0.1, 0.5), rng.choice([0, 6, 12, 25])), (1.5, rng.choice([0, 0, 8, 25]))):
        stuff += rng.random() * strength * camera.clouds(rng, max(1, grain * char_px), width, height)
    if rng.random() < 0.15:
        pattern = camera.crop_backdrop(backdrop, backdrop.plate_width * rng.uniform(0.5, 3), (width, height))
        stuff += rng.random() * (pattern - pattern.mean())
    if rng.random() < 0.15:
        shift = rng.randint(0, round(char_px / 5)), rng.randint(-1, 1)
        picture *= 1 - rng.uniform(0.1, 0.5) * np.roll(cover, shift, (0, 1))
    return Shot((picture + cover * (stuff - picture)).clip(0, 255).astype(np.uint8), shot.homography)


def ground_of(subject: Subject, shot: Shot) -> float:
    """The grey of the plate between its characters."""
    x, y, w, h = cv2.boundingRect(shot.quad(subject.block).clip(0))
    levels = np.sort(shot.picture[y : y + h, x : x + w], axis=None)
    return float(levels[len(levels) * (15 if subject.inverted else 87) // 100])


def narrowed(subject: Subject, shot: Shot, index: int, side: int, rng: Random) -> tuple[Subject, Shot]:
    """Wipes out a character, and leaves it the cell of a narrow one, on the side away from the plate's end."""
    cells, height = subject.cells.copy(), subject.char_height
    wiped = mask(subject, shot, corners(cells[index] + height * np.array([-0.07, -0.09, 0.07, 0.09])), 0)
    picture = shot.picture + wiped * (ground_of(subject, shot) - shot.picture)
    cells[index, 2 * side] = cells[index, 2 - 2 * side] + (2 * side - 1) * rng.uniform(0.12, 0.3) * height
    return replace(subject, cells=cells), Shot(picture.astype(np.uint8), shot.homography)


def cover_end(
    subject: Subject, shot: Shot, row: slice, side: int, count: int, shape: Shape, backdrop: Backdrop, rng: Random
) -> Shot:
    """Hides `count` characters at the left (0) or right (1) end of a row. With 0, the cover is beside the plate."""
    sign, height = 2 * side - 1, subject.char_height
    cells = subject.cells[row][::sign]  # towards that end
    spans = np.sort(sign * cells[:, [0, 2]], axis=1) / height
    if count:
        before, first = spans[-count - 1, 1], spans[-count]
        start = rng.uniform(before - 0.12, first[0] + 0.15 * (first[1] - first[0]))
        start = min(start, first[0] - 0.03) if shape in (_lump, _ball) else start  # a round one leaves corners
    else:
        start = spans[-1, 1] + rng.uniform(1.5, 2.4)
    beyond = rng.uniform(0.02, rng.choice([0.12, 0.25, 0.6, 1.5, 4]))  # the least leave the plate's rim in view
    outline = shape(max(0.25, spans[-1, 1] - start) + beyond, rng) + (start, 0)
    outline = outline * (sign * height, height) + (0, cells[-1, [1, 3]].mean())
    ground = ground_of(subject, shot)
    grey = rng.choice([ground + rng.gauss(0, 6), ground + rng.gauss(0, 20), rng.uniform(10, 110), rng.uniform(0, 255)])
    softness = rng.choice([0, rng.uniform(0, 0.08), rng.uniform(0, 0.2)])
    corner, _, _, below = shot.quad(subject.cells[0])
    return paint(shot, mask(subject, shot, outline, softness), grey, math.dist(corner, below), backdrop, rng)


def cut_end(subject: Subject, shot: Shot, side: int, count: int, rng: Random) -> Shot:
    """The picture's edge takes `count` characters from that end of the last row. With 0, it passes beside the plate."""
    sign = 2 * side - 1
    cells = subject.cells[subject.rows[-1]][::sign]
    if count:
        place = cells[-count, 2 - 2 * side] + sign * rng.uniform(-0.15, 0.15) * subject.char_height
    else:
        place = subject.block[2 * side] + sign * rng.uniform(1.4 - 0.4 * side, 2.2) * subject.char_height
    x = round(float(shot.project(np.array([[place, cells[-1, [1, 3]].mean()]]))[0, 0]))
    x = min(max(x, 8), shot.picture.shape[1] - 8)
    if side:
        return Shot(shot.picture[:, :x].copy(), shot.homography)
    return Shot(shot.picture[:, x:].copy(), np.array([[1, 0, -x], [0, 1, 0], [0, 0, 1]]) @ shot.homography)
