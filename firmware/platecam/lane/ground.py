"""The empty lane, learnt as the day goes on, and which cells something covers.

Light scales the levels of neighbouring cells alike, and a thing changes the edges between them. So levels are compared
as logarithms, the light is a smooth surface through the bare cells, and a cell is covered only near changed edges.
That leaves out clouds, the exposure control and a pool of headlamp light.
"""

import numpy as np
from numpy.typing import NDArray

from platecam.core.frame import U8
from platecam.lane.cells import Cells, Grid, Mask, cells_of

Logs = NDArray[np.float32]  # one for each cell, row by row

BLACK = 16  # grey levels added before the logarithm, so that noise in the dark is no contrast
CONTRAST = 0.13  # by which a cell must differ. Lower: a grey car on grey ground is seen better, and so is a shadow
EDGE = 1.25  # times as much for the step between two cells
SWAY = 0.5  # cells by which the camera may move in the wind. Higher: vehicles on patterned ground are seen worse
WHITE = 240  # the level from which the sensor may have clipped
BURNT_OUT = 0.25  # the share of the bare cells that must turn white for a picture to say nothing
DARK_MEAN, DARK_PEAK = 20, 80  # nor does it below both of these levels
EDGE_REACH = 2  # cells from a changed edge within which a changed level is a thing's
LIGHT_KNOTS = 7  # across the picture. More: follows a cloud's edge better, and takes more of a plain van for light
DRIFT = 0.25  # of the difference, each look. Higher: follows moving shade sooner, and swallows a creeping car sooner
RESTLESS_STEP = 0.012  # towards the usual change of a cell from look to look: leaves, rain, flicker
RESTLESS_MARGIN = 2.0  # times that usual change
PLAINER = 0.6  # the share of its detail below which a place has been left, not taken
_LOG = np.log(np.arange(256) + BLACK).astype(np.float32)
_LOG_WHITE = _LOG[WHITE]


def _tents(cells: int, knots: int) -> NDArray[np.float32]:
    """Each cell's share in each knot, for linear interpolation."""
    places = np.linspace(0, knots - 1, cells)
    return np.maximum(0, 1 - abs(places[:, None] - np.arange(knots))).astype(np.float32)


