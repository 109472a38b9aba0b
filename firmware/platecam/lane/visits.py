"""Which plate is whose: the one place that decides whether a track shows a vehicle that is known already."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from platecam.core.frame import Frame
from platecam.core.plates import part_of, plate_key
from platecam.core.results import Plate, Track
from platecam.core.zone import Zone
from platecam.lane.cells import Cells
from platecam.lane.stays import SAME_PLACE, Remembered, digest, go_on, with_reading
from platecam.lane.vehicles import Change, Vehicle
from platecam.lane.way import Place, Way, distance

STANDS_S = 0.9  # a plate that has stayed in one place for this long stands
TRUE_S = 1.0  # a plate that was not read for longer may be half hidden, so its place says nothing of its way
IN_SIGHT_S = 0.5  # a track that was not located for longer may be following something else
BLINK_S = 0.6  # a like text this soon, and about where it should be, is the same plate
AWAITED_S = 5.0  # after a gap in the video, a visit is kept open for this long in case its plate is still there
CORRECTS = 0.97  # a vote this confident replaces the reported text even if that had more
WORTH_NOTING = 0.95  # a vote this confident counts as a reading of its vehicle even before it is safe
CAPTION_MARGIN = 0.15  # of the height, top and bottom: where cameras write their name and clock
LEAVING_S = 0.3  # a plate that would be out of the picture by then has gone out of it

Claim = Callable[[Place], tuple[Cells, bool]]  # the body at a place, and whether it was seen to drive up unread


@dataclass(slots=True)
class Sighting:
    """One track. Its way is its own until its text shows whose plate it is."""

    track: Track
    way: Way
    first_at: float
    vehicle: Vehicle | None = None
    plate: Plate | None = None  # the vote that was last taken in
    readings: list[Plate] = field(default_factory=list)  # its likely votes that were not safe, until a stay has them
    fragment: bool = False  # it shows only a part of its vehicle's plate

    def note(self, plate: Plate) -> None:
        if plate.confidence >= WORTH_NOTING:
            self.readings = with_reading(self.readings, plate)


class Visits:
    def __init__(self, hold_s: float) -> None:
        self.open: list[Vehicle] = []
        self.sightings: dict[int, Sighting] = {}
        self.remembered = Remembered(hold_s)
        self._awaited: list[Vehicle] = []
        self._zone, self._width, self._height, self.began_at = Zone(), 1, 1, 0.0

    def begin(self, zone: Zone, width: int, height: int, time_s: float) -> None:
        """The video begins, or goes on after a gap. Nothing is known to be here until it is read again."""
        for vehicle in self.open:
            vehicle.track = None
            self.remembered.add(vehicle.stay)
        self._awaited += self.open
        self.open, self.sightings = [], {}
        self._zone, self._axis, self._width, self._height, self.began_at = zone, zone.axis, width, height, time_s

    def covers(self, track: Track) -> bool:
        return self._zone.covers(track.box, self._width, self._height)

    def unread_plates(self, least_confidence: float) -> Iterator[Place]:
        """Those in the zone on which no text is safe."""
        for sighting in self.sightings.values():
            track, way = sighting.track, sighting.way
            likely = (track.plate.confidence if track.plate else 0) >= least_confidence
            in_sight = likely and not (sighting.vehicle or track.unseen) and self.covers(track)
            if in_sight and not self.is_caption(way, track.inverted, track.plate):
                yield way.place

    def is_caption(self, way: Way, inverted: bool, plate: Plate | None) -> bool:
        """Text at the top or bottom that has never moved, and is light on dark or like no country's plates."""
        at_the_edge = not CAPTION_MARGIN < way.place.y * self._width / self._height < 1 - CAPTION_MARGIN
        return at_the_edge and (inverted or (plate is not None and plate.country is None)) and not way.direction

    def update(self, tracks: list[Track], frame: Frame, elapsed_s: float, claim: Claim) -> list[Change]:
        """Takes one frame's tracks. Each vehicle whose plate is in sight then has its `track` set."""
        changes: list[Change] = []
        known, self.sightings = self.sightings, {}
        for vehicle in self.open:
            vehicle.track = None
        for track in tracks:
            self.sightings[track.id] = self._sight(known.pop(track.id, None), track, frame.steady_s)
        # Tracks that have a vehicle go first, so that a newcomer cannot take it from them.
        for sighting in sorted(self.sightings.values(), key=lambda each: (not each.vehicle, each.track.located_s)):
            track = sighting.track
            if track.safe and track.plate and not track.unseen and track.located_s <= IN_SIGHT_S:
                sighting.vehicle = sighting.vehicle or self._identify(sighting, track.plate, frame, claim, changes)
                if sighting.vehicle and not sighting.vehicle.track:  # else two tracks are on one plate
                    self._follow(sighting, sighting.vehicle, track.plate, frame, changes)
        for vehicle in self.open:
            if not vehicle.track and vehicle.last_track:
                self._lose_sight(vehicle, vehicle.last_track, elapsed_s)
        return changes

    def _place(self, track: Track) -> Place:
        (x, y, width, height), unit = track.box, self._width
        return Place((x + width / 2) / unit, (y + height / 2) / unit, track.size / unit)

    def _sight(self, sighting: Sighting | None, track: Track, time_s: float) -> Sighting:
        if sighting is None or not sighting.track.votes:  # until a whole plate is read, a part may be all that is seen
            place = self._place(track)
            sighting = Sighting(track, Way(place, place, self._axis, time_s), sighting.first_at if sighting else time_s)
            if track.plate:
                sighting.note(track.plate)
            return sighting
        if track.plate and not track.safe and track.votes != sighting.track.votes:
            sighting.note(track.plate)
        sighting.track = track
        if not (sighting.vehicle or track.located_s):
            sighting.way.go_to(self._place(track), time_s)
        return sighting

    def _identify(
        self, sighting: Sighting, plate: Plate, frame: Frame, claim: Claim, changes: list[Change]
    ) -> Vehicle | None:
        way, key = sighting.way, digest(plate)
        for vehicle in reversed(self.open):
            if _is_same(vehicle, plate, way, frame.steady_s):
                vehicle.cells |= claim(way.place)[0]
                if not (vehicle.track or _is_fragment(plate, vehicle)):
                    go_on(vehicle.stay, way, self._axis, frame.steady_s)
                return vehicle
        if not self.covers(sighting.track):
            return None
        changes += self.end([vehicle for vehicle in self.open if vehicle.stay.key == key], frame.steady_s)
        cells, came = claim(way.place)
        stay = self.remembered.stay_for(plate, way, came, self._axis, frame.steady_s)
        assert stay.way
        if awaited := next((vehicle for vehicle in self._awaited if vehicle.stay is stay), None):
            self._awaited.remove(awaited)
            vehicle = Vehicle(awaited.plate, stay, stay.way, awaited.first_at, frame.steady_s, plate.box, awaited.id)
        else:
            changes += self._give_up([vehicle for vehicle in self._awaited if vehicle.stay.key == key])
            vehicle = Vehicle(plate, stay, stay.way, sighting.first_at, frame.steady_s, plate.box)
            changes.append(Change("plate", vehicle, frame))
        vehicle.cells = cells
        self.open.append(vehicle)
        return vehicle

    def _follow(self, sighting: Sighting, vehicle: Vehicle, plate: Plate, frame: Frame, changes: list[Change]) -> None:
        track, stay = sighting.track, vehicle.stay
        while sighting.readings:
            stay.readings = with_reading(stay.readings, sighting.readings.pop())
        if plate is not sighting.plate:
            sighting.plate, sighting.fragment = plate, _is_fragment(plate, vehicle)
            if not sighting.fragment and _take_reading(vehicle, plate):
                changes.append(Change("plate_update", vehicle, frame))
        vehicle.occupied_at = frame.steady_s
        if sighting.fragment:
            return
        vehicle.track = vehicle.last_track = track
        vehicle.inverted = track.inverted
        vehicle.in_place, vehicle.gone_out, vehicle.at_the_door, stay.passed = True, False, False, False
        vehicle.box, vehicle.seen_at, stay.seen_at = track.box, frame.steady_s, frame.steady_s
        if track.located_s or track.read_s > TRUE_S:
            return
        place, way = self._place(track), vehicle.way
        vehicle.in_zone = self.covers(track)
        way.stood_first |= not way.heading and track.stood_s >= STANDS_S
        way.go_to(place, frame.steady_s)
        if stay.rest and distance(stay.rest, place) > SAME_PLACE:
            stay.rest = None
        if not stay.rest and track.stood_s >= STANDS_S:
            stay.rest, stay.rest_at = place, frame.steady_s - track.stood_s
        if len(self.open) > 1:  # whatever stood here has gone, or is hidden behind this one
            hidden = [each for each in self.open if not each.track and each.in_place and each.stay.is_at(place)]
            changes += self.end([each for each in hidden if frame.steady_s - each.stay.seen_at > BLINK_S], None)

    def _lose_sight(self, vehicle: Vehicle, track: Track, elapsed_s: float) -> None:
        """Tells a plate that has left the picture from one that something hides."""
        (left, top, width, height), frames = track.box, max(1.5, LEAVING_S / max(elapsed_s, 0.001))
        dx, dy, rim = frames * track.velocity[0], frames * track.velocity[1], track.size / 4
        inside = rim < left + dx < self._width - width - rim and rim < top + dy < self._height - height - rim
        if not inside and math.hypot(dx, dy) > rim / 2 and track.stood_s < STANDS_S:
            right, down, nearer = vehicle.way.axis or (0, 0, 0)
            forwards = vehicle.way.heading > 0 and right * track.velocity[0] + (down + nearer) * track.velocity[1] > 0
            vehicle.gone_out, vehicle.in_place, vehicle.stay.passed = True, False, forwards
        vehicle.in_ground &= track.stood_s >= STANDS_S or not vehicle.way.heading
        vehicle.last_track = None

    def expire(self, time_s: float) -> list[Change]:
        self.remembered.forget_old(time_s)
        return self._give_up(list(self._awaited)) if self._awaited and time_s - self.began_at > AWAITED_S else []

    def close(self) -> list[Change]:
        return self._give_up(list(self._awaited)) + self.end(list(self.open), None)

    def _give_up(self, awaited: list[Vehicle]) -> list[Change]:
        self._awaited = [vehicle for vehicle in self._awaited if vehicle not in awaited]
        return [Change("left", vehicle) for vehicle in awaited]

    def end(self, vehicles: list[Vehicle], left_at: float | None) -> list[Change]:
        """`left_at` is None unless they were seen to leave."""
        for vehicle in vehicles:
            self.open.remove(vehicle)
            vehicle.track, vehicle.stay.left_at = None, left_at
            self.remembered.add(vehicle.stay)
            for sighting in self.sightings.values():
                if sighting.vehicle is vehicle:
                    sighting.vehicle = sighting.plate = None
        return [Change("left", vehicle) for vehicle in vehicles]


