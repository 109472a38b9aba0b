"""The lane's recent small pictures, through which a thing can be followed when no plate showed how it moved."""

import math
from collections import deque
from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platecam.core.frame import U8
from platecam.lane.cells import Cells, Grid, cells_of
from platecam.lane.way import SETS_OFF, Place, distance

MAX_PICTURES = 300  # a minute in which something moves all the time
FAR_ENOUGH = 0.7  # plate widths: the search ends here, since the way is then clear
REACH = 1.0  # plate widths from one picture to the next
SCALES = (1.0, 0.92, 1.08)
POINTS = 128  # edges of the thing that are compared. More: surer behind a passer-by, and slower
LEAST_POINTS = 32
STRAIGHT = 0.85  # the distance over two steps, as a share of their lengths
RECOGNISED = 0.33  # the share of them that must point the same way; by chance it is about a fifth
RECOGNISED_MOVING = 0.45  # the same, of those on changed cells, where hundreds of places are tried
LEAST_SEEN = 0.35  # the share of them that must lie on such cells
CHANGED_LEVELS = 10
BETTER = 0.06  # by how much another place must fit better than the last
MAX_MISSES = 8  # searches in a row without it
EDGE = 0.10  # the least slope, as a share of the level
_DIRECTIONS, _FLAT, _OUTSIDE = 16, 16, 17
# For each direction of an edge and each code: 256 if they agree, plus 1 if the code is inside. One sum counts both.
_OWN, _CODE = np.indices((_DIRECTIONS, _OUTSIDE + 1)).reshape(2, -1)
_MARKS = (256 * ((_CODE < _FLAT) & ((_CODE - _OWN + 1) % _DIRECTIONS <= 2)) + (_CODE != _OUTSIDE)).astype(np.uint16)

Codes = NDArray[np.uint8]


class Still(NamedTuple):
    time_s: float
    picture: U8
    solid: Cells = 0  # what was not ground


class Found(NamedTuple):
    place: Place  # the last at which it was recognised
    time_s: float


Search = Generator[None, None, Found | None]  # yields after each costly step, so that no frame waits for all of them


class Film:
    def __init__(self, first: Still) -> None:
        self.began_at = first.time_s
        self._first = first
        self._recent: deque[Still] = deque(maxlen=MAX_PICTURES)

    def add(self, still: Still) -> None:
        self._recent.append(still)

    def stills(self) -> list[Still]:
        return [self._first, *self._recent]


def _codes(picture: U8) -> Codes:
    """The direction of the edge in each cell, which no change of light alters."""
    down, right = np.gradient(np.log(picture + np.float32(16)))
    directions = np.rint(np.arctan2(down, right) * (_DIRECTIONS / math.tau)).astype(np.int8) % _DIRECTIONS
    return np.where(np.hypot(down, right) > EDGE / 2, directions, _FLAT).astype(np.uint8)


