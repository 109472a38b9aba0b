"""The endless supply of training pictures: rendered and real plates, photographed with known geometry."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import cv2
import numpy as np

from platecam_models import formats
from platecam_train.synth import camera, texts, typefaces
from platecam_train.synth.camera import Backdrop, Shot
from platecam_train.synth.clip import draw_car, draw_lane
from platecam_train.synth.plates import render_lettering, render_plate, render_roundels
from platecam_train.synth.subject import UNKNOWN, Subject, bounds

_ROW_ASPECT = 5.5
_LEAST_PITCH_PX = 6.0  # from one character to the next; below it, nothing is left to learn from


@dataclass(frozen=True, slots=True)
class Take:
    """One photograph of a subject."""

    subject: Subject
    shot: Shot
    char_px: float
    visible: slice  # the characters that nothing hides

    @property
    def hidden(self) -> bool:
        return self.visible != slice(None)

    @property
    def rows(self) -> int:
        return len(self.subject.rows)

    @property
    def quad(self) -> np.ndarray:
        """The outline of the characters that can be seen."""
        return self.shot.quad(bounds(self.subject.cells[self.visible]))

    @property
    def row_quads(self) -> list[np.ndarray]:
        """Each row's own outline, the longest row first."""
        rows = sorted((self.subject.cells[self.visible][row] for row in self.subject.rows), key=len, reverse=True)
        return [self.shot.quad(bounds(row)) for row in rows]


