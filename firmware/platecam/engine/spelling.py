"""From the engine's classes to the text as it is written: O or 0, gaps, diacritics and the country."""

import math
from collections.abc import Sequence

from platecam_models import formats
from platecam_models.formats import ALPHABET, Pattern

_MARK_SEEN = 0.8  # the reader must see the mark; 0.5 is what a reader without the test says


def chance(logit_q8: int) -> float:
    return 1 / (1 + math.exp(-logit_q8 / 256))


def spell(
    labels: Sequence[int], gaps: Sequence[float], marks: Sequence[float], pattern: Pattern
) -> tuple[str, str | None]:
    """The text with a space at each gap, and its likely country."""
    characters = [ALPHABET[label] for label in labels]
    breaks = [i for i in range(1, len(labels)) if gaps[i] > 0.5 or (pattern.separators[i] and gaps[i] > 0.1)]
    groups = [range(start, end) for start, end in zip([0, *breaks], [*breaks, len(labels)], strict=True)]
    for group in groups:
        others = [characters[i] for i in group if characters[i] != "0"]
        among_letters = 2 * sum(c.isalpha() for c in others) > len(others)
        for i in group:
            allowed = pattern.allowed[i]
            if characters[i] == "0" and "O" in allowed and ("0" not in allowed or among_letters):
                characters[i] = "O"
    words = ["".join(characters[i] for i in group) for group in groups]
    country = pattern.country or None
    if marked := _marked_district(words[0], marks):
        words[0], country = marked
    return " ".join(words), country


def _marked_district(word: str, marks: Sequence[float]) -> tuple[str, str] | None:
    """The district that is written like `word` but for a diacritic, if the mark was seen in that very place."""
    if max(marks[:3]) > _MARK_SEEN:
        for code in formats.countries():
            for district in formats.country(code).marked_districts:
                seen = all(mark > _MARK_SEEN for c, mark in zip(district, marks, strict=False) if not c.isascii())
                if seen and formats.fold(district) == formats.fold(word):
                    return district, code
    return None
