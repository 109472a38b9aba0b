"""`platecam.watch`: the frame loop alone, with no lists, outbox or gate."""

import math
import time
from collections.abc import Iterable, Iterator

import numpy as np

from platecam.camera.loop import Camera
from platecam.core.events import Event
from platecam.core.frame import Frame
from platecam.core.results import Settings
from platecam.core.zone import Zone
from platecam.engine.luma import luma_of
from platecam.engine.wrapper import checked_settings

_DEFAULTS = Settings()


def watch(frames: Iterable[np.ndarray], settings: Settings = _DEFAULTS, fps: float = 25) -> Iterator[Event]:
    """The events of a video, as `platecam run --json` prints them: one `plate` for each vehicle, and later `left`.

    An event is yielded before the next frame is asked for, and no frame is kept, so a source may reuse its buffer.
    """
    if not 0 < fps < math.inf:
        raise ValueError(f"fps must be a number above 0, not {fps}")
    events: list[Event] = []
    camera, began = Camera("camera", settings, Zone(), lambda event, _: events.append(event)), time.time()
    for number, picture in enumerate(frames):
        luma, at = luma_of(picture), number / fps
        if settings.zone and not number:
            camera.zone = Zone(_fractions(settings, luma))
        camera.step(Frame(luma, at, began + at))
        if events:
            yield from events
            events.clear()
    camera.close()
    yield from events


def _fractions(settings: Settings, luma: np.ndarray) -> tuple[tuple[float, float], ...]:
    """The corners of the settings' zone, as fractions of the picture."""
    height, width = luma.shape
    left, top, right, bottom = checked_settings(width, height, settings)["zone"][0].tolist()
    return tuple((x / width, y / height) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)))