def _is_same(vehicle: Vehicle, plate: Plate, way: Way, time_s: float) -> bool:
    """Whether a track that has just become readable, with this way so far, is this vehicle's plate again."""
    stay, jump = vehicle.stay, distance(vehicle.way.place, way.origin)
    if stay.key == digest(plate):  # unless it drove through, and now comes a second time
        return not stay.passed or jump < max(SAME_PLACE, distance(vehicle.way.origin, way.origin))
    blinked = not vehicle.track and time_s - stay.seen_at < BLINK_S and jump < 2 * SAME_PLACE
    return (blinked or (vehicle.in_place and jump < SAME_PLACE)) and stay.resembles(plate)


def _is_fragment(plate: Plate, vehicle: Vehicle) -> bool:
    """Whether it is what is left to read of the vehicle's plate behind something."""
    whole = vehicle.plate
    return whole.confidence >= min(plate.confidence, CORRECTS) and part_of(plate_key(plate.text), plate_key(whole.text))


def _take_reading(vehicle: Vehicle, plate: Plate) -> bool:
    """Returns whether that changed the reported text."""
    vehicle.stay.readings = with_reading(vehicle.stay.readings, plate)
    reported = vehicle.plate
    news = plate.text != reported.text
    if plate.confidence < (min(reported.confidence, CORRECTS) if news else reported.confidence):
        return False
    vehicle.plate = plate
    if news:
        vehicle.stay.key = digest(plate)
    return news
