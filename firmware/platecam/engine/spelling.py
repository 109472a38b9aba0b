"""From the engine's classes to the text as it is written: O or 0, gaps, diacritics and the country."""

import math
from collections.abc import Sequence

from platecam_models import formats
from platecam_models.formats import ALPHABET, Pattern

_MARK_SEEN = 0.8  # the reader must see the mark; 0.5 is what a reader without the test says


def chances(logits_q8: Sequence[int]) -> tuple[float, ...]:
    return tuple([1 / (1 + math.exp(-logit_q8 / 256)) for logit_q8 in logits_q8])


def spell(
    labels: Sequence[int], gaps: Sequence[float], marks: Sequence[float], pattern: Pattern
) -> tuple[str, str | None]:
    """The text with a space at each gap, and its likely country."""
    text, words, start = "".join([ALPHABET[label] for label in labels]), [], 0
    for end in range(1, len(text) + 1):
        if end == len(text) or gaps[end] > (0.1 if pattern.separators[end] else 0.5):
            word = text[start:end]
            words.append(_with_letter_o(word, pattern.allowed[start:end]) if "0" in word else word)
            start = end
    country = pattern.country or None
    if marked := _marked_district(words[0], marks):
        words[0], country = marked
    return " ".join(words), country


def _with_letter_o(word: str, allowed: Sequence[str]) -> str:
    others = word.replace("0", "")
    among_letters = 2 * sum(map(str.isalpha, others)) > len(others)
    return "".join(
        "O" if c == "0" and "O" in here and ("0" not in here or among_letters) else c
        for c, here in zip(word, allowed, strict=True)
    )


def _marked_district(word: str, marks: Sequence[float]) -> tuple[str, str] | None:
    """The district that is written like `word` but for a diacritic, if the mark was seen in that very place."""
    if max(marks[:3]) > _MARK_SEEN:
        for code in formats.countries():
            for district in formats.country(code).marked_districts:
                seen = all(mark > _MARK_SEEN for c, mark in zip(district, marks, strict=False) if not c.isascii())
                if seen and formats.fold(district) == formats.fold(word):
                    return district, code
    return None
