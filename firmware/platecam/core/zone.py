"""The entry zone: where in the picture a vehicle counts, and which way it must drive to be let in."""

import math
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from platecam.core.results import Box

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Axis = tuple[float, float, float]  # right, down, towards the camera; length 1

AXES: dict[str, Axis] = {
    "right": (1, 0, 0),
    "left": (-1, 0, 0),
    "down": (0, 1, 0),
    "up": (0, -1, 0),
    "approaching": (0, 0, 1),
    "receding": (0, 0, -1),
}
Direction = Literal["any", "right", "left", "down", "up", "approaching", "receding"]


class Zone(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Corners are fractions of the picture's width and height, so a zone survives a change of resolution."""

    polygon: Annotated[tuple[tuple[Fraction, Fraction], ...], msgspec.Meta(max_length=64)] = ()  # (): everywhere
    direction: Direction | tuple[float, float] = "any"  # a name, or an arrow (right, down) in the picture

    def __post_init__(self) -> None:
        if self.polygon and abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in self._edges())) < 2e-3:
            raise ValueError("`polygon` needs three or more corners, in order, around some area")
        if not isinstance(self.direction, str) and not 0 < math.hypot(*self.direction) < math.inf:
            raise ValueError("`direction` needs an arrow with some length")

    @property
    def axis(self) -> Axis | None:
        if isinstance(self.direction, str):
            return AXES.get(self.direction)
        length = math.hypot(*self.direction)
        return self.direction[0] / length, self.direction[1] / length, 0

    def _edges(self) -> list[tuple[tuple[float, float], tuple[float, float]]]:
        return list(zip(self.polygon, self.polygon[1:] + self.polygon[:1], strict=True))

    def covers(self, box: Box, width: int, height: int) -> bool:
        """Whether the box's centre is inside, in a picture of that size."""
        x, y = (box[0] + box[2] / 2) / width, (box[1] + box[3] / 2) / height
        return not self.polygon or bool(self._crossings(x, y) & 1)

    def mask(self, rows: int, columns: int) -> NDArray[np.bool_]:
        """Which cells of a grid laid over the picture have their centre inside."""
        if not self.polygon:
            return np.ones((rows, columns), bool)
        x, y = (np.arange(columns) + 0.5) / columns, (np.arange(rows)[:, None] + 0.5) / rows
        return np.asarray(self._crossings(x, y) & 1, bool)

    def _crossings(self, x: Any, y: Any) -> Any:
        """How many edges a ray to the right crosses, for one point or for arrays: odd means inside."""
        return sum(
            ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
            for (x0, y0), (x1, y1) in self._edges()
            if y0 != y1
        )

    def search_box(self, width: int, height: int, margin_px: int) -> Box | None:
        """The rectangle for the engine to search: it must hold a whole plate whose centre is on the zone's edge."""
        if not self.polygon:
            return None
        xs, ys = zip(*self.polygon, strict=True)
        left, right = max(0, int(min(xs) * width) - margin_px), min(width, int(max(xs) * width) + margin_px)
        top, bottom = (
            max(0, int(min(ys) * height) - margin_px // 2),
            min(height, int(max(ys) * height) + margin_px // 2),
        )
        return left, top, right - left, bottom - top