class Ground:
    def __init__(self, grid: Grid, picture: U8) -> None:
        self._grid = grid
        self.edges: Cells = 0  # where the picture's edges are not the ground's
        self.covered: Cells = 0
        self.solid: Cells = 0  # with the plain parts that join them: a bonnet has no edges of its own
        self._detail: Cells | None = None
        self.light = 0.0  # the logarithm of the mean gain
        self._logs: Logs = _LOG.take(picture.reshape(-1))  # in the light that it began in
        self._difference = self._before = self._restless = np.zeros_like(self._logs)  # of the last two looks
        self._white = self._logs >= _LOG_WHITE
        self._bare = np.ones(grid.size, bool)
        self._across = _tents(grid.columns, LIGHT_KNOTS)
        self._down = _tents(grid.rows, max(2, round(LIGHT_KNOTS * grid.rows / grid.columns)))
        self._allow()

    def _allow(self) -> None:
        """How far each cell may be from the ground."""
        logs, slope = self._logs, np.zeros_like(self._logs)
        for step in (1, self._grid.columns):
            change = abs(logs[step:] - logs[:-step])
            np.maximum(slope[step:], change, out=slope[step:])
            np.maximum(slope[:-step], change, out=slope[:-step])
        self._allowed = CONTRAST + SWAY * slope + RESTLESS_MARGIN * self._restless
        self._edge_allowed = EDGE * self._allowed[: -self._grid.columns]

    def look(self, picture: U8, held: Cells) -> bool:
        """Finds the covered cells. False, with nothing changed, if the picture is too dark or burnt out to tell.

        The `held` cells are a vehicle's, and are not learnt from even where they look like the ground.
        """
        grid, levels = self._grid, picture.reshape(-1)
        white = levels >= WHITE
        if self._is_blind(levels, white):
            return False
        difference = _LOG.take(levels) - self._logs
        self.edges, self._detail = self._changed_edges(difference), None
        near_edges = self.edges and grid.grown(self.edges, EDGE_REACH)
        difference -= self._light(difference, ~grid.mask(self.solid | held | grid.shrunk(near_edges, EDGE_REACH)))
        if self.edges or self.solid or held:
            differs = cells_of(abs(difference) > self._allowed) | self.edges
            thick = grid.grown(grid.shrunk(grid.grown(differs), 2))  # without small holes, lines and specks
            self.covered = thick and grid.grown(grid.shrunk(thick & near_edges))
            before, self.solid = self.solid, grid.joined(self.covered, thick)
            self._bare = ~grid.mask(grid.grown(self.solid) | before | held)
        self._logs += DRIFT * (difference * (self._bare > white))
        self._before, self._difference, self._white = self._difference, difference, white
        return True

    def _is_blind(self, levels: U8, white: Mask) -> bool:
        count = np.count_nonzero(white)
        if count < BURNT_OUT**2 * len(levels):
            return levels.item(0) < DARK_PEAK and bool(levels.max() < DARK_PEAK and levels.mean() < DARK_MEAN)
        bare = max(int(np.count_nonzero(self._bare)), BURNT_OUT * len(levels))
        return bool(
            count > BURNT_OUT * bare and np.count_nonzero((white > self._white) & self._bare) > BURNT_OUT * bare
        )

    def _changed_edges(self, difference: Logs) -> Cells:
        columns = self._grid.columns
        here = difference[:-columns]
        steepest = np.maximum(abs(difference[1 : 1 - columns] - here), abs(difference[columns:] - here))
        return cells_of(steepest > self._edge_allowed) & self._grid.inner

    def _light(self, difference: Logs, bare: Mask) -> Logs:
        """The mean difference of the bare cells around each knot, and of them all where a knot has none."""
        weights = np.empty((2, self._grid.size), np.float32)
        weights[0] = bare
        np.multiply(weights[0], difference, out=weights[1])
        counts, sums = self._down.T @ weights.reshape(2, self._grid.rows, -1) @ self._across
        self.light = float(weights[1].sum()) / (np.count_nonzero(bare) + 1)
        knots = (sums + self.light) / (counts + 1)
        return (self._down @ knots @ self._across.T).reshape(-1)  # type: ignore[no-any-return]

    @property
    def detail(self) -> Cells:
        """The changed edges that lie close to others, unlike the lone outline of a shadow or a coat."""
        if self._detail is None:
            grid = self._grid
            dense = grid.shrunk(grid.grown(self.edges & self.covered, EDGE_REACH), EDGE_REACH + 1)
            self._detail = dense and self.edges & grid.grown(dense, EDGE_REACH)
        return self._detail

    def learn_restlessness(self, except_: Cells) -> None:
        """Call after a look, now and then. Steps towards the median change, which a passing car hardly moves."""
        step = np.sign(abs(self._difference - self._before) - self._restless) * np.float32(RESTLESS_STEP)
        self._restless = np.maximum(self._restless + (step * ~self._grid.mask(except_) if except_ else step), 0)
        self._allow()

    def picture(self) -> U8:
        return (np.exp(self._logs) - BLACK + 0.5).clip(0, 255).astype(np.uint8).reshape(self._grid.rows, -1)

    def stirring(self) -> Cells:
        """What has changed between the last two looks."""
        return cells_of(abs(self._difference - self._before) > self._allowed)

    def is_plainer(self, cells: Cells) -> bool:
        """Whether the picture has less detail there than the ground, as when something that was learnt has left."""
        mask = self._grid.mask(cells)
        now, learnt = (
            np.hypot(*np.gradient(logs.reshape(self._grid.rows, -1))).reshape(-1)[mask].sum()
            for logs in (self._logs + self._difference, self._logs)
        )
        return bool(now < PLAINER * learnt)

    def as_ground(self, cells: Cells, except_: Cells) -> tuple[Cells, Logs]:
        """What these cells and their plain parts show now, to `learn` later."""
        cells = self._grid.grown(self._grid.joined(cells, self.solid & ~except_), 2) & ~except_
        return cells & ~cells_of(self._white), self._logs + self._difference

    def learn(self, cells: Cells, logs: Logs) -> None:
        mask = self._grid.mask(cells)
        self._logs[mask], self._difference = logs[mask], self._difference * ~mask
        self.covered, self.solid, self._detail = self.covered & ~cells, self.solid & ~cells, None
        self._allow()
