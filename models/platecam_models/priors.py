"""The plate formats as the engine's table of patterns and their costs."""

import math
from collections.abc import Sequence

import numpy as np

from platecam_models import formats
from platecam_models.formats import ALPHABET, Pattern
from platecam_models.layout import MAX_LENGTH

_TRUST = 0.85  # higher: formats settle more doubtful characters, and bend more foreign plates
_FORMAT_ODDS = 35  # of a plate following a format, against a free text of the same length
_FREE_LENGTH_COSTS = {2: 3.0, 3: 2.0, 4: 1.0, 5: 0.3, 6: 0.0, 7: 0.0, 8: 0.0, 9: 1.0, MAX_LENGTH: 2.5}
FREE = ""  # the country of the patterns that allow any text


def patterns(countries: Sequence[str]) -> list[Pattern]:
    """The patterns in the order of the engine's table."""
    free = [Pattern(FREE, (ALPHABET + "O",) * n, ("",) * n, 1.0) for n in _FREE_LENGTH_COSTS]
    return free + [pattern for code in countries for pattern in formats.country(code).patterns]


def fill_formats(table: np.void, countries: Sequence[str]) -> None:
    """Writes a layout.FORMATS record. A pattern's cost is its log-likelihood ratio against a free text."""
    sets: dict[str, int] = {}
    rows = []
    for pattern in patterns(countries):
        length = len(pattern.allowed)
        if pattern.country == FREE:
            cost, gaps = _FREE_LENGTH_COSTS[length], [0] * length
        else:
            odds = _FORMAT_ODDS * pattern.share / len(countries)
            cost = -_TRUST * math.log(odds * math.prod(len(ALPHABET) / max(len(a), 2) for a in pattern.allowed))
            gaps = [0] + [1 if separator else -1 for separator in pattern.separators[1:]]
        padding = [0] * (MAX_LENGTH - length)
        indices = [sets.setdefault(allowed, len(sets)) for allowed in pattern.allowed]
        rows.append((round(256 * cost), length, indices + padding, gaps + padding))
    table["patterns"][: len(rows)] = rows
    table["sets"][: len(sets)] = [sum(1 << ALPHABET.index(c) for c in set(formats.fold(s))) for s in sets]
    table["pattern_count"], table["set_count"] = len(rows), len(sets)
