"""Our own plate typeface, drawn from strokes, with the variants of shape that national plate fonts have."""

from random import Random

import cv2
import numpy as np

# Strokes on a grid 10 wide and 20 high. "|" lifts the pen, and "~" rounds the corner at that point.
_SHAPES = {
    "0": ["5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0"] * 5
    + ["5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0|7,6 3,14", "6,0 ~0,0 ~0,20 ~10,20 10,6"],
    "1": [
        "1,5 6,0 6,20",
        "1,5 6,0 6,20",
        "2,3 5,0 5,20",
        "3,2.5 5,0 5,20",
        "5,0 5,20",
        "1,5 5,0 5,20|1,20 9,20",
        "2,0 5,0 5,20",
    ],
    "2": ["0,4 ~0,0 ~10,0 ~10,8 0,20 10,20", "0,4 ~0,0 ~10,0 ~10,9 ~0,13 0,20 10,20"],
    "3": ["0,3 ~1,0 ~10,0 ~10,9.5 4,9.5 ~10,9.5 ~10,20 ~1,20 0,17", "0,0 10,0 4,8 ~10,8 ~10,20 ~1,20 0,17"],
    "4": ["8,20 8,0 0,15 10,15", "6,0 0,15 10,15|8,9 8,20", "5,0 0,16 10,16|7.5,11 7.5,20"],
    "5": ["9,0 1,0 1,8 ~10,7 ~10,20 ~1,20 0,17", "10,0 1,0 0,9 ~3,7 ~10,7 ~10,20 0,20"],
    "6": [
        "9,2 ~8,0 ~0,0 ~0,20 ~10,20 ~10,8 0,9",
        "7,0 ~0,11 ~0,20 ~10,20 ~10,8 2,9",
        "8,0 ~0,2 ~0,20 ~10,20 ~10,8 0,8",
    ],
    "7": ["0,0 10,0 3,20", "0,3 0,0 10,0 3,20", "0,0 10,0 ~4,11 4,20"],
    "8": ["5,9.5 ~0.5,9.5 ~0.5,0 ~9.5,0 ~9.5,9.5 5,9.5 ~0,9.5 ~0,20 ~10,20 ~10,9.5 5,9.5"],
    "9": [
        "1,18 ~2,20 ~10,20 ~10,0 ~0,0 ~0,12 10,11",
        "3,20 ~10,9 ~10,0 ~0,0 ~0,12 8,11",
        "2,20 ~10,18 ~10,0 ~0,0 ~0,12 10,12",
    ],
    "A": ["0,20 5,0 10,20|1.5,15 8.5,15"] * 3 + ["0,20 ~0,0 ~10,0 10,20|0,13 10,13"],
    "B": ["0,9.5 ~9.5,9.5 ~9.5,0 0,0 0,20 ~10,20 ~10,9.5 0,9.5"],
    "C": ["10,4 ~10,0 ~0,0 ~0,20 ~10,20 10,16", "9,0 ~0,0 ~0,20 9,20"],
    "D": ["0,0 ~10,0 ~10,20 0,20 0,0"] * 3 + ["0,0 ~10,0 ~10,20 0,20|2,0 2,20"],
    "E": ["10,0 0,0 0,20 10,20|0,10 8,10"],
    "F": ["10,0 0,0 0,20|0,10 8,10"],
    "G": [
        "10,4 ~10,0 ~0,0 ~0,20 ~10,20 10,10 5.5,10",
        "9,0 ~0,0 ~0,20 10,20 10,10 6,10",
        "10,5 ~10,0 ~0,0 ~0,20 ~10,20 10,10.5 6.5,10.5",
    ],
    "H": ["0,0 0,20|10,0 10,20|0,10 10,10"],
    "I": ["5,0 5,20", "5,0 5,20", "5,0 5,20|2,0 8,0|2,20 8,20"],
    "J": ["9,0 ~9,20 ~0,20 0,15", "8,0 ~8,20 1,20", "3,0 9,0 ~9,20 ~1,20 0,17"],
    "K": ["0,0 0,20|10,0 0,13|3.5,8.5 10,20", "0,0 0,20|10,0 2,10 10,20|0,10 2,10"],
    "L": ["0,0 0,20 10,20"],
    "M": ["-0.5,20 -0.5,0 5,13 10.5,0 10.5,20", "0,20 0,0 5,9 10,0 10,20", "-1,20 -1,0 5,18 11,0 11,20"],
    "N": ["0,20 0,0 10,20 10,0"],
    "O": ["5,0 ~10.5,0 ~10.5,20 ~-0.5,20 ~-0.5,0 5,0"],
    "P": ["0,20 0,0 ~10,0 ~10,11 0,11"],
    "Q": [
        "5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0|5.5,14 11,20",
        "5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0|7,17 11.5,21",
        "5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0|6,20 12,20",
        "5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0|5.5,15.5 9,21",
        "5,0 ~10,0 ~10,20 ~0,20 ~0,0 5,0|6.5,16 10.5,20",
    ],
    "R": ["0,20 0,0 ~10,0 ~10,10.5 0,10.5|5,10.5 10,20"],
    "S": ["10,3 ~9,0 ~0,0 ~0,9 ~10,11 ~10,20 ~1,20 0,17"],
    "T": ["0,0 10,0|5,0 5,20"],
    "U": ["0,0 ~0,20 ~10,20 10,0"],
    "V": ["0,0 5,20 10,0"],
    "W": [
        "-1,0 2,20 5,4 8,20 11,0",
        "0,0 1,20 5,9 9,20 10,0",
        "-2,0 1.5,20 5,0 8.5,20 12,0",
        "0,0 2.5,20 5,2 7.5,20 10,0",
    ],
    "X": ["0,0 10,20|10,0 0,20"],
    "Y": ["0,0 5,11 10,0|5,11 5,20"],
    "Z": ["0,0 10,0 0,20 10,20"],
}
CHARACTERS = "".join(_SHAPES)
_UNIT_PX = 6
_ORIGIN_PX = 30


