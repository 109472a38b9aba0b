"""Proof from the pixels that a standing plate has not moved.

Someone walking past a waiting car drags and shrinks its track, and leaves half a plate to be read. Taken at its word
the track then backs up and returns, or is another car, and either would pulse the gate again.
"""

import numpy as np
from numpy.typing import NDArray

from platecam.engine.results import Box
from platecam.sources.frame import U8

STRIPS = 8  # about a character each
AGREEING = 2  # one strip can agree by chance with the next car's plate
NEARLY_ALL = 6  # the middle of a plate stays put while it backs away head-on
SAME = 0.85  # correlation; a shift by a stroke's width takes it far below
PLAIN = 6.0  # a strip whose grey levels spread less shows nothing


class Pin:
    def __init__(self, luma: U8, box: Box) -> None:
        self.box = box
        self._shape = luma.shape
        strips = self._cut(luma)
        centred = strips - strips.sum(axis=1, keepdims=True) / max(strips.shape[1], 1)
        self._strips = centred / _lengths(strips)[:, None]

    def holds(self, luma: U8, strips: int = AGREEING) -> bool:
        """Whether some part of the plate still looks as it did, in the same pixels, in whatever light."""
        if luma.shape != self._shape:
            return False
        now = self._cut(luma)  # ours have mean 0, so these need no centring
        return bool(np.count_nonzero(np.vecdot(now, self._strips) > SAME * _lengths(now)) >= strips)

    def _cut(self, luma: U8) -> NDArray[np.float64]:
        """One row for each strip."""
        x, y, width, height = self.box
        step = 1 + width // 160
        # The middle rows only: a plate's straight edges look the same after a move along them.
        part = luma[max(y, 0) + height // 4 : y + height - height // 4 : step, max(x, 0) : x + width : step]
        across = part.shape[1] // STRIPS
        return part[:, : across * STRIPS].T.astype(np.float64, order="C").reshape(STRIPS, across * len(part))


def _lengths(strips: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each strip less its mean; infinite for a plain one, which then agrees with nothing."""
    count = max(strips.shape[1], 1)
    squares = np.vecdot(strips, strips) - np.add.reduce(strips, 1) ** 2 / count
    return np.sqrt(np.where(squares > PLAIN**2 * count, squares, np.inf))