@dataclass(slots=True)
class Studio:
    fonts: Sequence[Path]
    backdrops: list[Backdrop]
    real: Sequence[Subject] = ()
    lures: Sequence[Backdrop] = ()  # things that the detector takes for plates
    real_share: float = 0.45
    _faces: list[list[typefaces.Typeface]] = field(init=False)
    _real_two_rows: list[Subject] = field(init=False)

    def __post_init__(self) -> None:
        rng = Random(0)
        self.real = [_well_exposed(subject) for subject in self.real]
        strokes = [typefaces.stroke_typeface(rng) for _ in range(150)]
        self._faces = [strokes]
        if self.fonts:
            self._faces.append([face for path in self.fonts for face in typefaces.font_typefaces(path)])
        if glyphs := [glyph for subject in self.real for glyph in _cut_glyphs(subject)]:
            self._faces.append([typefaces.real_typeface(glyphs, strokes[0])])
        if not self.backdrops:
            self.backdrops = [
                Backdrop(draw_lane(), (176, 144), 90),
                Backdrop(draw_car("A", rng)[:440], (380, 300), 200),
            ]
        self._real_two_rows = [subject for subject in self.real if subject.top_row]

    def face(self, rng: Random) -> typefaces.Typeface:
        return rng.choice(rng.choice(self._faces))

    def subject(self, rng: Random) -> Subject:
        if self.real and rng.random() < self.real_share:
            subject = rng.choice(self._real_two_rows if self._real_two_rows and rng.random() < 0.12 else self.real)
            if subject.exact and rng.random() < 0.6:
                subject = _permute(subject, rng)
            if rng.random() < 0.04:
                subject = replace(subject, picture=255 - subject.picture, inverted=not subject.inverted)
            return subject
        country = rng.choice(formats.countries()) if rng.random() < 0.6 else None
        two_rows = rng.random() < 0.15
        tall = not two_rows and rng.random() < (0.8 if country == "BR" else 0.05)
        text = texts.add_marks(rng, texts.plate_text(rng, country))
        return render_plate(text, self.face(rng), rng, two_rows=two_rows, inverted=rng.random() < 0.08, tall=tall)

    def take(
        self,
        subject: Subject,
        rng: Random,
        room: tuple[float, float],
        *,
        size_px: float = 0,
        hidden: bool = False,
        severity: float = 1.0,
        turn: float = 1.0,
    ) -> Take:
        """A spoilt photograph, `room` times the plate's size wide and high. Size is as the detector measures it."""
        left, top, right, bottom = subject.block.tolist()
        char_height = float(subject.cells[0, 3] - subject.cells[0, 1])
        view = camera.random_view(rng, turn)
        view[:2, :2] /= math.sqrt(abs(view[0, 0] * view[1, 1] - view[0, 1] * view[1, 0]))
        own_size = math.sqrt((right - left) * char_height * _ROW_ASPECT)
        pitch = (right - left) * view[0, 0] / max(subject.top_row, len(subject.text) - subject.top_row)
        size_px = size_px or max(random_size(rng), min(130, own_size * _LEAST_PITCH_PX / pitch))
        scale = size_px / own_size
        text_px = scale * (right - left)
        rise = abs(view[1, 0]) * text_px + scale * (bottom - top - char_height)
        size = round(room[0] * max(size_px, text_px)), round(room[1] * size_px + rise)
        shot = camera.shoot(subject, view, text_px, size, rng.choice(self.backdrops), rng)
        visible = self._hide(subject, shot, rng) if hidden else slice(None)
        char_px = scale * char_height
        severity *= min(1.0, char_height / 26) if subject.exact else 0.5  # a real picture has faults of its own
        picture = camera.degrade(shot.picture, min(char_px, 1.7 * scale * pitch), rng, severity)
        return Take(subject, Shot(picture, shot.homography), char_px, visible)

    def decoy(self, rng: Random, room: tuple[float, float], lettering: bool = True) -> tuple[np.ndarray, float]:
        """A picture with no plate in its middle, but often something like one, and the size a plate would have."""
        size_px = random_size(rng)
        size = round(room[0] * size_px), round(room[1] * size_px)
        kind = rng.random()
        if self.lures and kind < 0.55:
            backdrop = rng.choice(self.lures)
        else:
            backdrop = rng.choice(self.backdrops)
            height, width = backdrop.picture.shape
            backdrop = Backdrop(backdrop.picture, (rng.uniform(0, width), rng.uniform(0, height)), rng.uniform(60, 200))
        picture = camera.crop_backdrop(backdrop, size_px, size)
        if lettering and kind > 0.75:
            self._write_on(picture, size_px, rng)
        if rng.random() < 0.1:
            picture = 255 - picture
        return camera.degrade(picture, size_px / _ROW_ASPECT, rng, rng.random()), size_px

    def _write_on(self, picture: np.ndarray, size_px: float, rng: Random) -> None:
        if rng.random() < 0.12:
            signs = render_roundels(self.face(rng), rng)
            scale = size_px / (signs.shape[1] * rng.uniform(0.7, 1))
            x, y = (np.array(picture.shape[::-1]) - scale * np.array(signs.shape[::-1])) / 2
            matrix, size = np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]]), picture.shape[::-1]
            cover = camera.warp(np.uint8(255) * (signs > 0), matrix, scale, size, np.zeros_like(picture)) > 127
            picture[cover] = camera.warp(signs, matrix, scale, size)[cover]
            return
        ink = render_lettering(texts.lettering_text(rng), self.face(rng), rng)
        scale = size_px / math.sqrt(ink.size * _ROW_ASPECT)
        height, width = picture.shape
        matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 4), scale), (0, 0, 1)])
        matrix[:2, 2] = (width / 2, height / 2) - matrix[:2, :2] @ (ink.shape[1] / 2, ink.shape[0] / 2)
        cover = camera.warp(np.pad(ink, 2), matrix, scale, (width, height), np.zeros_like(picture)) / np.float32(255)
        ground = picture * (flat := rng.random()) + rng.uniform(20, 240) * (1 - flat)
        tone = rng.uniform(0, 40) if ground.mean() > 110 else rng.uniform(170, 255)
        picture[:] = ground * (1 - cover) + tone * cover

    def _hide(self, subject: Subject, shot: Shot, rng: Random) -> slice:
        """Hides one to three characters at an end of the last row, or one or two within it."""
        first, count = subject.top_row, len(subject.text)
        length = min(rng.choice([1, 1, 2, 3]), max(1, (count - first) // 2))
        start = rng.choice([first, count - length, rng.randint(first, count - length)])
        box = bounds(subject.cells[start : start + length])
        height = box[3] - box[1]
        at_left, at_right = start == first, start + length == count
        box[0] -= height * (rng.uniform(0.2, 4) if at_left else rng.uniform(-0.1, 0.12))
        box[2] += height * (rng.uniform(0.2, 4) if at_right else rng.uniform(-0.1, 0.12))
        camera.hide(shot.picture, shot.quad(box), rng.choice(self.backdrops), rng)
        if first or at_left == at_right:
            return slice(0, count)
        return slice(length, count) if at_left else slice(0, start)


def random_size(rng: Random) -> float:
    """In pixels. Mostly small plates: they are the hard ones, and cheap to make."""
    return 45 * (2.9 ** (rng.random() ** 1.3))


def _well_exposed(subject: Subject) -> Subject:
    """Stretches a dull plate's contrast, which the camera is going to lower again."""
    left, top, right, bottom = np.rint(subject.block).astype(int).clip(0)
    dark, light = np.percentile(subject.picture[top : bottom + 1, left : right + 1], [5, 92])
    gain = np.clip(130 / max(light - dark, 1), 1, 4)
    middle = np.clip((dark + light) / 2, 80, 160)
    levels = np.clip((np.arange(256) - (dark + light) / 2) * gain + middle, 0, 255).astype(np.uint8)
    return replace(subject, picture=levels[subject.picture]) if gain > 1 else subject


def _permute(subject: Subject, rng: Random) -> Subject:
    """Refills the character cells with the plate's own characters in another order, so that no text is memorised."""
    picture, text = subject.picture.copy(), list(subject.text)
    boxes = np.rint(subject.cells + (-0.7, -1.5, 0.7, 1.5)).astype(int).clip(0).tolist()
    patches = [subject.picture[top:bottom, left:right] for left, top, right, bottom in boxes]
    for i, (left, top, right, bottom) in enumerate(boxes):
        j = rng.randrange(len(text))
        height, width = patches[i].shape
        if patches[j].size and height and 0.75 * width <= patches[j].shape[1] <= 1.3 * width:
            gain = (int(patches[i].max()) + 1) / (int(patches[j].max()) + 1)
            picture[top:bottom, left:right] = cv2.convertScaleAbs(cv2.resize(patches[j], (width, height)), alpha=gain)
            text[i] = subject.text[j]
    return replace(subject, picture=picture, text="".join(text), marks=np.full(len(text), UNKNOWN))


def _cut_glyphs(subject: Subject) -> Iterator[tuple[str, np.ndarray]]:
    """Ink coverage of each character of a large, clean plate."""
    if not subject.exact or subject.cells[0, 3] - subject.cells[0, 1] < 19:
        return
    picture = subject.picture if subject.inverted else 255 - subject.picture
    for character, (left, top, right, bottom) in zip(subject.text, np.rint(subject.cells).astype(int), strict=True):
        patch = picture[max(0, top) : bottom, max(0, left - 1) : right + 1].astype(np.float32)
        ground, ink = np.percentile(patch, [18, 88]) if patch.size else (0, 0)
        if ink - ground > 70:
            size = round(patch.shape[1] * typefaces.GLYPH_HEIGHT / len(patch)), typefaces.GLYPH_HEIGHT
            cover = (cv2.resize(patch, size, interpolation=cv2.INTER_CUBIC) - ground) / (ink - ground)
            yield character, np.clip(cover * 330 - 45, 0, 255).astype(np.uint8)
