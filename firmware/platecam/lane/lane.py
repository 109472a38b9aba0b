"""The lane's one door: tracks and a small picture go in, and changes and each vehicle's facts come out."""

import math
from collections.abc import Iterator

import numpy as np

from platecam.core.facts import Facts
from platecam.core.frame import U8, Frame
from platecam.core.results import Box, Plate, Track
from platecam.core.zone import Zone
from platecam.lane.bodies import STOPPED_S, VEHICLE_AREA
from platecam.lane.line import bodies_near, is_body_ahead, is_plate_ahead, ways_ahead
from platecam.lane.memory import Memory
from platecam.lane.occupancy import Occupancy
from platecam.lane.scenery import BECOMES_SCENERY_S
from platecam.lane.vehicles import BODY, Change, Vehicle
from platecam.lane.visits import STANDS_S, Visits
from platecam.lane.way import Place, Way, offset

VACANT_S = 0.5  # for which a vehicle's place must be empty before its visit ends
GROUND_KEPT_S = 600.0  # after a longer gap the light has changed too much, and the ground is learnt anew
TRACE_AFTER_S = 0.5  # of standing with no way of its own
CLEAR_S = 0.4  # for which the way must be clear before a waiting vehicle has its turn: more than one look
CREEP = 0.05  # plate widths a second: a vehicle that goes back faster is not waiting
STARTING_S = 10.0  # a vehicle that was there first is part of the learnt ground, so only its plate can show it
LIKELY = 0.5  # the confidence from which an unsafe reading holds the line. Lower: so do signs and railings
CAPTION_MARGIN = 0.15  # of the height, top and bottom: where cameras write their name and clock
SMALLEST_GRID = 4  # cells a side; a smaller picture shows no plate either


