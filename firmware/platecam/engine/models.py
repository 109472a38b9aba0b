"""The trained models and the formats' table, loaded once and shared by all engines."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from platecam.core.errors import PlatecamError
from platecam_models import formats, layout, priors, store


def _load(folder: Path, part: str) -> np.ndarray:
    try:
        return store.load(folder, part)
    except store.ModelError as error:
        raise PlatecamError(str(error)) from None


@lru_cache(4)
def load_models(folder: Path, countries: tuple[str, ...]) -> tuple[np.ndarray, list[formats.Pattern]]:
    """A layout.MODELS record, and the patterns that its table lists."""
    if unknown := sorted(set(countries) - set(formats.countries())):
        raise PlatecamError(f"no plate format for {', '.join(unknown)}; there are {', '.join(formats.countries())}")
    countries = tuple(sorted(set(countries))) or formats.countries()
    models = layout.blank(layout.MODELS)
    for part in ("detector", "svm", "calibration", "end_trees", "end_network"):
        models[part] = _load(folder, part)
    priors.fill_formats(models["formats"][0], countries)
    return models, priors.patterns(countries)


@lru_cache(4)
def load_networks(folder: Path) -> np.ndarray:
    return _load(folder, "networks")
