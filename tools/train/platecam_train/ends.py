"""Examples for the judges of a plate's ends: views of plates, each end seen or hidden."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np
from tqdm import tqdm

from platecam_kernels.ends import END_HEIGHT, END_WIDTH, end_view
from platecam_train.geometry import pyramid_of, shake, to_quad
from platecam_train.studio import Studio, Take
from platecam_train.synth import camera, covers, video
from platecam_train.synth.subject import Subject, bounds

_ROOM = 2.1, 0.8
_PLATES, _LOOKS = 6, 3  # photographed together, to share a clip; views of each picture
_FILMED_SHARE = 0.3
_SHAPES = [covers.SHAPES[name] for name in ("lump", "lump", "lump", "lump", "drift", "ball", "bar", "bar", "card")]


@dataclass(frozen=True, slots=True)
class Examples:
    views: np.ndarray  # (n, END_HEIGHT, 2 * END_WIDTH)
    hidden: np.ndarray  # (n, 2), for the left end and the right
    rows: np.ndarray  # (n,)


@dataclass(frozen=True, slots=True)
class _Scene:
    take: Take
    box: np.ndarray  # what a reader would find, in the subject's picture
    hidden: tuple[bool, bool] = (False, False)
    cut: tuple[int, int] | None = None  # side and count, still to be done


def collect(studio: Studio, rng: Random, count: int) -> Examples:
    views = np.empty((count, END_HEIGHT, 2 * END_WIDTH), np.uint8)
    hidden, rows, done = np.empty((count, 2), bool), np.empty(count, np.uint8), 0
    with tqdm(desc="ends of plates", total=count) as progress:
        while done < count:
            for scene in _scenes(studio, rng):
                take = scene.take
                pyramid, truth = pyramid_of(take.shot.picture), take.shot.quad(scene.box)
                for _ in range(min(_LOOKS, count - done)):
                    quad = to_quad(shake(truth, take.char_px, rng, 0.7))
                    end_view(pyramid, quad, take.rows, take.subject.inverted, views[done].ravel())
                    hidden[done], rows[done], done = scene.hidden, take.rows, done + 1
            progress.update(done - progress.n)
    return Examples(views, hidden, rows)


def _scenes(studio: Studio, rng: Random) -> list[_Scene]:
    """Each plate as it is and twice with an end hidden, so that the cover is all that tells them apart."""
    scenes = []
    for _ in range(_PLATES):
        subject, size_px = _subject(studio, rng), 50 * 2.3 ** rng.random()
        take = studio.take(subject, rng, _ROOM, size_px=size_px, turn=0.8, spoil=lambda picture, *_: picture)
        scenes += [_whole(studio, take, rng), _hidden(studio, take, rng), _hidden(studio, take, rng)]
    filmed = rng.random() < _FILMED_SHARE
    spoil, shots = camera.through_lens if filmed else camera.degrade, []
    for scene in scenes:
        take, severity = scene.take, rng.uniform(0, 0.4 if filmed else 0.7)
        shots.append(replace(take.shot, picture=spoil(take.shot.picture, take.char_px, rng, severity)))
    if filmed:
        shots = [clip[-1] for clip in video.film(shots, [1.0] * 2, rng)]
    for i, scene in enumerate(scenes):
        shot = covers.cut_end(scene.take.subject, shots[i], *scene.cut, rng) if scene.cut else shots[i]
        scenes[i] = replace(scene, take=replace(scene.take, shot=shot))
    return scenes


def _subject(studio: Studio, rng: Random) -> Subject:
    """Leaves out crops that do not show the plate's ends, and keeps fewer of the others: their cars are not real."""
    while True:
        subject = studio.subject(rng, two_row_share=0.12)
        left, _, right, _ = subject.block
        room = min(left, subject.picture.shape[1] - right) / subject.char_height
        if len(subject.text) - subject.top_row >= 3 and (subject.surrounded or (room > 0.2 and rng.random() < 0.7)):
            return subject


def _whole(studio: Studio, take: Take, rng: Random) -> _Scene:
    subject, side, kind = take.subject, rng.randrange(2), rng.random()
    if kind < 0.08:
        backdrop = rng.choice(studio.backdrops)
        shot = covers.cover_end(subject, take.shot, subject.rows[-1], side, 0, rng.choice(_SHAPES), backdrop, rng)
        take = replace(take, shot=shot)
    return _Scene(take, subject.block, cut=(side, 0) if kind > 0.88 else None)


def _hidden(studio: Studio, take: Take, rng: Random) -> _Scene:
    subject, side, kind = take.subject, int(rng.random() < 0.55), rng.random()
    row = subject.rows[-1] if kind > 0.88 else rng.choice([r for r in subject.rows if len(subject.cells[r]) >= 3])
    indices = np.arange(len(subject.cells))[row][:: 2 * side - 1]  # towards that end
    count = min(rng.choices([1, 2, 3], [15, 4, 1])[0], len(indices) - 2)
    if kind > 0.92 and rng.random() < 0.7:  # a cut just after a gap leaves the most room, and looks most like an end
        steps = abs(np.diff(subject.centres[indices, 0]))[::-1][: min(3, len(indices) - 2)]
        count = 1 + int(steps.argmax())
    box, hidden = bounds(np.delete(subject.cells, indices[-count:], axis=0)), (not side, bool(side))
    if kind > 0.92:
        return _Scene(take, box, hidden, (side, count))
    if kind > 0.88 and take.rows == 1:  # nothing hides them, but the reader stopped short
        return _Scene(take, box, hidden)
    if rng.random() < 0.15:  # the outline runs on under the cover
        box[2 * side] += rng.random() * (subject.block[2 * side] - box[2 * side]) / count
    shot = take.shot
    if count == 1 and subject.exact and rng.random() < 0.2:  # a slim cover is enough for a 1, and passes for a rim
        subject, shot = covers.narrowed(subject, shot, indices[-1], side, rng)
    shot = covers.cover_end(subject, shot, row, side, count, rng.choice(_SHAPES), rng.choice(studio.backdrops), rng)
    return _Scene(replace(take, shot=shot), box, hidden)
