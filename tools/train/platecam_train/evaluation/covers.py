"""`python -m platecam_train.evaluation.covers FOLDER`: how often a plate with a hidden end passes as a shorter one."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from platecam.core.results import Settings
from platecam.engine.compiled.records import NET, SVM
from platecam.engine.wrapper import Engine
from platecam_models import formats, store
from platecam_train.align import align
from platecam_train.dataset import find_pictures
from platecam_train.probe import Probe
from platecam_train.studio import Studio
from platecam_train.synth import covers, video
from platecam_train.synth.camera import Shot
from platecam_train.synth.subject import Subject

_READERS = "svm", "fused"
_PLATE_PX, _TEXT_SHARE = (65, 100), 0.88  # the plate's width, and how much of it the characters take
_SURE = 0.95  # what opening asks for


def main(folder: Path) -> None:
    """Each labelled plate goes through H.264 whole, under each kind of cover, and cut by the picture's edge."""
    probe, pictures = Probe(**{part: store.load(store.SHIPPED, part) for part in store.PARTS}), find_pictures([folder])
    subjects = align(probe, pictures, NET, align(probe, pictures, SVM, {})).values()
    studio, rng = Studio([], []), Random(0)
    counts: Counter[tuple[str, str, str]] = Counter()
    for subject in (subject for subject in subjects if len(subject.text) - subject.top_row >= 4):
        for kind, shot in _shots(studio, subject, rng):
            for reader in _READERS:
                plates = Engine(shot.picture.shape[1], len(shot.picture), Settings(reader)).read(shot.picture)
                passed = [plate for plate in plates if _passes(formats.fold(plate.text), subject.text, kind)]
                counts[kind, reader, "all"] += 1
                counts[kind, reader, "reported"] += bool(passed)
                counts[kind, reader, "sure"] += any(plate.confidence >= _SURE for plate in passed)
    for kind in ("whole", *covers.SHAPES, "cut"):
        for reader in _READERS:
            shown, reported, sure = (counts[kind, reader, name] for name in ("all", "reported", "sure"))
            what = "read rightly" if kind == "whole" else "read as a shorter plate"
            print(f"{kind:6}{reader:6}{reported:4} of {shown} {what}, {sure} surely enough to open")


def _passes(read: str, text: str, kind: str) -> bool:
    return read == text if kind == "whole" else read != text and read in text


def _shots(studio: Studio, subject: Subject, rng: Random) -> Iterator[tuple[str, Shot]]:
    size_px = _TEXT_SHARE * rng.uniform(*_PLATE_PX)
    whole = studio.take(subject, rng, (2.4, 1.2), size_px=size_px, turn=0.4, spoil=lambda picture, *_: picture).shot
    shots = [whole]
    for shape in covers.SHAPES.values():
        side, count, backdrop = rng.randrange(2), rng.choice([1, 1, 2]), rng.choice(studio.backdrops)
        shots.append(covers.cover_end(subject, whole, subject.rows[-1], side, count, shape, backdrop, rng))
    filmed = [clip[-1] for clip in video.film(shots, [1.0] * 3, rng)]
    yield from zip(("whole", *covers.SHAPES), filmed, strict=True)
    yield "cut", covers.cut_end(subject, filmed[0], rng.randrange(2), rng.choice([1, 2]), rng)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
