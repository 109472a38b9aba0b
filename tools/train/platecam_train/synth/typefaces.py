"""Sources of glyph shapes: our stroke family, and font files."""

from pathlib import Path
from random import Random

import cv2
import numpy as np

from platecam_train.synth import strokes

GLYPH_HEIGHT = 32
Typeface = dict[str, list[np.ndarray]]  # per character, ink coverage GLYPH_HEIGHT high, cropped to the ink


def stroke_typeface(rng: Random) -> Typeface:
    return {character: [_fit(ink)] for character, ink in strokes.draw_typeface(rng).items()}


def font_typefaces(path: Path) -> list[Typeface]:
    """The font as it is, and a little thinner and bolder."""
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.truetype(str(path), 160)
    _, top, _, bottom = font.getbbox("H")
    faces = []
    for bolder in (-2, 0, 2):
        face = {}
        for character in strokes.CHARACTERS:
            canvas = Image.new("L", (320, 260))
            ImageDraw.Draw(canvas).text((40, 20), character, 255, font, stroke_width=max(bolder, 0))
            ink = cv2.erode(np.asarray(canvas), np.ones((3, 3), np.uint8), iterations=max(-bolder, 0))
            _, own_top, _, own_bottom = font.getbbox(character)
            rows = slice(int(20 + min(top, own_top) - bolder), int(20 + max(bottom, own_bottom) + bolder))
            face[character] = [_fit(ink[rows])]
        faces.append(face)
    return faces


def _fit(ink: np.ndarray) -> np.ndarray:
    left, _, width, _ = cv2.boundingRect(ink)
    size = (max(2, round(width * GLYPH_HEIGHT / len(ink))), GLYPH_HEIGHT)
    return cv2.resize(ink[:, left : left + width], size, interpolation=cv2.INTER_AREA)