class _Pattern:
    """Some edges of a thing, around its place."""

    def __init__(self, picture: U8, mask: NDArray[np.bool_], place: Place) -> None:
        codes, self._shape, self._size = _codes(picture), picture.shape, place.size
        ys, xs = np.nonzero(mask.reshape(codes.shape) & (codes != _FLAT))
        chosen = np.linspace(0, len(ys) - 1, min(POINTS, len(ys))).astype(int)
        ys, xs, columns = ys[chosen], xs[chosen], codes.shape[1]
        self.count, self._rows_of_table = len(chosen), codes[ys, xs].astype(np.int16) * (_OUTSIDE + 1)
        self._offsets = np.array([xs + 0.5 - place.x * columns, ys + 0.5 - place.y * columns])

    def share_at(self, codes: Codes, place: Place) -> float:
        xs, ys = self._points(place, 1.0)
        inside = (xs >= 0) & (xs < codes.shape[1]) & (ys >= 0) & (ys < len(codes))
        return float(self._shares(np.where(inside, codes.take(ys * codes.shape[1] + xs, mode="clip"), _OUTSIDE)))

    def _points(self, place: Place, scale: float) -> NDArray[np.intp]:
        zoom, columns = scale * place.size / self._size, self._shape[1]
        return np.floor(zoom * self._offsets + [[place.x * columns], [place.y * columns]]).astype(np.intp)

    def _shares(self, seen: Codes) -> NDArray[np.float32]:
        """`seen` has the code under each point in its first axis."""
        marks = np.add.reduce(_MARKS.take(seen.T + self._rows_of_table).T, dtype=np.uint16)
        return (marks >> 8) / np.maximum(marks & 255, np.float32(self.count * LEAST_SEEN))  # type: ignore[no-any-return]

    def best(self, codes: Codes, around: Place, reach: int) -> tuple[float, Place]:
        """The share of its edges that agree at the best place within `reach` cells, and that place."""
        (rows, columns), rim, steps = self._shape, 2 * reach + 1, np.arange(-reach, reach + 1)
        padded = np.full((rows + 2 * rim, columns + 2 * rim), _OUTSIDE, np.uint8)
        padded[rim:-rim, rim:-rim] = codes
        shifts, best = (steps[:, None] * padded.shape[1] + steps).reshape(-1), (0.0, around)
        for scale in SCALES:
            xs, ys = self._points(around, scale).clip(-reach - 1, [[columns + reach], [rows + reach]]) + rim
            shares = self._shares(padded.take((ys * padded.shape[1] + xs)[:, None] + shifts))
            if (share := float(shares.max())) > best[0]:
                down, right = divmod(int(shares.argmax()), len(steps))
                x, y = around.x + (right - reach) / columns, around.y + (down - reach) / columns
                best = share, Place(x, y, scale * around.size)
        return best


def trace(grid: Grid, picture: U8, cells: Cells, place: Place, stills: Iterable[Still]) -> Search:
    """Follows what `picture` shows in these cells through the stills, in their order, until it has clearly moved."""
    pattern, before, misses, usual_share = _Pattern(picture, grid.mask(cells), place), picture, 0, 1.0
    path, found = [place], None
    for number, still in enumerate(stills if pattern.count >= LEAST_POINTS else ()):
        codes = _codes(still.picture)
        share = pattern.share_at(codes, path[-1])
        there = path[-1] if share >= RECOGNISED else None
        if share < max(usual_share - BETTER, RECOGNISED):
            usual_share = share
            if moved_to := _search(grid, pattern, codes, path[-1], still, before):
                path.append(there := moved_to)
                usual_share = 1.0
            yield
        elif number % 8 == 7:
            yield
        before, usual_share, misses = still.picture, max(usual_share, share), 0 if there else misses + 1
        if there and (distance(place, there) < SETS_OFF or _is_straight(path)):
            found = Found(there, still.time_s)
        if misses > MAX_MISSES or (found and distance(found.place, place) >= FAR_ENOUGH):
            break
    return found


def _search(grid: Grid, pattern: _Pattern, codes: Codes, here: Place, still: Still, before: U8) -> Place | None:
    """Where it has moved to. That shows in the changed cells, and must fit the whole picture better too."""
    changed = cells_of(abs(still.picture.astype(np.int16) - before) > CHANGED_LEVELS)
    moving = np.where(grid.mask(grid.grown(changed & still.solid)).reshape(codes.shape), codes, np.uint8(_OUTSIDE))
    share, there = pattern.best(moving, here, max(2, round(REACH * here.size * grid.columns)))
    likely = share >= max(RECOGNISED_MOVING, pattern.share_at(moving, here) + BETTER)
    return there if likely and pattern.share_at(codes, there) >= pattern.share_at(codes, here) + BETTER else None


def _is_straight(path: list[Place]) -> bool:
    """One step can be a chance likeness. Two in a row that go the same way are none."""
    if len(path) < 3:
        return False
    a, b, c = path[-3:]
    return distance(a, c) > STRAIGHT * (distance(a, b) + distance(b, c))
