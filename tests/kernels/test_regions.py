import cv2
import numpy as np
import pytest
from scipy import ndimage

from platecam_kernels.rectify import STRIP_HEIGHT, STRIP_WIDTH, TEXT_HEIGHT, TEXT_TOP
from platecam_kernels.regions import GROWER, grow_regions
from platecam_models.layout import blank

WORK = blank(GROWER)[0]  # shared, so that anything left over from one strip would show in the next
ROWS = slice(TEXT_TOP, TEXT_TOP + TEXT_HEIGHT)


def pieces_of(strip):
    return WORK["pieces"][: grow_regions(strip.ravel(), WORK)]


def spans(strip):
    return {(int(piece["left"]), int(piece["right"])) for piece in pieces_of(strip)}


def ground():
    return np.full((STRIP_HEIGHT, STRIP_WIDTH), 224, np.uint8)


@pytest.mark.parametrize("seed", range(10))
def test_incremental_descriptors_equal_those_of_the_finished_region(seed):
    rng, strip = np.random.default_rng(seed), ground()
    for left in range(10, 160, 20):
        points = np.c_[left + rng.integers(0, 9, 5), np.r_[TEXT_TOP + 1, rng.integers(7, 20, 3), TEXT_TOP + 16]]
        cv2.polylines(strip, [points.astype(np.int32)], False, 0, 2)
    strip[strip == 0] = rng.integers(0, 46, (strip == 0).sum())  # many seeds, which have to merge
    labels, count = ndimage.label(strip < 100)
    whole = {int(p["left"]): p for p in pieces_of(strip) if p["parent"] and p["level"] >= 1}
    assert len(whole) == count
    for label in range(1, count + 1):
        mask = labels == label
        y, x = np.nonzero(mask)
        piece = whole[x.min()]
        assert (piece["right"], piece["top"], piece["bottom"]) == (x.max() + 1, y.min(), y.max() + 1)
        assert (piece["area"], piece["sum_x"], piece["sum_y"]) == (len(x), x.sum(), y.sum())
        assert (piece["sum_xx"], piece["sum_yy"]) == ((x * x).sum(), (y * y).sum())
        assert piece["perimeter"] == np.diff(mask, axis=0).sum() + np.diff(mask, axis=1).sum()
        assert piece["histogram"][:2].tolist() == np.bincount(strip[mask] // 23, minlength=2).tolist()


def test_touching_characters_are_split_by_projection():
    strip = ground()
    strip[ROWS, 40:50] = strip[ROWS, 51:61] = strip[ROWS, 62:72] = 0
    strip[12:15, 40:72] = 0
    assert {(40, 50), (51, 61), (62, 72)} <= spans(strip)


def test_the_rim_joins_nothing_and_a_bolt_is_no_piece():
    strip = ground()
    strip[: TEXT_TOP + 1] = strip[ROWS, 40:50] = strip[ROWS, 60:70] = strip[12:16, 90:94] = 0
    assert spans(strip) == {(40, 50), (60, 70)}


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_strip_has_no_pieces(level):
    assert spans(np.full((STRIP_HEIGHT, STRIP_WIDTH), level, np.uint8)) == set()
