"""What the small pictures show since the video began: who is still here, who came unread, and from where."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from platecam.core.frame import U8, Frame
from platecam.core.zone import Axis, Zone
from platecam.lane.bodies import OCCUPIED, Bodies
from platecam.lane.cells import Cells, Grid, cells_of
from platecam.lane.film import CHANGED_LEVELS, Film, Still, trace
from platecam.lane.ground import Ground, Logs
from platecam.lane.scenery import BECOMES_SCENERY_S, Scenery
from platecam.lane.vehicles import BODY, FACE, FRONT, Change, Vehicle, around
from platecam.lane.visits import STANDS_S
from platecam.lane.way import SETS_OFF, distance

LOOK_S = 0.25  # between looks. Longer: less work, and a fast vehicle without a plate is lost between them
LEARN_S = 0.6  # between updates of what each cell may differ by
SEARCH_S = 0.02  # of video, for each step of a search through the film. Lower: sooner answers, and slower frames
EXAMINE_S = 120.0  # between examinations of what holds nobody up, while the picture keeps changing
QUIET_S = 1.0  # once it has not changed for this long, there is time for them
BEGINNING_S = 1.0  # a vehicle that was in its place this soon was there when the video began
MOVING = 0.01  # the share of cells that must change for a picture to be kept
NOISE = 4  # grey levels; a picture in which no cell has changed by more is not looked at


class Occupancy:
    def __init__(self, zone: Zone, picture: U8, plate_size: float, time_s: float, ground: U8 | None) -> None:
        """`ground` is the empty lane, if that is known from before. `plate_size` is in widths of the picture."""
        self.grid = grid = Grid(*picture.shape)
        self.zone = cells_of(zone.mask(*picture.shape))
        self.ground, self.bodies = (
            Ground(grid, picture if ground is None else ground),
            Bodies(grid, self.zone, plate_size),
        )
        self.blind = self._changed = False
        self.in_the_way = False  # set while something holds a vehicle up, which is then examined at once
        self._next_examination = self._stirred_at = time_s
        self.next_look = self._next_learning = time_s
        self._film = Film(Still(time_s, picture.copy()))
        self._scenery = Scenery(grid, self.ground, self._film)
        self._looked = self._filmed = picture.astype(np.int16) - (0 if ground is None else 255)
        self.searches: deque[Iterator[None]] = deque()

    def look(self, picture: U8, vehicles: list[Vehicle], frame: Frame) -> list[Change]:
        self.next_look, now = frame.steady_s + LOOK_S, picture.astype(np.int16)
        changed, self._changed = self._changed, abs(now - self._looked).max() > NOISE
        if changed or self._changed:  # and once more when all has come to rest
            self._looked = now
            held = self.bodies.held(vehicles, frame.steady_s)
            self.blind = not self.ground.look(picture, held)
            if frame.steady_s >= self._next_learning and not self.blind:
                self._next_learning = frame.steady_s + LEARN_S
                self.ground.learn_restlessness(self.grid.grown(held | self.bodies.cells_of_vehicles(vehicles)))
            if np.count_nonzero(abs(now - self._filmed) > CHANGED_LEVELS) > MOVING * now.size and not self.blind:
                self._filmed, self._stirred_at = now, frame.steady_s
                self._film.add(Still(frame.steady_s, picture.copy(), self.ground.solid))
        if self.blind:
            for vehicle in vehicles:
                vehicle.occupied_at = frame.steady_s if vehicle.in_place else vehicle.occupied_at
            return []
        for vehicle in vehicles:
            self._check_ground(vehicle)
        self._tidy_ground(picture, vehicles, frame.steady_s)
        if not (self.ground.covered or vehicles or self.bodies.unread):
            return []
        return self.bodies.share_out(self.ground, vehicles, frame)

    def _check_ground(self, vehicle: Vehicle) -> None:
        """A plate that stands where nothing is covered is on a vehicle that was learnt as ground."""
        if vehicle.track:
            vehicle.light = self.ground.light
            stands = vehicle.track.stood_s >= STANDS_S or distance(vehicle.way.origin, vehicle.way.place) < SETS_OFF
            front = around(self.grid, vehicle.way.place, FRONT)
            if (front & self.ground.solid).bit_count() < OCCUPIED * front.bit_count():
                vehicle.in_ground = stands
            elif not stands:
                vehicle.in_ground = False
        elif vehicle.gone_out:
            vehicle.in_ground = False

    def _tidy_ground(self, picture: U8, vehicles: list[Vehicle], time_s: float) -> None:
        spared = self._bodies_of(vehicles, time_s) if self.ground.covered else 0
        self._scenery.note()
        due, self.in_the_way = (
            self.in_the_way or time_s >= self._next_examination or time_s - self._stirred_at > QUIET_S,
            False,
        )
        if due and not self.searches and (blob := self._scenery.doubtful(spared, self.bodies.plate_cells**2)):
            self._next_examination = time_s + EXAMINE_S
            self.searches.append(self._examine(blob, picture.copy(), vehicles, spared))
        if lasting := self._scenery.lasting(time_s) & ~spared:
            for vehicle in vehicles:
                if vehicle.in_place and vehicle.cells & lasting:  # it becomes ground; if it was, it has long gone
                    vehicle.in_ground = not vehicle.in_ground
            self._learn(*self.ground.as_ground(lasting, spared))

    def _bodies_of(self, vehicles: list[Vehicle], time_s: float) -> Cells:
        """The cells that are never taken for ground."""
        cells = 0
        for vehicle in vehicles:
            lately = vehicle.in_place and not vehicle.in_ground and time_s - vehicle.stay.seen_at < BECOMES_SCENERY_S
            if vehicle.track or lately:
                cells |= around(self.grid, vehicle.way.place, BODY)
        return cells

    def _examine(self, blob: Cells, picture: U8, vehicles: list[Vehicle], spared: Cells) -> Iterator[None]:
        look = self.ground.as_ground(blob, spared)
        if (yield from self._scenery.is_no_vehicle(blob, picture, self.bodies.plate_cells / self.grid.columns)):
            for vehicle in vehicles:
                front = around(self.grid, vehicle.way.place, FRONT)
                if not vehicle.track and 2 * (front & blob).bit_count() > front.bit_count():
                    vehicle.in_ground = False
            self._learn(*look)

    def _learn(self, cells: Cells, logs: Logs) -> None:
        self.ground.learn(cells, logs)
        self.bodies.unread = [
            thing for thing in self.bodies.unread if 2 * (thing.cells & cells).bit_count() < thing.cells.bit_count()
        ]

    def trace_back(self, vehicle: Vehicle, picture: U8, axis: Axis | None, time_s: float) -> None:
        """Finds out, over the next frames, where a vehicle came from before its plate was seen."""
        vehicle.traced = True
        self._check_ground(vehicle)
        self.searches.appendleft(self._trace_back(vehicle, picture.copy(), axis, time_s))

    def _trace_back(self, vehicle: Vehicle, picture: U8, axis: Axis | None, time_s: float) -> Iterator[None]:
        place, stills = vehicle.way.place, self._film.stills()
        cells = (
            around(self.grid, place, FRONT) if vehicle.in_ground else around(self.grid, place, FACE) & self.ground.solid
        )
        found = yield from trace(self.grid, picture, cells, place, reversed(stills))
        if vehicle.way.heading:
            return
        if found and distance(found.place, place) >= SETS_OFF:
            vehicle.way.restart(found.place, axis, time_s)
        elif found and found.time_s - self._film.began_at <= BEGINNING_S:
            vehicle.stay.there_first = True

    def search(self, elapsed_s: float) -> None:
        for _ in range(max(1, round(min(elapsed_s, LOOK_S) / SEARCH_S))):
            if self.searches and next(self.searches[0], self) is self:
                self.searches.popleft()
