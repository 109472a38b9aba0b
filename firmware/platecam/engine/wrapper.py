"""The checked Python face of the compiled engine."""

import ctypes
import math
import struct
import threading
import time
from pathlib import Path

import numpy as np

from platecam.core.errors import PlatecamError
from platecam.core.results import MAX_PIXELS, MAX_SIDE_PX, MIN_PLATE_PX, READERS, Box, Plate, Settings, Track
from platecam.engine.compiled import records
from platecam.engine.library import library
from platecam.engine.models import load_models, load_networks
from platecam.engine.spelling import chances, spell
from platecam_models import layout, store

_CLOCK = ctypes.CFUNCTYPE(ctypes.c_int64)(time.perf_counter_ns)
_CLOCK_ADDRESS = ctypes.cast(_CLOCK, ctypes.c_void_p).value
# A PLATE record, whose first 17 words change with every frame. `struct` reads one many times faster than NumPy does.
_TRACK = struct.Struct(f"17i{records.PLATE.itemsize - 68}x")
_VOTE = struct.Struct(f"52x16i{4 * layout.MAX_LENGTH}h")
_PER_CHARACTER = range(16, 16 + 4 * layout.MAX_LENGTH, layout.MAX_LENGTH)  # where each array starts in its fields
assert _VOTE.size == records.PLATE.itemsize
_THUMBNAIL_PIXELS = 9000
_NEVER_MS = 1 << 30
_U8 = np.dtype(np.uint8)
_local = threading.local()


class Engine:
    """Finds, follows and reads plates in frames of one size. Use each engine from one thread at a time."""

    def __init__(self, width: int, height: int, settings: Settings = Settings()) -> None:  # noqa: B008  (frozen)
        wanted = checked_settings(width, height, settings)
        folder = Path(settings.models) if settings.models else store.SHIPPED
        self._shape = height, width
        self._models, self._patterns = load_models(folder, tuple(settings.countries))
        self._networks = None if settings.reader == "svm" else load_networks(folder)
        entries = library()
        self._arena = layout.blank(np.dtype(("V", entries.size(wanted.ctypes.data)))).view(np.uint8)
        self._output = layout.blank(records.OUTPUT)
        entries.init(self._arena.ctypes.data, wanted.ctypes.data, self._output.ctypes.data)
        self._step, self._output_address = entries.step, self._output.ctypes.data
        self._memory = (
            self._arena.ctypes.data,
            self._models.ctypes.data,
            0 if self._networks is None else self._networks.ctypes.data,
        )
        self._plates = self._output["plates"][0].view(np.uint8).data
        self._votes: dict[int, tuple[int, Plate | None]] = {}
        self.thumbnail = self._small_octave()  # the last frame, at 1/8 size or less
        self.stage_ns: dict[str, int] = {}  # of the last timed call

    def _small_octave(self) -> np.ndarray:
        start = int(self._output["thumbnail_offset"][0])
        rows, columns = (side >> records.THUMBNAIL_OCTAVE for side in self._shape)
        while rows * columns > _THUMBNAIL_PIXELS:
            start, rows, columns = start + rows * columns, rows >> 1, columns >> 1
        return self._arena[start : start + rows * columns].reshape(rows, columns)

    @property
    def arena_bytes(self) -> int:
        return self._arena.nbytes + self._output.nbytes

    @property
    def model_bytes(self) -> int:
        return self._models.nbytes + (0 if self._networks is None else self._networks.nbytes)

    @property
    def macs(self) -> int:
        """Multiply-adds that the networks have done."""
        return int(self._output["macs"][0])

    def read(self, picture: np.ndarray, timed: bool = False) -> list[Plate]:
        """The plates in a still picture, most confident first."""
        plates = [self._plate(i) for i in range(self._call(picture, records.STILL, timed))]
        return sorted((plate for plate in plates if plate), key=lambda plate: -plate.confidence)

    def refusals(self) -> list[tuple[int, int, str]]:
        """Where the last still picture had candidates that gave no plate, and why; those that got furthest first."""
        refused = self._output["refusals"][0, : self._output["refused"][0]].tolist()
        return [(x, y, records.REFUSALS[why]) for x, y, why in sorted(refused, key=lambda refusal: -refusal[2])]

    def step(self, frame: np.ndarray, elapsed_s: float = 0.04, timed: bool = False) -> list[Track]:
        """Takes a video's next frame, captured `elapsed_s` after the last, and returns the plates being followed."""
        if not elapsed_s >= 0:
            raise ValueError(f"elapsed_s must be 0 or more, not {elapsed_s}")
        count = self._call(frame, round(1000 * elapsed_s) if elapsed_s < 3600 else _NEVER_MS, timed)
        if not count:
            return []
        tracks, known, self._votes, per_frame = [], self._votes, {}, elapsed_s / 256
        for i in range(count):
            fields = _TRACK.unpack_from(self._plates, i * _TRACK.size)
            number, age, unseen, votes, safe, read_ms, located_ms, stood_ms, inverted, size, dx, dy, growth = fields[
                :13
            ]
            vote = known.get(number, (0, None))
            self._votes[number] = vote = vote if vote[0] == votes else (votes, self._plate(i))
            box, velocity = self._box(*fields[13:]), (dx * per_frame, dy * per_frame)
            times_s = math.inf if read_ms == _NEVER_MS else read_ms / 1000, located_ms / 1000, stood_ms / 1000
            voting = votes, vote[1], safe != 0
            tracks.append(
                Track(
                    number, box, velocity, growth * per_frame, age, unseen, *voting, size / 256, *times_s, inverted != 0
                )
            )
        return tracks

    def _call(self, picture: np.ndarray, elapsed_ms: int, timed: bool) -> int:
        luma = luma_of(picture)
        if luma.shape != self._shape:
            raise ValueError(f"the frame's shape is {luma.shape}, and the engine was made for {self._shape}")
        if luma.strides[1] != 1 or not self._shape[1] <= luma.strides[0] < 2**31:
            luma = luma.copy()
        count = self._step(
            *self._memory,
            luma.ctypes.data,
            luma.strides[0],
            elapsed_ms,
            _CLOCK_ADDRESS if timed else 0,
            self._output_address,
        )
        if timed:
            self.stage_ns = dict(zip(records.STAGES, self._output["stage_ticks"][0].tolist(), strict=False))
        return count

    def _box(self, left_q8: int, top_q8: int, right_q8: int, bottom_q8: int) -> Box:
        height, width = self._shape
        left, top, right, bottom = left_q8 + 128 >> 8, top_q8 + 128 >> 8, right_q8 + 128 >> 8, bottom_q8 + 128 >> 8
        if not (0 <= left < right <= width and 0 <= top < bottom <= height):
            left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
            right, bottom = max(left + 1, min(right, width)), max(top + 1, min(bottom, height))
        return left, top, right - left, bottom - top

    def _plate(self, index: int) -> Plate | None:
        fields = _VOTE.unpack_from(self._plates, index * _VOTE.size)
        logit_q8, rows, pattern, length = fields[12:16]
        if not length:
            return None
        margins_q8, gaps_q8, marks_q8, labels = [fields[at : at + length] for at in _PER_CHARACTER]
        gaps, marks = chances(gaps_q8), chances(marks_q8)
        spaced, country = spell(labels, gaps, marks, self._patterns[pattern])
        x0, y0, x1, y1, x2, y2, x3, y3 = [value + 128 >> 8 for value in fields[4:12]]
        return Plate(
            spaced.replace(" ", ""),
            spaced,
            country,
            chances([logit_q8])[0],
            self._box(*fields[:4]),
            ((x0, y0), (x1, y1), (x2, y2), (x3, y3)),
            rows,
            chances(margins_q8),
            (0.0, *gaps[1:]),
            marks,
        )


