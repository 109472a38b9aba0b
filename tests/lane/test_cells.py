import cv2
import numpy as np
import pytest

from platecam.lane.cells import Grid, cells_of


@pytest.mark.parametrize("seed", range(30))
def test_sets_of_cells_agree_with_opencv(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(4, 70, 2).tolist()
    grid, square = Grid(rows, columns), np.ones((3, 3), np.uint8)
    mask = (rng.random((rows, columns)) < rng.uniform(0.1, 0.9)).astype(np.uint8)
    cells = cells_of(mask)
    assert np.array_equal(grid.mask(cells), mask.ravel())
    assert grid.grown(cells, 2) == cells_of(cv2.dilate(mask, square, iterations=2))
    assert grid.shrunk(cells) == cells_of(cv2.erode(mask, square))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    expected = {cells_of(labels == i): (x, y, x + w, y + h) for i, (x, y, w, h, _) in enumerate(stats) if i}
    assert {blob: grid.bounds(blob) for blob in grid.blobs(cells)} == expected
    (left, right), (top, bottom) = np.sort(rng.integers(-9, 80, (2, 2))).tolist()
    assert grid.box(left, top, right, bottom) == cells_of(
        (left < grid.x) & (grid.x < right) & (top < grid.y) & (grid.y < bottom)
    )
