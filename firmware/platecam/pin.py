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
        self._strips = self._cut(luma)

    def holds(self, luma: U8, strips: int = AGREEING) -> bool:
        """Whether some part of the plate still looks as it did, in the same pixels, in whatever light."""
        if luma.shape != self._shape:
            return False
        return bool(np.count_nonzero((self._cut(luma) * self._strips).sum(axis=(0, 2)) > SAME) >= strips)

    def _cut(self, luma: U8) -> NDArray[np.float32]:
        """(row, strip, column), each strip with mean 0 and length 1, or all 0 if plain."""
        x, y, width, height = self.box
        step = 1 + width // 160
        # The middle rows only: a plate's straight edges look the same after a move along them.
        part = luma[max(y, 0) + height // 4 : y + height - height // 4 : step, max(x, 0) : x + width : step]
        across = part.shape[1] // STRIPS
        strips = part[:, : across * STRIPS].reshape(len(part), STRIPS, across).astype(np.float32)
        if not strips.size:
            return strips
        strips -= strips.mean(axis=(0, 2), keepdims=True)
        lengths = np.sqrt(np.square(strips).sum(axis=(0, 2), keepdims=True))
        strips /= np.where(lengths > PLAIN * np.sqrt(strips.size / STRIPS), lengths, np.inf)
        return strips
