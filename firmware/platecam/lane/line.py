"""Who is first in line: whether another vehicle, read or not, is ahead of this one on its way."""

import math
from collections.abc import Iterable

from platecam.core.zone import Axis
from platecam.lane.cells import Cells, Grid, cells_of
from platecam.lane.vehicles import BODY, around
from platecam.lane.way import SETS_OFF, Place, Way, offset

# Lengths are in plate widths, and areas in their squares. A car is about 3.5 wide.
IN_LINE = (
    1.4  # how far beside its way another plate may be, in the sum of both widths. Higher: the next lane holds it up
)
AHEAD = 1.0  # a nearer plate is on the same vehicle
HALF_WIDTH, SPREAD = 1.2, 0.08  # of the strip that it will drive over, and what that gains with each width ahead
KNOWN_AREA = 0.6  # of a known vehicle in that strip
UNKNOWN_EDGES = 0.45  # of anything else. Lower: a plain van holds it up, and so does a sharp shadow
UNKNOWN_WIDTH = 1.3  # between a person's and a motorcycle's
CLEAR_WAY = 0.5  # once it has moved this far, its own way counts and no longer the zone's

Heading = tuple[float, float]  # right and down, of length 1
_EVERY_WAY = [(math.cos(turn * math.tau / 12), math.sin(turn * math.tau / 12)) for turn in range(12)]


def ways_ahead(way: Way, axis: Axis | None, there_first: bool) -> list[Heading]:
    """The directions in the picture in which it may drive on. What is nearer to the camera is lower."""
    expected = _unit(axis[0], axis[1] + axis[2]) if axis else (0.0, 1.0)
    right, down, _ = offset(way.origin, way.place)
    if not axis and way.progress < 0:  # it is backing up
        right, down = -right, -down
    length = math.hypot(right, down)
    if length < SETS_OFF or (axis and right * expected[0] + down * expected[1] <= 0):
        return [expected] if axis or there_first or way.heading else _EVERY_WAY
    return [_unit(right, down)] if length >= CLEAR_WAY or not axis else [_unit(right, down), expected]


def _unit(right: float, down: float) -> Heading:
    length = math.hypot(right, down)
    return right / length, down / length


def is_plate_ahead(place: Place, way: Heading, others: Iterable[Place]) -> bool:
    for other in others:
        right, down = other.x - place.x, other.y - place.y
        along, across = right * way[0] + down * way[1], right * way[1] - down * way[0]
        if along > AHEAD * place.size and abs(across) < IN_LINE * (place.size + other.size):
            return True
    return False


def bodies_near(grid: Grid, place: Place, known: Cells, edges: Cells) -> tuple[Cells, Cells] | None:
    """The cells of other vehicles and the changed edges beyond this one's own body, if either could be in its way."""
    area = (place.size * grid.columns) ** 2
    edges = edges and edges & ~around(grid, place, BODY)
    return (
        (known, edges) if known.bit_count() >= KNOWN_AREA * area or edges.bit_count() >= UNKNOWN_EDGES * area else None
    )


def is_body_ahead(grid: Grid, place: Place, way: Heading, known: Cells, edges: Cells) -> bool:
    size = place.size * grid.columns
    right, down = grid.x - place.x * grid.columns, grid.y - place.y * grid.columns
    along = right * way[0] + down * way[1]
    strip = cells_of((along > size / 2) & (abs(right * way[1] - down * way[0]) < HALF_WIDTH * size + SPREAD * along))
    if (known & strip).bit_count() >= KNOWN_AREA * size**2:
        return True
    if (edges & strip).bit_count() < UNKNOWN_EDGES * size**2:
        return False
    left, _, right_end, _ = grid.bounds(edges & strip)
    return right_end - left >= UNKNOWN_WIDTH * size
