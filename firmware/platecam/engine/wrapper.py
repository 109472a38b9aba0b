"""The checked Python face of the compiled engine."""

import ctypes
import time
from typing import Any

import numpy as np

from platecam.engine import records
from platecam.engine.library import library
from platecam.engine.models import load_models, load_networks
from platecam.engine.results import MAX_PIXELS, MAX_SIDE_PX, MIN_PLATE_PX, READERS, Box, Plate, Settings, Track
from platecam.engine.spelling import chance, spell
from platecam.errors import PlatecamError
from platecam_models import layout, store

_CLOCK = ctypes.CFUNCTYPE(ctypes.c_int64)(time.perf_counter_ns)
_CLOCK_ADDRESS = ctypes.cast(_CLOCK, ctypes.c_void_p).value
_TRACK_WORDS = 12  # a PLATE record's leading 32-bit fields, which change with every frame


class Engine:
    """Finds, follows and reads plates in grey frames of one size. Use each engine from one thread at a time."""

    def __init__(self, width: int, height: int, settings: Settings = Settings()) -> None:  # noqa: B008  (frozen)
        wanted = _checked_settings(width, height, settings)
        folder = settings.models or store.SHIPPED
        self._shape = height, width
        self._models, self._patterns = load_models(folder, settings.countries)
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
        self._plates = self._output["plates"][0]
        self._track_words = self._plates.view(np.int32).reshape(records.MAX_PLATES, -1)[:, :_TRACK_WORDS]
        self._votes: dict[int, tuple[int, Plate | None]] = {}
        start, rows, columns = (
            int(self._output["thumbnail_offset"][0]),
            height >> records.THUMBNAIL_OCTAVE,
            width >> records.THUMBNAIL_OCTAVE,
        )
        self.thumbnail = self._arena[start : start + rows * columns].reshape(rows, columns)  # the last frame, 1/8 size
        self.stage_ns: dict[str, int] = {}  # of the last timed call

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

    def read(self, luma: np.ndarray, timed: bool = False) -> list[Plate]:
        """The plates in a still picture, most confident first."""
        plates = [self._plate(i) for i in range(self._call(luma, True, timed))]
        return sorted((plate for plate in plates if plate), key=lambda plate: -plate.confidence)

    def refusals(self) -> list[tuple[int, int, str]]:
        """Where the last still picture had candidates that gave no plate, and why; those that got furthest first."""
        refused = self._output["refusals"][0, : self._output["refused"][0]].tolist()
        return [(x, y, records.REFUSALS[why]) for x, y, why in sorted(refused, key=lambda refusal: -refusal[2])]

    def step(self, luma: np.ndarray, timed: bool = False) -> list[Track]:
        """Takes the next frame of a video, and returns the plates being followed."""
        count = self._call(luma, False, timed)
        if not count:
            return []
        tracks, known, self._votes = [], self._votes, {}
        for i, (number, age, unseen, votes, safe, dx, dy, growth, *box_q8) in enumerate(
            self._track_words[:count].tolist()
        ):
            counted, plate = known.get(number, (0, None))
            if counted != votes:
                plate = self._plate(i)
            self._votes[number] = votes, plate
            tracks.append(
                Track(
                    number, self._box(box_q8), (dx / 256, dy / 256), growth / 256, age, unseen, votes, plate, bool(safe)
                )
            )
        return tracks

    def _call(self, luma: np.ndarray, still: bool, timed: bool) -> int:
        if luma.shape != self._shape or luma.dtype != np.uint8:
            raise ValueError(f"the frame is {luma.dtype}{luma.shape}, and the engine was made for uint8{self._shape}")
        if luma.strides[1] != 1 or not self._shape[1] <= luma.strides[0] < 2**31:
            luma = luma.copy()
        count = self._step(
            *self._memory,
            luma.ctypes.data,
            luma.strides[0],
            still,
            _CLOCK_ADDRESS if timed else 0,
            self._output_address,
        )
        if timed:
            self.stage_ns = dict(zip(records.STAGES, self._output["stage_ticks"][0].tolist(), strict=False))
        return count

    def _box(self, box_q8: Any) -> Box:
        height, width = self._shape
        left, top = min(max(box_q8[0] + 128 >> 8, 0), width - 1), min(max(box_q8[1] + 128 >> 8, 0), height - 1)
        return (
            left,
            top,
            max(1, min(box_q8[2] + 128 >> 8, width) - left),
            max(1, min(box_q8[3] + 128 >> 8, height) - top),
        )

    def _plate(self, index: int) -> Plate | None:
        *_, box_q8, corners_q8, logit_q8, rows, pattern, length, margins_q8, gaps_q8, marks_q8, labels = self._plates[
            index
        ].item()
        if not length:
            return None
        margins, gaps, marks = (
            tuple(map(chance, logits[:length].tolist())) for logits in (margins_q8, gaps_q8, marks_q8)
        )
        spaced, country = spell(labels[:length].tolist(), gaps, marks, self._patterns[pattern])
        a, b, c, d = ((x, y) for x, y in (corners_q8 + 128 >> 8).reshape(4, 2).tolist())
        box = self._box(box_q8.tolist())
        return Plate(
            spaced.replace(" ", ""),
            spaced,
            country,
            chance(logit_q8),
            box,
            (a, b, c, d),
            rows,
            margins,
            (0.0, *gaps[1:]),
            marks,
        )


def _checked_settings(width: int, height: int, settings: Settings) -> np.ndarray:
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