def luma_of(picture: np.ndarray) -> np.ndarray:
    """A grey picture as it is, and the brightness of a BGR or BGRA one."""
    if not isinstance(picture, np.ndarray):
        raise TypeError(f"a picture must be a NumPy array, not {type(picture).__name__}")
    if picture.dtype != _U8:
        raise ValueError(f"a picture must be uint8, with levels from 0 to 255, not {picture.dtype}")
    if picture.ndim == 2:
        return picture
    if picture.ndim != 3 or picture.shape[2] not in (1, 3, 4):
        raise ValueError(
            f"a picture's shape must be (height, width) or (height, width, 1, 3 or 4), not {picture.shape}"
        )
    if picture.shape[2] == 1 or not picture.size:
        return picture[:, :, 0]
    import cv2

    # OpenCV would first have NumPy copy these two common views, which takes forty times as long as the conversion.
    if picture.strides[1] == 1:  # planes.transpose(1, 2, 0)
        picture = cv2.merge(list(picture.transpose(2, 0, 1)))
    elif picture.shape[2] == 3 and picture.strides[2] < 0:  # rgb[..., ::-1]
        return cv2.cvtColor(picture[..., ::-1], cv2.COLOR_RGB2GRAY)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY if picture.shape[2] == 3 else cv2.COLOR_BGRA2GRAY)


def still_engine(luma: np.ndarray, settings: Settings) -> Engine:
    """An engine for this picture that belongs to the calling thread, and is kept for its next one."""
    wanted = luma.shape, settings
    if getattr(_local, "made_for", None) != wanted:
        _local.engine, _local.made_for = Engine(luma.shape[1], len(luma), settings), wanted
    return _local.engine


def checked_settings(width: int, height: int, settings: Settings) -> np.ndarray:
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX and width * height <= MAX_PIXELS):
        raise PlatecamError(
            f"a {width}x{height} picture is outside the limits: "
            f"{MAX_SIDE_PX} pixels a side, {MAX_PIXELS // 10**6} megapixels"
        )
    if settings.reader not in READERS:
        raise PlatecamError(f"no reader is called {settings.reader!r}; there are {', '.join(READERS)}")
    largest = min(settings.max_plate_px or MAX_SIDE_PX, MAX_SIDE_PX)
    if not MIN_PLATE_PX <= settings.min_plate_px <= largest:
        raise PlatecamError(
            f"the smallest plate width must be between {MIN_PLATE_PX} pixels and the largest, {largest}"
        )
    x, y, w, h = settings.zone or (0, 0, width, height)
    zone = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
    if zone[0] >= zone[2] or zone[1] >= zone[3]:
        raise PlatecamError(f"the zone {settings.zone} lies outside the {width}x{height} picture")
    return np.array(
        [(width, height, READERS.index(settings.reader), settings.min_plate_px, largest, zone)], records.SETTINGS
    )
