"""Draws a flat plate: characters, separators, bands, bolts, small print and the holder."""

import unicodedata
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from platecam_models import formats
from platecam_train.synth.subject import Subject
from platecam_train.synth.typefaces import GLYPH_HEIGHT, Typeface

_CARON = "\u030c"
_ROW_WIDTH = 196  # what a 520 mm plate has room for


@dataclass(frozen=True, slots=True)
class _Row:
    ink: np.ndarray  # GLYPH_HEIGHT high, below _HEADROOM
    spans: list[tuple[int, int]]
    gaps: list[int]
    marks: list[int]


_HEADROOM = 7  # for carons


def render_plate(
    text: str, face: Typeface, rng: Random, *, two_rows: bool = False, inverted: bool = False, tall: bool = False
) -> Subject:
    """`tall` is the American shape, with print above and below the characters."""
    rows = _set_rows(_split(text, rng) if two_rows else [text], face, rng, tall)
    text_width = max(row.ink.shape[1] for row in rows)
    band = rng.randint(14, 21) if rng.random() < (0.15 if tall else 0.75) else 0
    right_band = band if rng.random() < 0.35 else 0
    slack = 0 if two_rows or tall or rng.random() < 0.4 else max(0, _ROW_WIDTH - 10 - right_band - text_width) // 2
    side = rng.randint(2, 8) + slack
    above, below = (rng.randint(12, 24), rng.randint(6, 18)) if tall else (rng.randint(7, 9), rng.randint(5, 9))
    leading = rng.randint(5, 13)
    band_beside_top_row = two_rows and rows[0].ink.shape[1] + band < text_width and rng.random() < 0.7
    left = 0 if band_beside_top_row else band
    width = left + 2 * side + text_width + right_band
    height = above + len(rows) * (GLYPH_HEIGHT + leading) - leading + below

    ink = np.zeros((height, width), np.uint8)
    cells: list[tuple[int, int, int, int]] = []
    top = above
    for row in rows:
        spare = text_width - row.ink.shape[1]
        inset = spare // 2 if rng.random() < 0.7 else rng.choice([0, spare])
        x = left + side + (min(spare, max(band, inset + band // 2)) if band_beside_top_row else inset)
        if not cells and spare > 44 and rng.random() < 0.4:  # emblems beside a short upper row
            ends = [width - right_band - side - 20] * (inset < spare - 22) + [left + side] * (inset > 22 + band - left)
            for end in ends:
                _draw_separator(ink[top:, end:], "*", rng)
        _stamp(ink, row.ink, x, top - _HEADROOM)
        cells += [(x + start, top, x + stop, top + GLYPH_HEIGHT) for start, stop in row.spans]
        top += GLYPH_HEIGHT + leading
    _draw_furniture(ink, rng, band, right_band, height // 2 if band_beside_top_row else height)
    if tall:
        _small_print(ink, rng, above - 3, (above - 5) / 24, 255)
        if below > 11:
            _small_print(ink, rng, height - 3, (below - 6) / 24, 200)

    ground, dark = rng.uniform(140, 255), rng.uniform(0, 70)
    if inverted:
        ground, dark = dark, ground
    picture = cv2.convertScaleAbs(ink, alpha=(dark - ground) / 255, beta=ground)
    rim, foot = (rng.randint(1, 5), rng.randint(2, 12)) if rng.random() < 0.75 else (0, 0)
    holder = rng.choice([rng.randint(0, 60), rng.randint(0, 255)])
    picture = cv2.copyMakeBorder(picture, rim, foot, rim, rim, cv2.BORDER_CONSTANT, value=holder)
    if foot > 7:
        _small_print(picture, rng, len(picture) - 2, (foot - 3) / 24, 220 if holder < 128 else 20)
    gaps, marks = np.array([g for row in rows for g in row.gaps]), np.array([m for row in rows for m in row.marks])
    top_row = len(rows[0].spans) if two_rows else 0
    if top_row:
        gaps[top_row] = 1
    return Subject(
        picture, formats.fold(text), np.array(cells, np.float32) + rim, gaps, marks, top_row, inverted, False
    )


def render_lettering(text: str, face: Typeface, rng: Random) -> np.ndarray:
    """Ink coverage of characters that stand on no plate."""
    return _set_row(text, face, rng, rng.uniform(0.8, 2.0), rng.randint(2, 12)).ink[_HEADROOM:]


def render_roundels(face: Typeface, rng: Random) -> np.ndarray:
    """A lorry's speed stickers side by side, with 0 around them."""
    discs = []
    for speed in sorted(rng.sample(range(4, 11), rng.randint(2, 3))):
        disc, side = np.zeros((60, 60), np.uint8), rng.randint(0, 3)
        cv2.circle(disc, (30, 30), 29, rng.choice([60, 235]), -1)
        cv2.circle(disc, (30, 30), 26, 235, -1)
        ink = cv2.resize(render_lettering(f"{speed}0", face, rng), (42, 32))
        disc[14:46, 9:51] = 235 - ink * 0.85
        discs.append(np.pad(disc, ((0, 0), (side, side))))
    return np.hstack(discs)


def _split(text: str, rng: Random) -> list[str]:
    breaks = [i for i, c in enumerate(text) if c in formats.SEPARATORS and i <= 5 and len(text) - i <= 8]
    at = rng.choice(breaks) if breaks else len(text) // 2
    top = text[: at + 1] if text[at] in "*-" and rng.random() < 0.7 else text[:at]
    return [top.strip(), text[at:].lstrip(formats.SEPARATORS)]


def _set_rows(texts: list[str], face: Typeface, rng: Random, tall: bool) -> list[_Row]:
    natural = face["H"][0].shape[1]
    wanted = rng.uniform(12, 20) if tall else rng.uniform(13.5, 22)
    spacing = rng.uniform(1.5, 6.5)
    longest = max(len(text) for text in texts)
    squeeze = min(1.0, (_ROW_WIDTH + 10) / (longest * (wanted + spacing)))
    return [_set_row(text, face, rng, wanted * squeeze / natural, max(1, round(spacing * squeeze))) for text in texts]


def _set_row(text: str, face: Typeface, rng: Random, stretch: float, spacing: int) -> _Row:
    ink = np.zeros((_HEADROOM + GLYPH_HEIGHT, 90 * len(text)), np.uint8)
    pitch = round(face["H"][0].shape[1] * stretch) if rng.random() < 0.5 else 0  # monospaced, or not
    spans: list[tuple[int, int]] = []
    gaps, marks = [], []
    x, gap = 0, 0
    for character in text:
        if character in formats.SEPARATORS:
            x += _draw_separator(ink[_HEADROOM:, x:], character, rng) + spacing
            gap = 1
            continue
        base, *mark = list(unicodedata.normalize("NFD", character))
        glyph = rng.choice(face[base])
        width = min(60, max(3, round(glyph.shape[1] * stretch)))
        inset = max(0, pitch - width) // 2
        x += inset if spans else 0
        cell = ink[:, x : x + width]
        lowered = 6 if mark and rng.random() < (0.3 if mark[0] == _CARON else 0.8) else 0
        cell[_HEADROOM + lowered :] = cv2.resize(glyph, (width, GLYPH_HEIGHT - lowered))
        if mark:
            _draw_mark(cell[lowered:], mark[0] == _CARON)
        spans.append((x, x + width))
        gaps.append(gap)
        marks.append(len(mark))
        x, gap = x + width + inset + spacing, 0
    return _Row(ink[:, : max(spans[-1][1], x - spacing if gap else 0)], spans, gaps, marks)


def _draw_mark(cell: np.ndarray, caron: bool) -> None:
    width = cell.shape[1]
    if caron:
        points = np.array([(width // 4, 1), (width // 2, 4), (3 * width // 4, 1)], np.int32)
        cv2.polylines(cell, [points], False, 255, 2)
    else:
        cell[1:5, 1:5] = cell[1:5, -5:-1] = 255


def _draw_separator(ink: np.ndarray, kind: str, rng: Random) -> int:
    """Draws at the left edge of `ink`, and returns the width taken."""
    middle = GLYPH_HEIGHT // 2
    if kind == "-":
        width = rng.randint(4, 10)
        ink[middle - 2 : middle + rng.randint(1, 3), :width] = 255
        return width
    width = rng.randint(7, 20) if kind == " " else rng.randint(11, 20)
    style = rng.random() * (6 if kind == " " else 1)
    tone = rng.randint(50, 230)
    if style < 0.35:  # seals, one above the other
        for y, radius in ((7, width // 2 - 2), (23, width // 2))[rng.random() < 0.3 :]:
            cv2.circle(ink, (width // 2, y), radius, tone, rng.choice([-1, 1, 2]))
            cv2.circle(ink, (width // 2, y), radius // 2, rng.randint(0, 255), -1)
    elif style < 1:  # a coat of arms, chequered or blotchy
        top, bottom = rng.randint(2, 10), rng.randint(23, 30)
        squares = np.indices((6, 5)).sum(axis=0) % 2 * tone
        blotches = np.frombuffer(rng.randbytes(30), np.uint8).reshape(6, 5) // 2 + tone // 2
        field = cv2.resize(np.uint8(squares if style < 0.65 else blotches), (width, bottom - top), interpolation=0)
        outline = np.array([(0, 0), (width - 1, 0), (width - 1, len(field) - 6), (width // 2, len(field) - 1),
                            (0, len(field) - 6)], np.int32)  # fmt: skip
        ink[top:bottom, :width] = field & cv2.fillConvexPoly(np.zeros_like(field), outline, 255)
        cv2.polylines(ink[top:], [outline], True, rng.randint(60, 255))
    elif style < 2:  # a sticker
        ink[middle - rng.randint(3, 8) : middle + rng.randint(3, 8), 1 : width - 1] = tone // 2
    return width


def _draw_furniture(ink: np.ndarray, rng: Random, band: int, right_band: int, band_height: int) -> None:
    height, width = ink.shape
    tone = rng.randint(70, 240)
    for x, size, label in ((0, band, rng.choice(["D", "F", "PL", "HR", "NL", "I", "A"])),
                           (width - right_band, right_band, str(rng.randint(10, 99)))):  # fmt: skip
        if size:
            pale = x > 0 and rng.random() < 0.3  # a sticker, or blue under infrared light
            ink[:band_height, x : x + size] = tone // 4 if pale else tone
            cv2.circle(ink, (x + size // 2, band_height // 3), size // 3, rng.randint(20, tone), rng.choice([1, 1, -1]))
            cv2.putText(ink, label, (x + size // 2 - 4 * len(label), band_height - 6), 0, 0.42, 255 * pale, 1 + pale)
    if right_band > 4 and rng.random() < 0.7:  # a region's emblem, blotchy or striped
        emblem = np.frombuffer(rng.randbytes(16), np.uint8).reshape(4, 4)[:, : rng.choice([1, 4])] // rng.randint(1, 2)
        ink[4 : height // 2, width - right_band + 2 : width - 2] = cv2.resize(emblem, (right_band - 4, height // 2 - 4))
    if rng.random() < 0.7:
        inset = rng.randint(0, 2)
        cv2.rectangle(ink, (inset, inset), (width - 1 - inset, height - 1 - inset), rng.randint(120, 255))
    if rng.random() < 0.45:
        x, y = rng.randint(3, width // 3), rng.choice([4, height // 2, rng.randint(3, height - 3)])
        radius, tone = rng.randint(1, 4), rng.choice([0, 120, 200, 255])
        for at in (x + band // 2, width - x):
            cv2.circle(ink, (at, y), radius, tone, -1)


def _small_print(picture: np.ndarray, rng: Random, baseline: int, scale: float, tone: int) -> None:
    words = "".join(rng.choices("ABCDEHILMNORSTU aeno", k=rng.randint(5, 18)))
    (width, _), _ = cv2.getTextSize(words, 0, scale, 1)
    cv2.putText(picture, words, ((picture.shape[1] - width) // 2, baseline), 0, scale, tone, 1)


def _stamp(ink: np.ndarray, row: np.ndarray, x: int, y: int) -> None:
    target = ink[y : y + row.shape[0], x : x + row.shape[1]]
    np.maximum(target, row, out=target)
