"""Comparing plate texts the way people mean them."""

import re
import unicodedata
from functools import lru_cache

_NOT_KEY = re.compile("[^A-Z0-9]")


def plate_key(text: str) -> str:
    """Upper case without separators or accents, and O as 0: texts with one key may be the same plate."""
    return _NOT_KEY.sub("", unicodedata.normalize("NFKD", text).upper()).replace("O", "0")


@lru_cache(maxsize=256)
def alike(key: str, other: str) -> bool:
    """Whether two keys could be one plate read twice, once badly: one slip, or two in a long plate."""
    row = list(range(len(other) + 1))
    for i, char in enumerate(key, 1):
        above, row = row, [i]
        for j, other_char in enumerate(other, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (char != other_char)))
    return row[-1] <= (2 if max(len(key), len(other)) >= 6 else 1)
