"""Plate keys as columns of bytes, and the three ways of matching a million of them at once."""

import string
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from platecam.core.entries import MAX_PLATE_CHARS

Match = Literal["partial", "similar", "exact"]
Columns = NDArray[np.uint8]  # (PLACES, keys): row i holds each key's character i, and 0 past its end
Mask = NDArray[np.bool_]

PLACES = MAX_PLATE_CHARS + 2  # matching looks at the end of the longest key, and one further
LOOKALIKES = ("0DQ", "1I", "2Z", "5S", "6G", "8B", "UV")  # a key holds no O


def _codes() -> NDArray[np.uint8]:
    """A byte for each character, such that lookalikes differ only in the lowest two bits."""
    others = [char for char in string.digits + string.ascii_uppercase if char not in "".join(LOOKALIKES)]
    table = np.zeros(256, np.uint8)
    for number, group in enumerate([*LOOKALIKES, *others], 1):
        table[list(group.encode())] = range(number << 2, (number << 2) + len(group))
    return table


_CODE = _codes()
_DIGIT = np.zeros(256, np.uint64)  # the codes again, from 1 to 36 without gaps
_DIGIT[np.unique(_CODE)] = range(len(np.unique(_CODE)))


def to_columns(keys: Sequence[str]) -> Columns:
    """Cuts a key that is longer than any plate."""
    padded = np.array(keys, f"S{MAX_PLATE_CHARS}").astype(f"S{PLACES}")
    return _CODE[padded.view(np.uint8).reshape(-1, PLACES).T]


def to_numbers(columns: Columns) -> NDArray[np.uint64]:
    """One number for each key, equal only for equal keys: 37^12 is below 2^64."""
    numbers = np.zeros(columns.shape[1], np.uint64)
    for place in columns[:MAX_PLATE_CHARS]:
        if place.any():
            numbers *= 37
            numbers += _DIGIT.take(place)
    return numbers


def matches(columns: Columns, key: str, how: Match) -> Mask:
    """`key` has 1 to MAX_PLATE_CHARS characters."""
    wanted = to_columns([key])[: len(key) + 1, 0]  # with the 0 that ends it
    if how == "exact":
        return _at(columns, wanted, 0)
    if how == "similar":
        return _within_one_slip(columns[: len(key) + 2] >> np.uint8(2), wanted >> np.uint8(2))
    found = np.zeros(columns.shape[1], bool)
    for start in range(MAX_PLATE_CHARS - len(key) + 1):
        found |= _at(columns, wanted[:-1], start)
    return found


def _at(columns: Columns, wanted: NDArray[np.uint8], start: int) -> Mask:
    found = columns[start] == wanted[0]
    for place, code in enumerate(wanted[1:], start + 1):
        found &= columns[place] == code
    return found


def _within_one_slip(columns: Columns, wanted: NDArray[np.uint8]) -> Mask:
    """At most one character wrong, extra or missing, or two neighbours swapped.

    Each mask holds the keys that fit `wanted` so far, given the slip that it is named after.
    """
    same = np.ones(columns.shape[1], bool)
    wrong = extra = missing = swapping = ~same
    for place, code in enumerate(wanted):
        here = columns[place] == code
        extra = (extra | same) & (columns[place + 1] == code)
        if place:
            missing = missing & (columns[place - 1] == code)
            wrong = (wrong & here) | (swapping & (columns[place] == wanted[place - 1]))
        if code:  # the end can be neither wrong, missing nor swapped
            wrong, missing = wrong | same, missing | same
            swapping = same & (columns[place] == wanted[place + 1])
        same = same & here
    return (same | wrong | extra | missing) & (columns[0] != 0)
