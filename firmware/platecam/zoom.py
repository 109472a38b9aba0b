"""Proof from the pixels that a plate is growing or shrinking.

A track's box takes its size from whichever detector window fits best, and can jump by a third from one frame to the
next. Taken at its word, one car in twenty that backs away head-on would seem to arrive.
"""

import cv2

from platecam.engine.results import Box
from platecam.sources.frame import U8, Frame

STEP = 1.1  # a change of size shows at half of this; lower: sooner, and a fast car outruns it
SAME = 0.6  # correlation below which the plate is not recognised at any size
PLATE, AROUND = (56, 14), (88, 34)  # in cells, of which 64 span the box


class Zoom:
    def __init__(self, frame: Frame, box: Box) -> None:
        self.steps = 0  # times in a row that it has grown or, below 0, shrunk
        self._remember(frame, box)

    def see(self, frame: Frame, box: Box) -> None:
        scores = {}
        for step in (0, 1, -1):
            around = _cut(frame.luma, box, self._cell_px * STEP**step, AROUND)
            scores[step] = cv2.matchTemplate(around, self._plate, cv2.TM_CCOEFF_NORMED).max()
        best = max(scores, key=scores.__getitem__)
        if best and scores[best] >= SAME:
            self.steps = self.steps + best if self.steps * best > 0 else best
        if best or scores[best] < SAME:
            self._remember(frame, box)

    def _remember(self, frame: Frame, box: Box) -> None:
        self.since = frame.at  # it has been recognised at this size from then on
        self._cell_px = box[2] / 64
        self._plate = _cut(frame.luma, box, self._cell_px, PLATE)


def _cut(luma: U8, box: Box, cell_px: float, cells: tuple[int, int]) -> U8:
    """The picture around the box's centre, with the frame's edge drawn out where it ends."""
    size = max(1, round(cells[0] * cell_px)), max(1, round(cells[1] * cell_px))
    part = cv2.getRectSubPix(luma, size, (box[0] + box[2] // 2, box[1] + box[3] // 2))
    return cv2.resize(part, cells, interpolation=cv2.INTER_AREA)
