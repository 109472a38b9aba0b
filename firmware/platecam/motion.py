"""How one plate has moved: which way, whether it stands, and whether it backed up and came again."""

import math

from platecam.engine.results import Box
from platecam.zone import AXES, Axis

# Distances are in plate widths, about half a metre each.
STILL = 0.15  # lower: a creeping car stops counting as standing, but so does a jittery box
SETS_OFF = 0.25  # lower: the direction is known sooner, and a rocking car gets one
TURNS = 0.5  # how far a car must go back before that counts as reversing
GROWTH = 1.0  # a plate must grow by 28% to be approaching, since the width of its box can be a fifth off
STANDING_S = 1.0
SMOOTH = 5  # boxes in the median, since one that is a fifth too wide would look like a car approaching


def offset(start: Box, end: Box) -> Axis:
    """From one box to the other: right, down and towards the camera, in widths of the first."""
    (x, y, width, height), (end_x, end_y, end_width, end_height) = start, end
    unit = width or 1
    return (
        (end_x - x + (end_width - width) / 2) / unit,
        (end_y - y + (end_height - height) / 2) / unit,
        GROWTH * math.log((end_width or 1) / unit),
    )


def distance(start: Box, end: Box) -> float:
    return math.hypot(*offset(start, end))


def shift(start: Box, end: Box) -> float:
    """The distance between their centres, whatever their sizes."""
    return math.hypot(*offset(start, end)[:2])


def _along(axis: Axis, moved: Axis) -> float:
    return axis[0] * moved[0] + axis[1] * moved[1] + axis[2] * moved[2]


class Motion:
    """Follows progress along the zone's direction or, where none is set, along the way the car came."""

    def __init__(self, box: Box, at: float, axis: Axis | None) -> None:
        self.first = self.box = box
        self.first_at = self.seen_at = self.moved_at = at
        self.heading = 0  # 1 forwards, -1 backwards, 0 until it has moved along the axis
        self.returns = 0  # times it went forwards again after backing up
        self._axis = axis
        self._resting = box
        self._recent: tuple[Box, ...] = ()
        self._settled = self._stood_first = False
        self._furthest = 0.0

    def fork(self, **changes: float) -> "Motion":
        other = object.__new__(Motion)
        other.__dict__ = vars(self) | changes
        return other

    def reframe(self, x_scale: float, y_scale: float, axis: Axis | None) -> None:
        """The picture has changed size, or the zone its direction."""
        self.first, self.box, self._resting = (
            (round(x * x_scale), round(y * y_scale), round(width * x_scale), round(height * y_scale))
            for x, y, width, height in (self.first, self.box, self._resting)
        )
        self._recent = ()
        if axis and axis != self._axis:
            self._axis, self.heading, self._furthest = axis, 0, 0.0
            self._advance(_along(axis, offset(self.first, self.box)))

    def see(self, box: Box, at: float) -> None:
        self.seen_at = at
        self._recent = recent = (*self._recent[1 - SMOOTH :], box)
        if len(recent) < 3:
            return
        middle, (xs, ys, widths, heights) = len(recent) // 2, map(sorted, zip(*recent))  # noqa: B905  (slow)
        box = xs[middle], ys[middle], widths[middle], heights[middle]
        if not self._settled:
            self.first = self._resting = box
        elif box == self.box:
            return
        self.box, self._settled = box, True
        if distance(self._resting, box) > STILL:
            if self.moved_at == self.first_at:
                self._stood_first = at - self.first_at > STANDING_S
            self._resting, self.moved_at = box, at
        moved = offset(self.first, box)
        if self._axis is None:
            length = math.hypot(*moved)
            if length < SETS_OFF:
                return
            # A car first seen standing shows no way in. Take its first move as backing up, so that coming back counts.
            length = -length if self._stood_first else length
            self._axis = moved[0] / length, moved[1] / length, moved[2] / length
        self._advance(_along(self._axis, moved))

    def _advance(self, progress: float) -> None:
        gone = progress - self._furthest
        if gone * self.heading > 0:
            self._furthest = progress
        elif abs(gone) >= (TURNS if self.heading else SETS_OFF):
            self.returns += self.heading < 0
            self.heading, self._furthest = (1 if gone > 0 else -1), progress

    @property
    def stood_s(self) -> float:
        """For how long it had been standing when last seen."""
        return self.seen_at - self.moved_at

    @property
    def direction(self) -> str | None:
        """The main way it has gone in the picture, or None if it has stayed where it was."""
        moved = offset(self.first, self.box)
        name = max(AXES, key=lambda name: _along(AXES[name], moved))
        return name if _along(AXES[name], moved) >= SETS_OFF else None
