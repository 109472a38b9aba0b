"""What is known of one vehicle's stay, and whether a plate that is read again goes on with it."""

import hashlib

import msgspec

from platecam.core.plates import alike, part_of, plate_key
from platecam.core.results import Plate
from platecam.core.zone import Axis
from platecam.lane.way import Place, Way, distance

SAME_PLACE = 0.75  # plate widths
VANISHED_S = 10.0  # a vehicle that is back in its place this soon, and was not seen to come, never left
MAX_READINGS = 8  # different texts of one vehicle
MAX_REMEMBERED = 32
REMEMBERED_S = 24 * 3600.0  # a car that is parked unreadable for longer begins a new stay


class Stay(msgspec.Struct, eq=False):
    key: str  # the digest of its text
    way: Way | None  # None in a record of the first format, which had no places
    seen_at: float
    readings: list[Plate] = []  # the most confident one of each text
    pulsed_at: float | None = None
    rest: Place | None = None  # where it has been since `rest_at`
    rest_at: float = 0.0
    there_first: bool = False  # it was in its place when the video began
    left_at: float | None = None  # when it was seen to leave
    passed: bool = False  # forwards, out of the picture

    def resembles(self, plate: Plate) -> bool:
        """Whether this could be a worse or a better reading of its plate."""
        key = plate_key(plate.text)
        known = (plate_key(each.text) for each in self.readings)
        return any(alike(key, other) or part_of(key, other) or part_of(other, key) for other in known)

    def may_go_on(self, time_s: float) -> bool:
        """A place that looks empty for a moment may only have been washed out by headlamps."""
        return self.left_at is None or (time_s - self.left_at < VANISHED_S and not self.passed)

    def is_at(self, place: Place) -> bool:
        return self.way is not None and distance(self.way.place, place) < SAME_PLACE


def with_reading(readings: list[Plate], plate: Plate) -> list[Plate]:
    """Keeps the most confident one of each text."""
    if any(each.text == plate.text and each.confidence >= plate.confidence for each in readings):
        return readings
    others = [each for each in readings if each.text != plate.text]
    return sorted([*others, plate], key=lambda each: -each.confidence)[:MAX_READINGS]


def digest(plate: Plate) -> str:
    return hashlib.sha256(plate_key(plate.text).encode()).hexdigest()[:16]


def go_on(stay: Stay, way: Way, axis: Axis | None, time_s: float) -> None:
    """The stay takes in the way of a new track of its plate."""
    if stay.way is None:
        stay.way, way.came_at = way, stay.seen_at
        return
    if axis and axis != stay.way.axis:
        stay.way.restart(stay.way.origin, axis, time_s)
    stay.way.go_to(way.origin, time_s)
    stay.way.go_to(way.place, time_s)


class Remembered:
    """The stays of vehicles that are not known to be here: they have left, or the video had a gap."""

    def __init__(self, hold_s: float) -> None:
        self.stays: list[Stay] = []
        self._hold_s = hold_s

    def add(self, stay: Stay) -> None:
        self.stays = [*self.stays[1 - MAX_REMEMBERED :], stay]

    def forget_old(self, time_s: float) -> None:
        self.stays = [stay for stay in self.stays if time_s - stay.seen_at < REMEMBERED_S]

    def stay_for(self, plate: Plate, way: Way, came: bool, axis: Axis | None, time_s: float) -> Stay:
        """The same plate in the same place is the same stay, unless the vehicle `came`: it was seen to drive up."""
        key = digest(plate)
        old = next((stay for stay in reversed(self.stays) if stay.key == key), None)
        if old:
            self.stays.remove(old)
            lately = old.left_at is None and time_s - old.seen_at < self._hold_s
            if old.may_go_on(time_s) and not came and (lately or old.is_at(way.origin)):
                old.left_at, old.rest_at = None, old.rest_at + time_s - old.seen_at  # unseen time is not parked time
                go_on(old, way, axis, time_s)
                return old
        new = Stay(key, way, time_s)
        if old and not (old.passed and old.way and distance(old.way.place, way.origin) > SAME_PLACE):
            new.pulsed_at = old.pulsed_at  # it only backed off
        for stay in self.stays:  # it may be a misreading of the plate that stood here
            if stay.may_go_on(time_s) and not came and stay.is_at(way.origin) and stay.resembles(plate):
                new.readings = list(stay.readings)
        return new
