"""Fine-tuning: adapts the networks of existing models to a site's own pictures."""

from pathlib import Path

from platecam.core.errors import PlatecamError
from platecam.engine.compiled.records import NET, SVM
from platecam_models import store
from platecam_train.align import align
from platecam_train.nets import locator, reader
from platecam_train.nets.export import export, restore
from platecam_train.nets.fit import Schedule, fit
from platecam_train.probe import Probe
from platecam_train.recipe import Recipe

_STEPS = 1500
_RATE = 1e-4  # higher: fits the site sooner, and forgets other plates sooner


def fine_tune(recipe: Recipe, base: Path, out: Path) -> int:
    """Writes whole models to `out`, and returns the number of real plates learnt from."""
    parts = {name: store.load(base, name) for name in store.PARTS}
    probe = Probe(**parts)
    studio = recipe.studio(align(probe, recipe.pictures, NET, align(probe, recipe.pictures, SVM, {})))
    if not studio.real:
        raise PlatecamError("none of the labelled plates could be found in its picture; check the texts and boxes")
    studio.real_share = min(0.5, 0.05 + len(studio.real) / 500)
    networks = restore(parts["networks"])
    schedule = Schedule(round(_STEPS * recipe.effort) + 2, _RATE, recipe.seed, rounded_share=1)
    for task, network in zip((locator, reader), networks, strict=True):
        fit(task, network, studio, schedule, recipe.work / f"{task.NAME}-tuned.pt")
    for name, part in (parts | {"networks": export(*networks)}).items():
        store.save(out, name, part)
    return len(studio.real)
