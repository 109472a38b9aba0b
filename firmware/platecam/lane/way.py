"""Which way a vehicle has gone, from the places at which the engine located its plate."""

import math
from typing import NamedTuple

import msgspec

from platecam.core.zone import AXES, Axis

# Distances are in plate widths, about half a metre each.
SETS_OFF = 0.25  # lower: the direction is known sooner, and a rocking car gets one
TURNS = 0.5  # how far a car must go back before that counts as reversing
GROWTH = 2.0  # widths towards the camera for each factor of e in size, so that setting off head-on is 13%
ASIDE = 4.0  # a vehicle that goes this many times further across the way than along it is cross traffic


class Place(NamedTuple):
    """A plate's centre and size, in widths of the picture, so that it outlives a change of resolution."""

    x: float
    y: float
    size: float


def offset(start: Place, end: Place) -> Axis:
    """Right, down and towards the camera."""
    return (end.x - start.x) / start.size, (end.y - start.y) / start.size, GROWTH * math.log(end.size / start.size)


def distance(start: Place, end: Place) -> float:
    return math.hypot(*offset(start, end))


def _along(axis: Axis, moved: Axis) -> float:
    return axis[0] * moved[0] + axis[1] * moved[1] + axis[2] * moved[2]


class Way(msgspec.Struct):
    """Progress along the zone's direction or, where none is set, along the way that the vehicle came."""

    origin: Place
    place: Place
    axis: Axis | None
    came_at: float  # when it was first seen, or last went forwards again after backing up
    heading: int = 0  # 1 forwards, -1 backwards, 0 until it has moved along the axis
    furthest: float = 0.0  # the progress at which it would turn round
    stood_first: bool = False

    def go_to(self, place: Place, time_s: float) -> None:
        self.place = place
        moved = offset(self.origin, place)
        if self.axis is None:
            if (length := math.hypot(*moved)) < SETS_OFF:
                return
            # One that was first seen standing shows no way in. Unless it then comes nearer, it is backing up.
            if self.stood_first and moved[1] + moved[2] < length / 2:
                length = -length
            self.axis = moved[0] / length, moved[1] / length, moved[2] / length
        progress = _along(self.axis, moved)
        gone = progress - self.furthest
        if gone * self.heading > 0:
            self.furthest = progress
        elif abs(gone) >= (
            TURNS if self.heading else max(SETS_OFF, math.hypot(*moved[:2]) / ASIDE * (not self.axis[2]))
        ):
            self.came_at = time_s if self.heading < 0 else self.came_at
            self.heading, self.furthest = (1 if gone > 0 else -1), progress

    def restart(self, origin: Place, axis: Axis | None, time_s: float) -> None:
        """It turns out to have come from elsewhere, or the zone's direction has changed."""
        self.origin, self.axis, self.heading, self.furthest, self.stood_first = origin, axis, 0, 0.0, False
        self.go_to(self.place, time_s)

    @property
    def progress(self) -> float:
        return _along(self.axis, offset(self.origin, self.place)) if self.axis else 0.0

    @property
    def direction(self) -> str | None:
        """The main way it has gone in the picture, or None if it has stayed where it was."""
        right, down, nearer = offset(self.origin, self.place)
        if max(abs(right), abs(down), abs(nearer)) < SETS_OFF:
            return None
        return max(AXES, key=lambda name: _along(AXES[name], (right, down, nearer / GROWTH)))
