"""The vehicles in the lane: those whose plate was read, and those known only by the cells that they cover."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from platecam.core.frame import Frame
from platecam.core.ids import new_id
from platecam.core.results import Box, Plate, Track
from platecam.lane.cells import Cells, Grid
from platecam.lane.stays import Stay
from platecam.lane.way import Place, Way

# Around a plate's centre, in plate widths: to each side, above and below.
FRONT = 1.4, 1.1, 0.35  # what is surely its own vehicle
FACE = 1.8, 1.6, 0.6  # what it is recognised by
BODY = 2.1, 3.4, 1.3  # what may be


@lru_cache(64)
def around(grid: Grid, place: Place, extent: tuple[float, float, float]) -> Cells:
    x, y, size = place.x * grid.columns, place.y * grid.columns, place.size * grid.columns
    return grid.box(x - extent[0] * size, y - extent[1] * size, x + extent[0] * size, y + extent[2] * size)


@dataclass(eq=False, slots=True)
class Vehicle:
    """One whose plate was read. It outlives the plate's track, and stays while its place is occupied."""

    plate: Plate  # as last reported
    stay: Stay
    way: Way  # the stay's
    first_at: float
    seen_at: float
    box: Box  # where its plate was last in sight
    id: str = field(default_factory=new_id)  # of its visit
    track: Track | None = None  # None while its whole plate is not in sight
    last_track: Track | None = None
    in_zone: bool = True
    cells: Cells = 0
    most_cells: int = 0
    in_place: bool = True  # it is where its plate was last seen
    in_ground: bool = False  # it was learnt as part of the ground, so it covers no cell until it moves
    gone_out: bool = False  # its plate has left the picture
    at_the_door: bool = False  # and its body was seen at that edge
    occupied_at: float = 0.0  # when something last showed that it is here
    light: float = 0.0  # the ground's, when its plate was last in sight
    clear_at: float = 0.0  # from when it counts as first in line
    traced: bool = False
    inverted: bool = False


@dataclass(eq=False, slots=True)
class Unread:
    """Something of a vehicle's size and detail on which no plate was read."""

    cells: Cells
    born_at: float
    origin: tuple[float, float]  # its middle, in cells
    rest: Cells  # the cells that it has covered since `rest_at`
    rest_at: float
    travelled: float = 0.0  # in plate widths
    wide: bool = True  # it is still as wide as a vehicle
    proven: bool = False  # it has driven up and stopped at that width
    reported: bool = False
    picture: Frame | None = None  # in which it was largest
    picture_cells: int = 0


@dataclass(frozen=True, slots=True)
class Change:
    kind: Literal["plate", "plate_update", "left", "no_read"]
    vehicle: Vehicle | None = None
    picture: Frame | None = None
