"""Sets of cells of the lane's small picture, as the bits of an integer: far quicker than arrays at this size."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Cells = int  # bit `row * columns + column`
Mask = NDArray[np.bool_]


def cells_of(mask: Mask) -> Cells:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


class Grid:
    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns, self.size = rows, columns, rows * columns
        self.all: Cells = (1 << self.size) - 1
        self._first_column = self.all // ((1 << columns) - 1)
        self._not_first, self._not_last = self.all ^ self._first_column, self.all ^ self._first_column << columns - 1
        self.inner = self._not_first & self._not_last & self.all >> columns & self.all << columns
        self.y, self.x = np.indices((rows, columns), np.float32).reshape(2, -1) + np.float32(0.5)  # of each centre
        self._columns_before = lru_cache(None)(lambda column: self._first_column * ((1 << column) - 1))

    def mask(self, cells: Cells) -> Mask:
        packed = np.frombuffer(cells.to_bytes((self.size + 7) // 8, "little"), np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(np.bool_)

    def box(self, left: float, top: float, right: float, bottom: float) -> Cells:
        rows, columns, before = self.rows, self.columns, self._columns_before
        first, end = min(max(round(top), 0), rows), min(max(round(bottom), 0), rows)
        across = before(min(max(round(right), 0), columns)) ^ before(min(max(round(left), 0), columns))
        return across & ((1 << end * columns) - (1 << first * columns))

    def grown(self, cells: Cells, steps: int = 1) -> Cells:
        for _ in range(steps):
            cells |= (cells & self._not_last) << 1 | (cells & self._not_first) >> 1
            cells |= cells << self.columns | cells >> self.columns
        return cells & self.all

    def shrunk(self, cells: Cells, steps: int = 1) -> Cells:
        """The picture's edge takes nothing away."""
        return self.all ^ self.grown(self.all ^ cells, steps)

    def joined(self, seed: Cells, within: Cells) -> Cells:
        """The cells of `within` that can be reached from `seed` by steps along rows and columns."""
        before, cells, columns, runs = 0, seed & within, self.columns, within & self._not_last
        while cells != before:
            before = cells
            cells |= ((cells & runs) + runs ^ runs) & within  # a carry runs to the right end of each row's stretch
            cells |= (cells & self._not_first) >> 1 & within
            cells |= (cells << columns | cells >> columns) & within
            cells |= (cells << columns | (cells & self._not_first) >> 1) & within
        return cells

    def blobs(self, cells: Cells) -> Iterator[Cells]:
        while cells:
            blob = self.joined(cells & -cells, cells)
            cells ^= blob
            yield blob

    def bounds(self, cells: Cells) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of a set that is not empty."""
        top, bottom = ((cells & -cells).bit_length() - 1) // self.columns, (cells.bit_length() - 1) // self.columns + 1
        rows = self.rows
        while rows > 1:  # fold the rows onto the first
            rows = (rows + 1) // 2
            cells = cells & (1 << rows * self.columns) - 1 | cells >> rows * self.columns
        return (cells & -cells).bit_length() - 1, top, cells.bit_length(), bottom
