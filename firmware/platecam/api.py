"""The Python API: NumPy pictures in, plates out. For video, see `camera.watch`."""

import numpy as np

from platecam.core.errors import PlatecamError
from platecam.core.results import Plate, Settings, Track
from platecam.engine.luma import luma_of
from platecam.engine.wrapper import Engine, still_engine

__all__ = ["Engine", "Plate", "PlatecamError", "Settings", "Track", "read"]

_DEFAULTS = Settings()


def read(picture: np.ndarray, settings: Settings = _DEFAULTS) -> list[Plate]:
    """The plates in a uint8 picture, grey, BGR or BGRA, most confident first. Threads may call this at once."""
    luma = luma_of(picture)
    return still_engine(luma, settings).read(luma)
