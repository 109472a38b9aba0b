"""Fine-tuning: adapts the networks of existing models to a site's own pictures."""

from copy import deepcopy
from pathlib import Path
from random import Random
from types import ModuleType

import numpy as np
import torch

from platecam.core.errors import PlatecamError
from platecam.engine.compiled.records import FUSED, NET, SVM
from platecam_models import store
from platecam_train.align import align
from platecam_train.nets import locator, reader
from platecam_train.nets.export import export, restore
from platecam_train.nets.fit import Schedule, fit
from platecam_train.nets.network import Network
from platecam_train.probe import Probe
from platecam_train.recipe import Recipe
from platecam_train.studio import Studio
from platecam_train.synth.wear import WORN_SHARE

_STEPS = 1500
# The rate grows with the effort, from the first to the second. Higher: fits the site sooner, and forgets other plates
# sooner.
_RATE, _MOST_RATE = 1e-4, 6e-4
_SAMPLE_BATCHES = 8  # from which the statistics of the layers are taken
_PLATES_TO_CALIBRATE = 3000  # with fewer, so few are held out that the old calibration is the better guess


def fine_tune(recipe: Recipe, base: Path, out: Path) -> int:
    """Writes whole models to `out`, and returns the number of real plates learnt from."""
    parts = {name: store.load(base, name) for name in store.PARTS}
    probe = Probe(**parts)
    subjects = align(probe, recipe.pictures, NET, align(probe, recipe.pictures, SVM, {}))
    studio = recipe.studio(subjects, recipe.find_lures(parts["detector"], parts["svm"]))
    if not studio.real:
        raise PlatecamError("none of the labelled plates could be found in its picture; check the texts and boxes")
    studio.real_share = min(studio.real_share, 0.05 + len(studio.real) / 500)
    networks = restore(parts["networks"])
    rate = min(_RATE * max(1, recipe.effort), _MOST_RATE)
    schedule = Schedule(round(_STEPS * recipe.effort) + 2, rate, recipe.seed)
    for task, network in zip((locator, reader), networks, strict=True):
        studio.worn_share = WORN_SHARE * (task is reader)
        tune(task, network, studio, schedule, recipe.work / f"{task.NAME}-tuned.pt")
    parts["networks"] = export(*networks)
    if len(studio.real) >= _PLATES_TO_CALIBRATE:
        parts["calibration"] = recipe.calibration(parts, (NET, FUSED), subjects, min(recipe.effort, 1))
    for name, part in parts.items():
        store.save(out, name, part)
    return len(studio.real)


def tune(task: ModuleType, network: Network, studio: Studio, schedule: Schedule, checkpoint: Path) -> None:
    """Trains a restored network on. After a long run it goes halfway back, which keeps the gain and forgets less."""
    rng = Random(schedule.seed)
    sample = torch.from_numpy(np.concatenate([task.make_batch(studio, rng)["pixels"] for _ in range(_SAMPLE_BATCHES)]))
    network.unfold(sample)
    start = deepcopy(network)
    fit(task, network, studio, schedule, checkpoint)
    if schedule.rate > _RATE:
        network.average_with(start, sample)
