"""Between the trainers' floating-point geometry and the kernels' fixed point."""

import numpy as np

from platecam_kernels.image import Image, Pyramid, build_pyramid
from platecam_kernels.quads import Quad


def as_image(picture: np.ndarray) -> Image:
    height, width = picture.shape
    return Image(picture.ravel(), width, height, width)


def pyramid_of(picture: np.ndarray) -> Pyramid:
    pyramid = Pyramid(as_image(picture), np.empty(picture.size // 3 + 1, np.uint8))
    build_pyramid(pyramid)
    return pyramid


def to_quad(points: np.ndarray) -> Quad:
    return tuple(np.rint(points.ravel() * 256).astype(np.int64).tolist())  # type: ignore[return-value]


def to_points(quad: Quad | np.ndarray) -> np.ndarray:
    return np.array(quad, np.float32).reshape(4, 2) / 256


def within(quad: Quad, points: np.ndarray) -> np.ndarray:
    """(n, 2) points as (u, v), 0 to 1 across the parallelogram nearest to `quad`."""
    a, b, c, d = to_points(quad)
    (ax, ay), (dx, dy) = ((b - a + c - d) / 2).tolist(), ((d - a + c - b) / 2).tolist()
    return (points - (a + b + c + d) / 4) @ (np.array([[dy, -ay], [-dx, ax]]) / (ax * dy - ay * dx)) + 0.5
