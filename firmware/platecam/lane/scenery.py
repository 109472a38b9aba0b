"""Covered cells that are no vehicle: bare ground where a learnt vehicle stood, a lamp switched on, a bin."""

from collections import deque
from collections.abc import Generator
from functools import reduce
from operator import and_

from platecam.core.frame import U8
from platecam.lane.cells import Cells, Grid
from platecam.lane.film import Film, Found, trace
from platecam.lane.ground import Ground
from platecam.lane.way import Place, distance

STEADY_LOOKS = 5  # for which cells must stay covered before they are examined
STEADY = 0.7  # the share of a thing's cells that must have
STIRRING = 0.08  # the share that may still change, as under leaves
MOVED = 0.5  # plate widths
SPARSE = 0.12  # the share of changed edges below which it is light and shade
EVERYWHERE = 0.7  # the share of the picture from which the whole scene has changed
BECOMES_SCENERY_S = 600.0  # what stands this long with no plate in sight no longer fills the lane


class Scenery:
    def __init__(self, grid: Grid, ground: Ground, film: Film) -> None:
        self._grid, self._ground, self._film = grid, ground, film
        self._recent: deque[Cells] = deque([0], maxlen=STEADY_LOOKS)
        self._examined: Cells = 0
        self._lasting: Cells = 0  # covered at every look since `_lasting_at`
        self._lasting_at = film.began_at

    def note(self) -> None:
        """Call at each look."""
        self._recent.append(self._ground.solid)
        self._examined &= self._ground.solid

    def doubtful(self, spared: Cells, least: float) -> Cells:
        """A thing that has come to rest and was not yet examined, if there is one."""
        covered, steady = self._ground.solid, reduce(and_, self._recent)
        if (steady & ~spared & ~self._examined).bit_count() >= least:
            for blob in self._grid.blobs(covered & ~spared):
                count, new = blob.bit_count(), (blob & steady & ~self._examined).bit_count()
                at_rest = (blob & steady).bit_count() >= STEADY * count and new >= max(least, count / 4)
                if at_rest and (blob & self._ground.stirring()).bit_count() < STIRRING * count:
                    self._examined |= blob
                    return blob
        return 0

    def lasting(self, time_s: float) -> Cells:
        """Call at each look. Now and then, the cells that have been covered for long enough to be scenery."""
        self._lasting &= self._ground.covered
        if time_s - self._lasting_at < BECOMES_SCENERY_S and (self._lasting or time_s - self._lasting_at < 1):
            return 0
        lasting, self._lasting, self._lasting_at = self._lasting, self._ground.covered, time_s
        return lasting

    def is_no_vehicle(self, blob: Cells, picture: U8, plate_size: float) -> Generator[None, None, bool]:
        """A thing that was seen to come is a vehicle. So is any other, unless something shows that it is not."""
        grid, ground, count = self._grid, self._ground, blob.bit_count()
        left, top, right, bottom = grid.bounds(blob)
        place = Place((left + right) / 2 / grid.columns, (top + bottom) / 2 / grid.columns, plate_size)
        stills = self._film.stills()
        learnt = ground.picture()
        light = (blob & ground.edges).bit_count() < SPARSE * count or count > EVERYWHERE * grid.size
        plainer = ground.is_plainer(blob)
        if _has_moved(place, (yield from trace(grid, picture, blob, place, reversed(stills)))):
            return False
        return light or plainer or _has_moved(place, (yield from trace(grid, learnt, blob, place, stills)))


def _has_moved(place: Place, found: Found | None) -> bool:
    return found is not None and distance(place, found.place) >= MOVED