def draw_typeface(rng: Random) -> dict[str, np.ndarray]:
    """A random member of the family: per character, ink coverage at the height of a capital."""
    thickness = round(rng.uniform(2.0, 3.8) * _UNIT_PX)
    radius, stretch = rng.uniform(2.5, 7.5), rng.uniform(0.85, 1.2)
    clip = round(thickness * rng.uniform(0.36, 0.5))  # cutting into the round caps squares them off
    glyphs = {}
    for character, variants in _SHAPES.items():
        canvas = np.zeros((20 * _UNIT_PX + 2 * _ORIGIN_PX, 14 * _UNIT_PX + 2 * _ORIGIN_PX), np.uint8)
        for stroke in rng.choice(variants).split("|"):
            points = _trace(stroke, radius) * (stretch * _UNIT_PX, _UNIT_PX) + _ORIGIN_PX
            cv2.polylines(canvas, [np.rint(points).astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
        glyphs[character] = canvas[_ORIGIN_PX - clip : _ORIGIN_PX + 20 * _UNIT_PX + clip + 1]
    return glyphs


def _trace(stroke: str, radius: float) -> np.ndarray:
    words = stroke.split()
    corners = np.array([word.lstrip("~").split(",") for word in words], float)
    rounded = [word[0] == "~" for word in words]
    t = np.linspace(0, 1, 8)[:, None]
    points = []
    for i, corner in enumerate(corners):
        if not rounded[i]:
            points.append(corner[None])
            continue
        ends = []
        for j in (i - 1, i + 1):
            side = corners[j] - corner
            ends.append(corner + side * min(radius / np.hypot(*side), 0.5 if rounded[j] else 1))
        points.append((1 - t) ** 2 * ends[0] + 2 * t * (1 - t) * corner + t**2 * ends[1])
    return np.vstack(points)
