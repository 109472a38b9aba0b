"""Comparing plate texts the way people mean them."""

from functools import lru_cache

from platecam_models.formats import fold

plate_key = lru_cache(maxsize=256)(fold)  # texts with one key may be the same plate


@lru_cache(maxsize=1024)
def part_of(key: str, whole: str) -> bool:
    """Whether a key could be what is left to read of a longer plate."""
    spare = len(whole) - len(key)
    return spare > 0 and any(alike(key, whole[start : start + len(key)]) for start in range(spare + 1))


@lru_cache(maxsize=256)
def alike(key: str, other: str) -> bool:
    """Whether two keys could be one plate read twice, once badly: one slip, or two in a long plate."""
    row = list(range(len(other) + 1))
    for i, char in enumerate(key, 1):
        above, row = row, [i]
        for j, other_char in enumerate(other, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (char != other_char)))
    return row[-1] <= (2 if max(len(key), len(other)) >= 6 else 1)
