"""What a release must be able to do before the board switches to it. Runs with the release's own packages."""

import importlib
import pkgutil
from pathlib import Path

_NOT_FOR_A_CAMERA = "platecam.engine.", "platecam.native.", "platecam.bench.", "platecam.__main__"


def trial(config: Path) -> None:
    """Importing also leaves bytecode behind, which the service could not write."""
    import numpy as np

    import platecam
    from platecam.config import Config, load_config
    from platecam.engine import Engine

    for module in pkgutil.walk_packages(platecam.__path__, "platecam."):
        if not module.name.startswith(_NOT_FOR_A_CAMERA):
            importlib.import_module(module.name)
    settings = (load_config(config) if config.exists() else Config()).plates.settings
    Engine(352, 288, settings).read(np.zeros((288, 352), np.uint8))
