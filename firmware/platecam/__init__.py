"""Firmware for a licence-plate camera at a garage gate. The names below are its Python API: see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Engine", "Plate", "PlatecamError", "Settings", "Track", "read", "watch"]

if TYPE_CHECKING:
    from platecam.api import Engine, Plate, PlatecamError, Settings, Track, read
    from platecam.camera.watch import watch
else:

    def __getattr__(name: str) -> object:
        """On first use, because the grabber process and the command line load this package and must stay small."""
        if name not in __all__:
            raise AttributeError(f"module 'platecam' has no attribute {name!r}")
        home = "platecam.camera.watch" if name == "watch" else "platecam.api"
        globals()[name] = getattr(import_module(home), name)
        return globals()[name]
