"""Detector windows as training examples: each is a copy of its own piece of the integral images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from platecam.engine.compiled.search import OVERHANG_X, OVERHANG_Y, table_sizes
from platecam_kernels.cascade import ROW_SIZE_PX, SCALES, WINDOW_HEIGHT, WINDOW_WIDTH, edge_test, run_stages
from platecam_kernels.image import Image
from platecam_kernels.integral import CELL_HEIGHT, CELL_WIDTH, CHANNELS, integrate, table_pitch
from platecam_kernels.jit import I16, U8, U16, Record, kernel
from platecam_kernels.quads import centre, row_size
from platecam_train.geometry import as_image, to_quad
from platecam_train.studio import Studio
from platecam_train.synth import camera

PITCH, ROWS = int(WINDOW_WIDTH[-1]) + 1, int(WINDOW_HEIGHT[-1]) + 1
LENGTH = CHANNELS * PITCH * ROWS + 32  # the edge test reads a whole vector of windows


@dataclass(frozen=True, slots=True)
class Windows:
    tables: np.ndarray  # (n, LENGTH)
    scales: np.ndarray  # (n,)

    @staticmethod
    def empty(count: int) -> "Windows":
        return Windows(np.zeros((count, LENGTH), np.uint16), np.zeros(count, np.uint8))

    def __getitem__(self, which: slice | np.ndarray) -> "Windows":
        return Windows(self.tables[which], self.scales[which])

    def __len__(self) -> int:
        return len(self.scales)

    def __add__(self, other: "Windows") -> "Windows":
        return Windows(np.vstack([self.tables, other.tables]), np.concatenate([self.scales, other.scales]))


def _buffers(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, line = table_sizes(picture.shape[1] + PITCH * CELL_WIDTH, len(picture) + ROWS * CELL_HEIGHT)
    return np.zeros(sums, np.uint16), np.zeros(line, np.int16)


@kernel
def _copy_window(tables: U16, pitch: int, window: int, scale: int, out: U16) -> None:
    for row in range(CHANNELS * (WINDOW_HEIGHT[scale] + 1)):
        for x in range(WINDOW_WIDTH[scale] + 1):
            out[row * PITCH + x] = tables[window + row * pitch + x]


def plate_windows(studio: Studio, count: int, rng: Random) -> Windows:
    """Each is the window nearest to a plate's longest row, as off centre and off scale as a scan leaves it."""
    windows = Windows.empty(count)
    for i in range(count):
        scale, octave = rng.randrange(SCALES), int(rng.random() < 0.3)
        size_px = float(ROW_SIZE_PX[scale] << octave) * 2 ** rng.uniform(-0.25 if scale == octave == 0 else -0.18, 0.18)
        take = studio.take(studio.subject(rng), rng, (1.9, 0.65), size_px=size_px, severity=0.95, turn=1.0)
        picture, row = take.shot.picture, to_quad(take.row_quads[0])
        shrink = min(1.0, size_px * 256 / row_size(row)) / 2**octave
        if shrink < 0.95:
            picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        x, y = (value / 256 * len(picture) / len(take.shot.picture) for value in centre(row))
        width, height = int(WINDOW_WIDTH[scale]), int(WINDOW_HEIGHT[scale])
        left, top = round(x / CELL_WIDTH - width / 2), round(y / CELL_HEIGHT - height / 2)
        tables, line = _buffers(picture)
        integrate(as_image(picture), left, top, width, height, tables, line)
        _copy_window(tables, table_pitch(width), 0, scale, windows.tables[i])
        windows.scales[i] = scale
    return windows


def plateless_pictures(studio: Studio, rng: Random) -> Iterator[np.ndarray]:
    """Without end: the backdrops, zoomed, rolled, mirrored and spoilt."""
    while True:
        picture = rng.choice(studio.backdrops).picture
        zoom = 2 ** rng.uniform(-1.3, 0.15) * min(1.0, 640 / max(picture.shape))
        picture = cv2.resize(
            picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        )
        height, width = picture.shape
        if rng.random() < 0.4:
            roll = cv2.getRotationMatrix2D((width / 2, height / 2), rng.gauss(0, 7), 1)
            picture = cv2.warpAffine(picture, roll, (width, height), borderMode=cv2.BORDER_REFLECT)
        picture = np.ascontiguousarray(picture[:, :: rng.choice([1, -1])])
        yield camera.degrade(picture, 10, rng, rng.random()) if rng.random() < 0.5 else picture


@kernel
def _harvest(
    cascade: Record, image: Image, tables: U16, line: I16, thin: int, most: int, out: U16, scales: U8
) -> tuple[int, int, int]:
    """Copies every `thin`-th window that passes. Returns the windows tried, passed and copied."""
    columns, rows = image.width // CELL_WIDTH + 2 * OVERHANG_X, image.height // CELL_HEIGHT + 2 * OVERHANG_Y
    integrate(image, -OVERHANG_X, -OVERHANG_Y, columns, rows, tables, line)
    pitch, tried, passed, copied = table_pitch(columns), 0, 0, 0
    for y in range(rows):
        for scale in range(SCALES):
            across = columns - WINDOW_WIDTH[scale] + 1 if y + WINDOW_HEIGHT[scale] <= rows else 0
            survivors = 0
            for x in range(across):
                window = y * CHANNELS * pitch + x
                survivors = survivors >> 1 if x % 32 else edge_test(cascade, tables, pitch, window, scale)
                tried += 1
                if survivors & 1 and run_stages(cascade, tables, pitch, window, scale)[0]:
                    passed += 1
                    if passed % thin == 0 and copied < most:
                        _copy_window(tables, pitch, window, scale, out[copied])
                        scales[copied] = scale
                        copied += 1
    return tried, passed, copied


def false_windows(cascade: np.void, pictures: Iterable[np.ndarray], count: int, thin: int) -> tuple[Windows, float]:
    """Up to `count` windows that the cascade so far passes, and the share of all windows that it passes."""
    windows, found, tried, passed = Windows.empty(count), 0, 1, 0
    for picture in pictures:
        rest = windows[found:]
        counts = _harvest(
            cascade, as_image(picture), *_buffers(picture), thin, min(len(rest), 60), rest.tables, rest.scales
        )
        tried, passed, found = tried + counts[0], passed + counts[1], found + counts[2]
        if found == count:
            break
    return windows[:found], passed / tried
