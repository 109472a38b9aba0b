"""Folders of pictures with a labels.csv, for training."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from platecam.camera.stills import is_picture
from platecam.core.errors import PlatecamError
from platecam.core.results import Box
from platecam.sources.still import load_luma
from platecam_train.labels import read_labels
from platecam_train.synth.camera import Backdrop


@dataclass(frozen=True, slots=True)
class Label:
    text: str  # in the readers' alphabet; empty where the plate is illegible
    box: Box | None
    rows: int  # 0 where the label does not say
    held_out: bool  # kept from every trainer, for calibration and measuring


@dataclass(frozen=True, slots=True)
class Picture:
    path: Path
    labels: tuple[Label, ...]  # none: no plate in the picture

    def load(self) -> np.ndarray:
        return np.array(load_luma(self.path))


def find_pictures(roots: Sequence[Path]) -> list[Picture]:
    """Every picture in and below `roots`. A folder without labels.csv holds pictures without plates."""
    pictures: list[Picture] = []
    for root in roots:
        if not root.is_dir():
            raise PlatecamError(f"{root}: no such folder")
        for folder in sorted([root, *(path for path in root.rglob("*") if path.is_dir())]):
            if (folder / "labels.csv").exists():
                pictures += _labelled(folder)
            else:
                pictures += [Picture(p, ()) for p in sorted(folder.iterdir()) if is_picture(p.name)]
    return pictures


def _labelled(folder: Path) -> Iterator[Picture]:
    """Holds out every fifth two-row plate, from the first, and one in twelve of the other texts."""
    rows = read_labels(folder)
    held_out = {row.text for row in [row for row in rows if row.rows == 2][::5]}
    by_file: dict[str, list[Label]] = {}
    for row in rows:
        if not is_picture(row.file):
            raise PlatecamError(f"{folder / row.file}: training takes pictures only")
        by_chance = bool(row.text) and row.rows != 2 and zlib.crc32(row.text.encode()) % 12 == 0
        labels = by_file.setdefault(row.file, [])
        if row.text or row.box:
            labels.append(Label(row.text, row.box, row.rows, row.text in held_out or by_chance))
    return (Picture(folder / name, tuple(labels)) for name, labels in by_file.items())


def backdrop(picture: Picture) -> Backdrop | None:
    """The picture with its plates painted out, where their boxes are known."""
    boxes = [label.box for label in picture.labels if label.box]
    if len(boxes) < len(picture.labels):
        return None
    luma = picture.load()
    height, width = luma.shape
    for x, y, w, h in boxes:
        top, bottom = max(0, y - h // 8 - 1), min(height - 1, y + h + h // 8)
        columns = slice(max(0, x - w // 16), x + w + w // 16)
        if top < bottom and columns.start < width:
            rims = cv2.blur(luma[[top, bottom], columns], (15, 1))
            luma[top : bottom + 1, columns] = np.linspace(rims[0], rims[1], bottom + 1 - top)
    x, y, w, h = boxes[0] if boxes else (width // 3, height // 2, width // 3, 0)
    return Backdrop(luma, (x + w / 2, y + h / 2), max(w, 8))