class Lane:
    def __init__(self, min_plate_px: int, hold_s: float = 0.0, memory: Memory | None = None) -> None:
        """`hold_s`: for how long after a gap a plate anywhere in the picture goes on with its stay."""
        self._min_plate_px, self._hold_s, self._visits = min_plate_px, hold_s, Visits(hold_s)
        self._memory: Memory | None = memory or Memory()  # until the video begins
        self._at = self._memory.at
        self._occupancy: Occupancy
        self._suspected_at = math.inf  # since when only the loop detector or a plate's outline has shown a vehicle

    @property
    def vehicles(self) -> list[Vehicle]:
        """Those whose plate was read."""
        return self._visits.open

    def begin(self, zone: Zone, picture: U8, frame: Frame) -> None:
        """The video begins, goes on after a gap, or has another size or zone.

        `picture` is the engine's small one, which each of its steps renews.
        """
        height, width = frame.luma.shape
        if self._memory:
            ground, self._visits.remembered.stays = self._memory.picture(), self._memory.stays(frame.at)
        else:
            ground = self._occupancy.ground.picture()
        self._visits.begin(zone, width, height, frame.at)
        self._axis, self._height, self._began_at, self._doubted_at = zone.axis, height, frame.at, frame.at
        self._picture = picture = _usable(picture)
        self._memory = None
        known = ground is not None and ground.shape == picture.shape and frame.at - self._at < GROUND_KEPT_S
        self._occupancy = Occupancy(zone, picture, self._min_plate_px / width, frame.at, ground if known else None)

    def update(self, tracks: list[Track], frame: Frame, on_loop: bool | None) -> list[Change]:
        """`on_loop` is the loop detector's word, if there is one."""
        visits, occupancy, elapsed_s = self._visits, self._occupancy, frame.at - self._at
        self._at = frame.at
        if not frame.trusted:
            self._doubted_at = frame.at
        changes: list[Change] = []
        if tracks or visits.sightings:
            changes += visits.update(tracks, frame, elapsed_s, occupancy.bodies.claim)
        if frame.at + elapsed_s / 2 >= occupancy.next_look:
            changes += occupancy.look(self._picture, visits.open, frame)
            changes += self._end_vacated(frame.at) + visits.expire(frame.at) + self._report_unseen(frame, on_loop)
        if occupancy.searches:
            occupancy.search(elapsed_s)
        return changes

    def close(self) -> list[Change]:
        """The source has ended, and so has every visit."""
        return self._visits.close()

    def _end_vacated(self, at: float) -> list[Change]:
        changes = []
        for vehicle in [each for each in self._visits.open if at - each.occupied_at > VACANT_S]:
            had_a_body = vehicle.most_cells >= VEHICLE_AREA / 2 * self._occupancy.bodies.plate_cells**2
            changes += self._visits.end([vehicle], at if had_a_body or vehicle.gone_out else None)
        return changes

    def _report_unseen(self, frame: Frame, on_loop: bool | None) -> list[Change]:
        """One no_read for a vehicle that covers no cell, but is on the loop or shows an unreadable plate."""
        starting = frame.at - self._began_at < STARTING_S or self._suspected_at != math.inf
        suspected = on_loop or (starting and any(self._unread_plates(0)))
        if not suspected:
            self._suspected_at = math.inf
        elif self._visits.open or self._occupancy.bodies.unread:
            self._suspected_at = math.nan  # it is accounted for, until the sign of it ends
        elif self._suspected_at == math.inf:
            self._suspected_at = frame.at
        elif frame.at - self._suspected_at >= STOPPED_S:
            self._suspected_at = math.nan
            return [Change("no_read", None, frame)]
        return []

    def _unread_plates(self, least_confidence: float) -> Iterator[Place]:
        """Those in the zone on which no text is safe."""
        for sighting in self._visits.sightings.values():
            track, way = sighting.track, sighting.way
            likely = (track.plate.confidence if track.plate else 0) >= least_confidence
            in_sight = likely and not (sighting.vehicle or track.unseen) and self._visits.covers(track)
            if in_sight and not self._is_caption(track.box, track.inverted, track.plate, way):
                yield way.place

    def _is_caption(self, box: Box, inverted: bool, plate: Plate | None, way: Way) -> bool:
        """Text at the top or bottom that has never moved, and is light on dark or like no country's plates."""
        at_the_edge = not CAPTION_MARGIN < (box[1] + box[3] / 2) / self._height < 1 - CAPTION_MARGIN
        return at_the_edge and (inverted or (plate is not None and plate.country is None)) and not way.direction

    def facts(self, vehicle: Vehicle, frame: Frame, on_loop: bool | None) -> Facts:
        """Of a vehicle whose plate is in sight. What takes a search to know is begun now, and shows in later ones."""
        track, stay = vehicle.track, vehicle.stay
        assert track and track.plate
        if track.stood_s >= TRACE_AFTER_S and not (vehicle.way.heading or vehicle.traced):
            self._occupancy.trace_back(vehicle, self._picture, self._axis, frame.at)
        return Facts(
            plate=track.plate,
            readings=stay.readings,
            read_s=track.read_s if track.read_s <= frame.at - self._doubted_at else math.inf,
            first_in_line=self._is_first_in_line(vehicle, track, frame.at),
            arriving=self._is_arriving(vehicle, track),
            came_at=vehicle.way.came_at,
            pulsed_at=stay.pulsed_at,
            stood_s=track.stood_s,
            here_s=frame.at - stay.rest_at if stay.rest else 0.0,
            live=frame.trusted,
            on_loop=on_loop,
        )

    def _is_arriving(self, vehicle: Vehicle, track: Track) -> bool | None:
        way = vehicle.way
        if not self._axis or way.heading:
            return not self._axis or way.heading > 0
        waits = track.stood_s >= STANDS_S and way.progress > -CREEP * track.stood_s
        return True if vehicle.stay.there_first and waits else None

    def _is_first_in_line(self, vehicle: Vehicle, track: Track, at: float) -> bool:
        if self._is_held_up(vehicle):
            self._occupancy.in_the_way = True
            vehicle.clear_at = at + CLEAR_S * (track.stood_s > TRACE_AFTER_S)
            return False
        return at >= vehicle.clear_at

    def _is_held_up(self, vehicle: Vehicle) -> bool:
        occupancy, place = self._occupancy, vehicle.way.place
        others = [each for each in self._visits.open if each is not vehicle]
        plates = list(self._places_of_others(vehicle, others)) if others or len(self._visits.sightings) > 1 else []
        known = 0
        for other in others:
            known |= other.cells
        for thing in occupancy.bodies.unread:
            known |= thing.cells if thing.wide else 0
        edges = occupancy.ground.detail & occupancy.zone & ~vehicle.cells
        bodies = bodies_near(occupancy.grid, place, known, edges)
        return bool(plates or bodies) and any(
            is_plate_ahead(place, way, plates) or (bodies and is_body_ahead(occupancy.grid, place, way, *bodies))
            for way in ways_ahead(vehicle.way, self._axis, vehicle.stay.there_first)
        )

    def _places_of_others(self, vehicle: Vehicle, others: list[Vehicle]) -> Iterator[Place]:
        for other in others:
            caption = other.in_ground and self._is_caption(other.box, other.inverted, other.plate, other.way)
            if other.in_place and other.in_zone and not caption and self._at - other.seen_at < BECOMES_SCENERY_S:
                yield other.way.place
        for place in self._unread_plates(LIKELY):
            right, down, _ = offset(vehicle.way.place, place)
            if abs(right) > BODY[0] or not -BODY[1] < down < BODY[2]:  # else it may be lettering on this very vehicle
                yield place

    def memory(self) -> Memory:
        """A vehicle that was seen to leave is left out as soon as its pulse no longer matters."""
        if self._memory:
            return self._memory
        kept = [
            stay
            for stay in self._visits.remembered.stays
            if stay.left_at is None or (stay.pulsed_at is not None and self._at - stay.pulsed_at < self._hold_s)
        ]
        ground = self._occupancy.ground.picture()
        return Memory(self._at, [vehicle.stay for vehicle in self._visits.open], kept, ground.tobytes(), len(ground))


def _usable(picture: U8) -> U8:
    return picture if min(picture.shape) >= SMALLEST_GRID else np.zeros((SMALLEST_GRID, SMALLEST_GRID), np.uint8)
