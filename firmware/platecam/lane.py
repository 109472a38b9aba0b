"""Watches the zone for vehicles without looking for plates: to report the unreadable, and to know when one has gone."""

import numpy as np
from numpy.typing import NDArray

from platecam.sources.frame import U8
from platecam.zone import Zone

LOOK_EVERY_S = 0.25
STOPPED_S = 2.5  # shorter: earlier no_read events, and more for cars that would have been read
BECOMES_SCENERY_S = 600.0  # what stands this long (a bin, snow, a parked car) no longer fills the lane
HANDOVER_S = 2.0  # a car that stops this soon after a plate moved out of the picture is the car that was read
PARKED_S = 60.0  # a plate that has stood this long explains no newcomer
CONTRAST = 14  # grey levels by which a cell must differ, after allowing for a change of light
DARK = 20  # a mean level below which the picture says nothing
WHITE = 235
GRID_COLUMNS = 64  # a larger thumbnail is sampled down, so the cost does not grow with the source
_ONE = np.float32(1)

Scene = NDArray[np.float32]  # the grid's cells that lie in the zone, row by row; each 1 too high, so that none is 0


class Lane:
    """Compares the engine's thumbnail with the empty lane, which it learns as it goes."""

    def __init__(self, zone: Zone, shape: tuple[int, ...], min_plate_px: int) -> None:
        self.emptied_at: float | None = None  # when the last vehicle left, while the lane stays empty
        self.seen_bare = False  # whether it then looked as it had before, and was not just taken for empty
        self._step = -(-shape[1] // GRID_COLUMNS) or 1
        self._cells = np.flatnonzero(zone.mask(*shape)[:: self._step, :: self._step])
        # A car's front is about three plates wide and two high. People and cats are smaller, or do not stand still.
        front = 5 * (min_plate_px / 8 / self._step) ** 2
        self._vehicle_cells = max(4, min(max(front, len(self._cells) / 10), len(self._cells) / 3))
        self._empty: Scene | None = None
        self._before: Scene  # when things last moved
        self._explained: Scene | None = None  # the last standstill, which has had its visit or its no_read
        self._moved_at = self._read_at = -np.inf
        self._occupied = False

    def look(self, thumbnail: U8, at: float, stood_s: float | None, suspected: bool) -> bool:
        """Return True once for each vehicle that has stopped unread.

        `stood_s`: for how long every readable plate in the zone has stood, or None if there is none.
        `suspected`: something else, such as the loop detector, shows a vehicle.
        """
        if not len(self._cells):
            return False
        scene = thumbnail[:: self._step, :: self._step].take(self._cells) + _ONE
        if stood_s is not None and stood_s < PARKED_S:
            self._read_at = at
        if self._empty is None:
            self._empty, self._before, self._moved_at = scene.copy(), scene, at
        if not suspected and _is_dark(scene):
            return False
        if _changed(scene, self._before)[0] > self._vehicle_cells / 4:
            self._before, self._moved_at = scene, at
        still_s = at - self._moved_at
        occupied = _changed(scene, self._empty)[0] >= self._vehicle_cells
        guessed = occupied and (still_s > BECOMES_SCENERY_S or (still_s > 1 and _is_bare(scene, self._empty)))
        if guessed:
            self._empty, occupied = scene.copy(), False
        if occupied or stood_s is not None:
            self.emptied_at = None
        elif self._occupied:
            self.emptied_at, self.seen_bare, self._read_at = at, not guessed, -np.inf
        self._occupied = occupied
        if occupied or suspected:
            return still_s >= STOPPED_S and self._unexplained(scene, self._empty)
        self._explained = None
        self._empty += (scene - self._empty) / 16  # daylight drifts
        return False

    def _unexplained(self, scene: Scene, empty: Scene) -> bool:
        earlier, self._explained = self._explained, scene
        if self._moved_at - self._read_at < HANDOVER_S:
            return False
        if earlier is None:
            return True
        arrived = _changed(scene, earlier)[1] & _changed(scene, empty)[1]  # going back to empty is a departure
        return bool(np.count_nonzero(arrived) >= self._vehicle_cells)


def _is_bare(scene: Scene, empty: Scene) -> bool:
    """Whether what looks like a new object is plain ground: a vehicle was there first, and has left."""
    _, changed = _changed(scene, empty)
    around = changed[1:] | changed[:-1]
    now, then = (np.abs(np.diff(s))[around].sum() / s.mean() for s in (scene, empty))
    return bool(now < 0.6 * then)


def _is_dark(scene: Scene) -> bool:
    return scene.item(0) < 4 * DARK and bool(scene.max() < 4 * DARK and scene.mean() < DARK)  # one cell often tells


def _changed(scene: Scene, other: Scene) -> tuple[int, NDArray[np.bool_]]:
    """How many cells differ, and which. Each call into NumPy here shows in the time of `run`."""
    changed = abs(scene - other) > CONTRAST
    count = int(np.count_nonzero(changed))
    if count * 50 > changed.size:  # flicker, a cloud or the exposure control scales all cells alike
        ratios, middle = scene / other, changed.size // 2
        ratios.partition(middle)
        gain = ratios.item(middle)
        white = WHITE * min(gain, 1)  # what either picture has clipped cannot be compared
        lit = abs(np.minimum(scene, white) - np.minimum(other * gain, white)) > CONTRAST * max(gain, 0.5)
        if (lit_count := int(np.count_nonzero(lit))) < count:
            return lit_count, lit
    return count, changed
