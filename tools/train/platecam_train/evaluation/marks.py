"""`python -m platecam_train.evaluation.marks`: how often diacritics and gaps come out right, on rendered plates."""

import unicodedata
from collections import Counter
from random import Random

from platecam.engine.wrapper import Engine
from platecam_models import formats
from platecam_train.studio import Studio
from platecam_train.synth.plates import render_plate

_PLATES = 600


def main() -> None:
    """Each marked district is drawn with its mark and without. Only plates whose base letters were read count."""
    studio, rng = Studio([], []), Random(0)
    for size_px in (55, 75, 110):
        counts: Counter[str] = Counter()
        for i in range(_PLATES):
            code, marked = rng.choice(["DE", "HR"]), i % 2 == 0
            district = rng.choice(formats.country(code).marked_districts)
            if not marked:
                district = unicodedata.normalize("NFD", district).encode("ascii", "ignore").decode()
            letters, digits = "".join(rng.choices("ABEFHKLMNPRT", k=2)), rng.randint(100, 999)
            groups = (district, letters, str(digits)) if code == "DE" else (district, str(digits), letters)
            subject = render_plate("{}*{} {}".format(*groups), studio.face(rng), rng)
            picture = studio.take(subject, rng, (2.4, 1.2), size_px=size_px, severity=0.4, turn=0.5).shot.picture
            plates = Engine(picture.shape[1], len(picture)).read(picture)
            if plates and formats.fold(plates[0].text) == subject.text:
                kind = "marked" if marked else "plain"
                counts[kind] += 1
                counts[f"{kind} right"] += plates[0].text.isascii() != marked
                counts["gaps right"] += list(map(len, plates[0].spaced.split())) == list(map(len, groups))
        print(
            f"characters {size_px} px wide in all: mark restored {counts['marked right']}/{counts['marked']}, "
            f"none invented {counts['plain right']}/{counts['plain']}, "
            f"all gaps right {counts['gaps right']}/{counts['marked'] + counts['plain']}"
        )


if __name__ == "__main__":
    main()
