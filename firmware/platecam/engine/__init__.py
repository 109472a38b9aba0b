"""The plate engine: `Engine(width, height).read(picture)` for stills, `.step(frame)` for video."""

from platecam.engine.results import Plate, Settings, Track
from platecam.engine.wrapper import Engine

__all__ = ["Engine", "Plate", "Settings", "Track"]
