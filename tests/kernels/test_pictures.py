"""The pyramid, the sampler and the integral images, each against plain NumPy."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from platecam_kernels.image import Image, Pyramid, build_pyramid, octave_offset, top_octave
from platecam_kernels.integral import CHANNELS, integrate, line_length, table_pitch
from platecam_kernels.resample import sample_quad, standardise
from platecam_train.geometry import as_image, pyramid_of, to_quad

SIZES = [(1, 1), (3, 70), (33, 31), (64, 64), (101, 67), (352, 288)]


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


@pytest.mark.parametrize(("width", "height"), SIZES)
def test_each_octave_is_the_rounded_mean_of_four(width, height):
    padded = noise(width + 5, height)
    halvings = np.full(width * height // 3 + 1, 7, np.uint8)
    build_pyramid(Pyramid(Image(padded.ravel(), width, height, width + 5), halvings))
    level, end = padded[:, :width].astype(int), 0
    for octave in range(1, top_octave(width, height) + 1):
        h, w = height >> octave, width >> octave
        level = (level[: 2 * h, : 2 * w].reshape(h, 2, w, 2).sum(axis=(1, 3)) + 2) >> 2
        start = octave_offset(width, height, octave)
        end = start + w * h
        np.testing.assert_array_equal(halvings[start:end].reshape(h, w), level)
    assert (halvings[end:] == 7).all()


@pytest.mark.parametrize("seed", range(8))
def test_sampling_is_bilinear_and_repeats_the_edge(seed):
    rng, picture = np.random.default_rng(seed), noise(60, 40, seed)
    corners = np.array([(0, 0), (40, 0), (40, 20), (0, 20)]) + rng.uniform(-4, 4, (4, 2)) + rng.uniform(-15, 40, 2)
    corners = np.rint(corners * 256) / 256
    patch = np.empty((24, 48), np.uint8)
    sample_quad(pyramid_of(picture), to_quad(corners), as_image(patch))
    v, u = (np.mgrid[:24, :48] + 0.5) / np.array([24, 48])[:, None, None]
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=-1)
    x, y = np.moveaxis(weights @ corners - 0.5, -1, 0)
    expected = map_coordinates(picture.astype(float), [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(patch, expected, atol=3)  # a place is rounded to 1/256 pixel on each axis


def test_a_large_quad_is_sampled_without_aliasing():
    stripes = np.tile(np.uint8([0, 255]), (400, 200))
    patch = np.empty((8, 8), np.uint8)
    sample_quad(pyramid_of(stripes), to_quad(np.array([(3, 3), (390, 3), (390, 390), (3, 390)])), as_image(patch))
    assert (patch == 128).all()


@pytest.mark.parametrize("invert", [False, True])
def test_standardising_removes_brightness_and_contrast(invert):
    picture = noise(64, 32) // 4 + 20
    centred = picture - picture.mean()
    expected = 64 + centred * 22 / abs(centred).mean() * (-1 if invert else 1)
    standardise(as_image(picture), 0, 0, invert)
    np.testing.assert_allclose(picture, expected.clip(0, 127), atol=1)


@pytest.mark.parametrize(("width", "height"), SIZES)
@pytest.mark.parametrize("extreme", [False, True])
def test_integral_images_match_wrapped_sums(width, height, extreme):
    picture = (noise(width, height) > 127).astype(np.uint8) * 255 if extreme else noise(width, height)
    left, top, columns, rows = -3, -2, width // 4 + 6, height // 2 + 5
    pitch = table_pitch(columns)
    tables = np.full(CHANNELS * pitch * (rows + 1), 999, np.uint16)  # as left by an earlier frame
    integrate(as_image(picture), left, top, columns, rows, tables, np.full(line_length(columns), 99, np.int16))

    ys, xs = np.arange(2 * top - 2, 2 * (top + rows)), np.arange(4 * left - 1, 4 * (left + columns) + 1)
    pairs = picture[np.ix_(ys.clip(0, height - 1), xs.clip(0, width - 1))].astype(int).reshape(rows + 1, 2, -1).sum(1)
    sums = pairs[:, 1:-1].reshape(rows + 1, columns, 4).sum(2)
    edges = abs(pairs[1:, 2:] - pairs[1:, :-2]).reshape(rows, columns, 4).sum(2)
    cells = np.minimum([(sums[1:] + 4) >> 3, (edges + 2) >> 2, (abs(np.diff(sums, axis=0)) + 2) >> 2], 255)
    expected = np.pad(cells.cumsum(1).cumsum(2), ((0, 0), (1, 0), (1, 0))) % 2**16
    np.testing.assert_array_equal(tables.reshape(-1, CHANNELS, pitch).swapaxes(0, 1)[..., : columns + 1], expected)
