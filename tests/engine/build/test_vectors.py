"""The vector forms on this machine against plain arithmetic. test_emulated.py ties the other targets to it."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from platecam_kernels.dot import dot4, dot16
from platecam_kernels.image import Image, Pyramid
from platecam_kernels.lookup import look_up
from platecam_kernels.orientation import ORIENTATIONS, describe
from platecam_kernels.simd import above, load, store


@njit
def dots(levels, weights, vectors, out):
    store(out, 0, dot4(load(out, 0, 16), levels, 1, weights, 3))
    store(out, 16, dot16(load(out, 16, 16), levels, 1, vectors, 3))


@njit
def look_up_and_compare(table, indices, out):
    store(out, 0, look_up(load(table, 0, 16), load(indices, 0, 16)))
    return above(load(table, 0, 16), load(indices, 0, 16))


@pytest.mark.parametrize("extreme", [None, 127, -127])
def test_dot_products_are_exact(extreme):
    rng = np.random.default_rng(0)
    levels, weights = rng.integers(0, 128, 17, np.uint8), rng.integers(-127, 128, 259, np.int8)
    if extreme:
        levels[:], weights[:] = 127, extreme
    out, wide = np.arange(32, dtype=np.int32), weights[3:].astype(int).reshape(4, 16, 4)
    dots(levels, weights, abs(weights), out)
    expected = wide[0] @ levels[1:5], np.einsum("qvi,qi->v", abs(wide), levels[1:].reshape(4, 4))
    np.testing.assert_array_equal(out, np.arange(32) + np.concatenate(expected))


def test_the_portable_dot_products_are_exact_too():
    code = "import sys, runpy; test = runpy.run_path(sys.argv[1])['test_dot_products_are_exact']\n"
    code += "for extreme in (None, 127, -127): test(extreme)"
    subprocess.run([sys.executable, "-c", code, __file__], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)


def test_lanes_are_looked_up_and_compared():
    rng = np.random.default_rng(0)
    table, indices = rng.integers(-(2**15), 2**15, 16, np.int16), rng.integers(0, 16, 16, np.int16)
    bits = look_up_and_compare(table, indices, out := np.zeros(16, np.int16))
    np.testing.assert_array_equal(out, table[indices])
    assert bits == sum(1 << int(lane) for lane in np.flatnonzero(table > indices))


@pytest.mark.parametrize("levels", [range(256), (0, 255)])
def test_edge_histograms_match_a_sum_over_pixels(levels):
    pixels = np.random.default_rng(0).choice(np.uint8(levels), 64 * 64)
    work, row = np.zeros(1, ORIENTATIONS)[0], tuple(256 * value for value in (15, 28, 50, 28, 50, 34, 15, 34))
    describe(Pyramid(Image(pixels, 64, 64, 64), np.zeros(64 * 64, np.uint8)), row, work)
    patch = work["patch"].astype(int).reshape(22, 52)
    dx, dy = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    diagonal = np.minimum(abs(dx), abs(dy))
    parts = abs(dx) - diagonal, abs(dy) - diagonal, diagonal * (dx * dy > 0), diagonal * (dx * dy < 0)
    expected = np.stack(parts, axis=-1).reshape(5, 4, 10, 5, 4).sum(axis=(1, 3))
    assert expected.all(axis=-1).any()
    np.testing.assert_array_equal(work["sums"], expected.ravel())
