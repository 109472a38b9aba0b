"""What years on the road, and the car itself, do to a plate while a person can still read it."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np

from platecam_train.synth.camera import clouds
from platecam_train.synth.subject import Subject

WORN_SHARE = 0.3  # of the plates that the reader learns from. Higher: more practice on them, less on the rest
# In character heights. More: worse plates are read, and more of a character is guessed.
_MOST_OVERHANG, _LARGEST_SPOT = 0.24, 0.17


def wear(subject: Subject, rng: Random) -> Subject:
    """The subject with one kind of damage. The characters keep their places."""
    picture = subject.picture.astype(np.float32)
    rng.choices([_overhang, _spots, _scratches, _fade, _hard_shadow], [3, 3, 2, 2, 2])[0](picture, subject, rng)
    return replace(subject, picture=picture.clip(0, 255).astype(np.uint8))


def _overhang(picture: np.ndarray, subject: Subject, rng: Random) -> None:
    """A bumper or a holder in front of the characters' tops, or less often their feet."""
    left, top, right, bottom = subject.block.tolist()
    (height, width), unit, above = picture.shape, subject.char_height, rng.random() < 0.8
    depths = [unit * rng.uniform(-0.1, _MOST_OVERHANG) * (1 if above else 0.6) for _ in range(2)]
    depth = depths[0] + (depths[1] - depths[0]) * (np.arange(width) - left) / (right - left)
    rows = np.arange(height)[:, None]
    inside = (top + depth - rows if above else rows - bottom + depth).astype(np.float32)
    streaks = cv2.resize(clouds(rng, unit * rng.uniform(0.1, 0.6), width // 6 + 1, height), (width, height))
    body = rng.choice([rng.uniform(0, 60), rng.uniform(0, 255)]) + rng.uniform(0, 60) * streaks
    picture += (body - picture) * inside.clip(0, 1)


def _spots(picture: np.ndarray, subject: Subject, rng: Random) -> None:
    """Screws, caps and splashes, on or between the characters."""
    tone, many = _tone(picture, subject, rng), rng.random() < 0.3
    cover = np.zeros(picture.shape, np.uint8)
    for _ in range(rng.randint(5, 20) if many else rng.randint(1, 2)):
        radius = subject.char_height * rng.uniform(0.04, 0.09 if many else _LARGEST_SPOT)
        axes = round(radius), round(radius * rng.uniform(0.7, 1.2))
        cv2.ellipse(cover, _place(subject, rng), axes, rng.uniform(0, 180), 0, 360, 255, -1, cv2.LINE_AA)
    picture += (tone - picture) * cover * np.float32(rng.uniform(0.6, 1) / 255)


def _scratches(picture: np.ndarray, subject: Subject, rng: Random) -> None:
    """Cracks, wire and runs of dirt, thinner than the characters' strokes."""
    tone, unit, cover = _tone(picture, subject, rng), subject.char_height, np.zeros(picture.shape, np.uint8)
    for _ in range(rng.randint(1, 4)):
        x, y = _place(subject, rng)
        dx, dy = round(rng.gauss(0, 0.5) * unit), round(rng.gauss(0, 0.4) * unit)
        thickness = max(1, round(unit * rng.uniform(0.02, 0.08)))
        cv2.line(cover, (x - dx, y - dy), (x + dx, y + dy), 255, thickness, cv2.LINE_AA)
    picture += (tone - picture) * cover * np.float32(rng.uniform(0.4, 1) / 255)


def _fade(picture: np.ndarray, subject: Subject, rng: Random) -> None:
    """Paint that is worn off in patches, or of a colour that is pale in grey. Emblems and rim stay strong."""
    unit, (height, width) = subject.char_height, picture.shape
    reach = np.ones((int(unit * 0.4) | 1,) * 2, np.uint8)
    ground = cv2.morphologyEx(picture, cv2.MORPH_OPEN if subject.inverted else cv2.MORPH_CLOSE, reach)
    lost = rng.uniform(0.2, 0.7) + rng.uniform(0, 0.3) * clouds(rng, unit * rng.uniform(0.15, 2), width, height)
    for left, top, right, bottom in np.rint(subject.cells + (-1, -1, 1, 1)).astype(int).clip(0).tolist():
        cell = slice(top, bottom), slice(left, right)
        picture[cell] += (ground[cell] - picture[cell]) * lost[cell].clip(0, 0.8)


def _hard_shadow(picture: np.ndarray, subject: Subject, rng: Random) -> None:
    """Sunlight on one part of the plate, with the edge at any angle."""
    (height, width), (x, y) = picture.shape, _place(subject, rng)
    angle = rng.choice(
        [rng.uniform(0, 2 * np.pi), rng.gauss(0, 0.3), rng.gauss(np.pi, 0.3), rng.gauss(-np.pi / 2, 0.1)]
    )
    beyond = (np.arange(width) - x) * np.cos(angle) + (np.arange(height)[:, None] - y) * np.sin(angle)
    shade = (beyond / (subject.char_height * rng.uniform(0.03, 0.3))).clip(0, 1)
    picture *= 1 - rng.uniform(0.5, 0.85) * shade.astype(np.float32)


def _place(subject: Subject, rng: Random) -> tuple[int, int]:
    left, top, right, bottom = subject.block.tolist()
    beside = 0.3 * subject.char_height
    return round(rng.uniform(left - beside, right + beside)), round(rng.uniform(top, bottom))


def _tone(picture: np.ndarray, subject: Subject, rng: Random) -> float:
    """As dark as the plate's darkest, as light as its lightest, or between."""
    left, top, right, bottom = np.rint(subject.block).astype(int).clip(0).tolist()
    dark, light, _, _ = cv2.minMaxLoc(picture[top : bottom + 1, left : right + 1])
    return dark + (light - dark) * rng.choice([0.1, 0.1, 0.85, rng.random()])
