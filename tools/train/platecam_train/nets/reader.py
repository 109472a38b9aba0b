"""The reader: reads a rectified plate column by column, without segmentation."""

from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from platecam_kernels import views
from platecam_kernels.views import BLANK, READER_COLUMNS
from platecam_models.formats import ALPHABET
from platecam_train.geometry import (
    ROW_ASPECT,
    columns_of,
    middle_row,
    pyramid_of,
    shake,
    stretch_of,
    to_points,
    to_quad,
)
from platecam_train.nets.examples import BATCH, tight_crop
from platecam_train.nets.network import Shape
from platecam_train.studio import Studio, Take
from platecam_train.synth.subject import UNKNOWN

NAME = "reader"
INPUT = views.READER_HEIGHT, views.READER_WIDTH
SHAPES = (
    Shape(16, (4, 4), (2, 2), (1, 1)),
    Shape(48, (3, 3), (2, 2), (1, 1)),
    Shape(48, (3, 3), (1, 1), (1, 1)),
    Shape(64, (3, 3), (2, 1), (1, 1)),
    Shape(128, (3, 3), (1, 1), (0, 1)),
    Shape(112, (1, 5), (1, 1), (0, 2)),
    Shape(112, (1, 5), (1, 1), (0, 2)),
    Shape(views.READER_OUTPUTS, (1, 1), (1, 1), (0, 0)),
)
_ROOM = 1.45, 0.42
_DECOYS, _HIDDEN, _CROPS, _FILMED, _FRAMES = 6, 5, 5, 14, 3
_LONGEST = 12


def make_batch(studio: Studio, rng: Random) -> dict[str, np.ndarray]:
    batch: dict[str, np.ndarray] = {
        "pixels": np.empty((BATCH, *INPUT), np.uint8),
        "text": np.zeros((BATCH, _LONGEST), np.int64),
        "length": np.zeros(BATCH, np.int64),  # 0 where there is no text to learn
        "allowed": np.zeros((BATCH, READER_COLUMNS, BLANK + 1), bool),
        "flags": np.full((BATCH, READER_COLUMNS, 2), UNKNOWN, np.float32),  # gap, mark
        "kind": np.full((BATCH, 2), UNKNOWN, np.float32),  # plate, hidden
    }
    batch["allowed"][..., BLANK] = True
    takes = studio.filmed(rng, _ROOM, _FILMED, _FRAMES) + [tight_crop(studio, rng) for _ in range(_CROPS)]
    stills = BATCH - _DECOYS - len(takes)
    takes += [studio.take(studio.subject(rng), rng, _ROOM, hidden=i < _HIDDEN, severity=0.9) for i in range(stills)]
    decoys = [studio.decoy(rng, _ROOM) for _ in range(_DECOYS)]
    for i, take in enumerate(takes):
        _add_plate(take, rng, {name: array[i : i + 1] for name, array in batch.items()})
    for i, (picture, size_px) in enumerate(decoys, len(takes)):
        row = to_points(middle_row(picture, size_px))
        quad, inverted = to_quad(shake(row, size_px / ROW_ASPECT, rng)), rng.random() < 0.4
        views.reader_view(pyramid_of(picture), quad, 1 + (rng.random() < 0.1), inverted, batch["pixels"][i].ravel())
        batch["kind"][i, 0] = 0
    return batch


def _add_plate(take: Take, rng: Random, example: dict[str, np.ndarray]) -> None:
    subject, rows = take.subject, take.rows
    quad = to_quad(shake(take.quad, take.char_px, rng, 0.85))
    if rows == 1 and len(subject.text) > 5 and rng.random() < 0.03:  # characters run on past the view
        quad = to_quad(stretch_of(stretch_of(take.quad, rng) if rng.random() < 0.3 else take.quad, rng))
        views.reader_view(pyramid_of(take.shot.picture), quad, 1, subject.inverted, example["pixels"].ravel())
        example["kind"][0, 1] = 1
        return
    inverted = subject.inverted != (rng.random() < 0.01)
    views.reader_view(pyramid_of(take.shot.picture), quad, rows, inverted, example["pixels"].ravel())
    example["kind"][0] = UNKNOWN if take.hidden else 1, take.hidden
    if take.hidden or len(subject.text) > _LONGEST:
        return
    columns = columns_of(subject, quad, take.shot.project(subject.centres)).tolist()
    if min(columns) < 0.3 or max(columns) > READER_COLUMNS - 0.3:
        return
    example["length"][0] = len(columns)
    reach = 1.1 if subject.exact else 1.7  # a character may be reported this many columns from its centre
    for i, (character, column) in enumerate(zip(subject.text, columns, strict=True)):
        near = slice(max(0, round(column - reach)), round(column + reach))
        example["text"][0, i] = label = ALPHABET.index(character)
        example["allowed"][0, near, label] = True
        example["flags"][0, near, 1] = subject.marks[i]
        if i:
            middle = (columns[i - 1] + column) / 2
            example["flags"][0, max(0, round(middle - 1)) : round(middle + 1), 0] = subject.gaps[i]


def loss(outputs: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """CTC over the alignments that put each character near its true place, plus the four side questions."""
    read = batch["length"] > 0
    logits = outputs[read][..., : BLANK + 1]
    near = logits.masked_fill(~batch["allowed"][read], -1e4)
    lengths = torch.full((len(logits),), READER_COLUMNS)
    paths = near.log_softmax(2).transpose(0, 1)
    ctc = functional.ctc_loss(paths, batch["text"][read], lengths, batch["length"][read], BLANK, "none", True)
    text = ctc + (logits.logsumexp(2) - near.logsumexp(2)).sum(1)
    text = text[ctc < 1e3]  # no alignment fits: two equal characters within a column or two
    text = torch.where(text < 6, text, 6 + 6 * (text.clamp(min=6) / 6).log())  # illegible pictures teach little
    kinds = torch.stack([outputs[..., views.ON_PLATE].mean(1), outputs[..., views.COVERED].amax(1)], 1)
    gaps, marks = (known_loss(outputs[..., at], batch["flags"][..., i]) for i, at in enumerate((views.GAP, views.MARK)))
    return (text.sum() + 0.1 * gaps + 0.5 * marks + known_loss(kinds, batch["kind"])) / len(outputs)


def known_loss(logits: Tensor, targets: Tensor) -> Tensor:
    known = targets != UNKNOWN
    return functional.binary_cross_entropy_with_logits(logits[known], targets[known], reduction="sum")
