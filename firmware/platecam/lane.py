"""Watches the zone for vehicles without looking for plates: to report the unreadable, and to know when one has gone."""

import numpy as np
from numpy.typing import NDArray

from platecam.sources.frame import U8
from platecam.zone import Zone

LOOK_EVERY_S = 0.25
STOPPED_S = 2.5  # shorter: earlier no_read events, and more for cars that would have been read
BECOMES_SCENERY_S = 600.0  # what stands this long (a bin, snow, a parked car) no longer fills the lane
HANDOVER_S = 4.0  # a car that stops this soon after its plate left the picture is the car that was read
CONTRAST = 14  # grey levels by which a cell must differ, after allowing for a change of light
DARK = 16  # a mean level below which the picture says nothing
GRID_COLUMNS = 64  # a larger thumbnail is sampled down, so the cost does not grow with the source

Scene = NDArray[np.float32]


class Lane:
    """Compares the engine's thumbnail with the empty lane, which it learns as it goes."""

    def __init__(self, zone: Zone, shape: tuple[int, ...], min_plate_px: int) -> None:
        self.emptied_at: float | None = None  # when the last vehicle left, while the lane stays empty
        self._step = -(-shape[1] // GRID_COLUMNS) or 1
        self._mask = zone.mask(*shape)[:: self._step, :: self._step]
        self._cells = np.flatnonzero(self._mask)
        # A car's front is about three plates wide and two high. People and cats are smaller, or do not stand still.
        front = 5 * (min_plate_px / 8 / self._step) ** 2
        self._vehicle_cells = max(4, min(max(front, len(self._cells) / 10), len(self._cells) / 3))
        self._empty: Scene | None = None
        self._before: Scene  # the scene when things last moved
        self._explained: Scene | None = None  # the last standing scene that had its visit or its no_read
        self._moved_at = self._read_at = -np.inf
        self._occupied = False

    def look(self, thumbnail: U8, at: float, reading: bool, suspected: bool) -> bool:
        """Return True once for each vehicle that has stopped unread.

        `reading`: a visit's plate is in the zone. `suspected`: the loop detector or an unread track shows a vehicle.
        """
        if not len(self._cells):
            return False
        picture = thumbnail[:: self._step, :: self._step]
        scene = picture.take(self._cells).astype(np.float32)
        if reading:
            self._read_at = at
        if self._empty is None:
            self._empty, self._before, self._moved_at = scene.copy(), scene, at
        if scene.sum() < DARK * scene.size and not suspected:
            return False
        if self._differing(scene, self._before) > self._vehicle_cells / 4:
            self._before, self._moved_at = scene, at
        still_s = at - self._moved_at
        occupied = self._differing(scene, self._empty) >= self._vehicle_cells
        if occupied and (still_s > BECOMES_SCENERY_S or (still_s > 1 and not reading and self._uncovered(scene))):
            self._empty, occupied = scene.copy(), False
            self._occupied = still_s <= BECOMES_SCENERY_S
        if occupied or reading or suspected:
            self.emptied_at, self._occupied = None, occupied
            return still_s >= STOPPED_S and self._unexplained(scene, reading)
        if self._occupied:
            self.emptied_at, self._occupied, self._explained, self._read_at = at, False, None, -np.inf
        self._empty += (scene - self._empty) / 16  # daylight drifts
        return False

    def _unexplained(self, scene: Scene, reading: bool) -> bool:
        known = self._explained is not None and self._differing(scene, self._explained) < self._vehicle_cells
        just_read = self._moved_at - self._read_at < HANDOVER_S
        self._explained = scene
        return not (known or reading or just_read)

    def _uncovered(self, scene: Scene) -> bool:
        """Whether what looks like a new object is bare ground: the vehicle was there first, and has left."""
        assert self._empty is not None
        changed = _changed(scene, self._empty)
        inside = changed[1:] | changed[:-1]
        now, then = (np.abs(np.diff(s))[inside].sum() / (s.mean() + 1) for s in (scene, self._empty))
        return bool(now < 0.6 * then)

    @staticmethod
    def _differing(scene: Scene, other: Scene) -> int:
        return int(np.count_nonzero(_changed(scene, other)))


def _changed(scene: Scene, other: Scene) -> NDArray[np.bool_]:
    changed = np.abs(scene - other) > CONTRAST
    if np.count_nonzero(changed) * 8 > changed.size:  # flicker, a cloud or the exposure control scales every cell alike
        ratios = (scene + 1) / (other + 1)
        gain = np.partition(ratios, ratios.size // 2)[ratios.size // 2]
        lit = np.abs(scene - np.minimum(other * gain, 255)) > CONTRAST * max(gain, 0.5)
        return min(changed, lit, key=np.count_nonzero)
    return changed
