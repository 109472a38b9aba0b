"""The networks' part of the recipe: first rendered plates, which then place more real ones, then both."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from random import Random
from types import ModuleType

import cv2
import numpy as np
import torch

from platecam.engine.compiled.records import NET
from platecam_train.align import align
from platecam_train.nets import ends, locator, reader
from platecam_train.nets.export import export, export_ends
from platecam_train.nets.fit import Schedule, fit
from platecam_train.nets.network import Network
from platecam_train.probe import Probe
from platecam_train.recipe import Recipe, Subjects, step
from platecam_train.synth.wear import WORN_SHARE

_RENDERED_STEPS = {locator: 6000, reader: 9000}
_STEPS = {locator: 68000, reader: 126000, ends: 60000}


@dataclass
class NetworkRecipe(Recipe):
    def rendered_network(self, task: ModuleType) -> Network:
        torch.manual_seed(self.seed)
        network = Network(task.SHAPES)
        schedule = Schedule(round(_RENDERED_STEPS[task] * self.effort) + 2, 4e-3, self.seed)
        fit(task, network, self.studio({}), schedule, self.work / f"{task.NAME}-rendered.pt")
        return network

    @step
    def all_subjects(self, _: Random) -> Subjects:
        """Adds the plates that do not segment, which are the ones that the reader needs most."""
        networks = self._both(NetworkRecipe.rendered_network)
        return align(Probe(networks=networks), self.pictures, NET, self.subjects)

    def network(self, task: ModuleType) -> Network:
        studio = self.studio(self.all_subjects, self.find_lures(self.detector, self.svm))
        studio.worn_share = WORN_SHARE * (task is reader)
        network = self.rendered_network(task)
        schedule = Schedule(round(_STEPS[task] * self.effort) + 2, 2.5e-3, self.seed)
        fit(task, network, studio, schedule, self.work / f"{task.NAME}.pt")
        return network

    def networks(self) -> np.ndarray:
        _ = self.detector, self.all_subjects  # made once, before two processes ask for them
        return self._both(NetworkRecipe.network)

    def end_network(self) -> np.ndarray:
        torch.manual_seed(self.seed)
        network, schedule = Network(ends.SHAPES), Schedule(round(_STEPS[ends] * self.effort) + 2, 4e-3, self.seed)
        fit(ends, network, self.end_examples, schedule, self.work / f"{ends.NAME}.pt")
        return export_ends(network)

    def _both(self, train: Callable[["NetworkRecipe", ModuleType], Network]) -> np.ndarray:
        """The locator trains in a second process while the reader trains in this one."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            other = pool.submit(_train_locator, replace(self), train)
            network = train(self, reader)
            other.result()
        return export(train(self, locator), network)  # read back from its finished checkpoint


def _train_locator(recipe: NetworkRecipe, train: Callable[[NetworkRecipe, ModuleType], Network]) -> None:
    cv2.setNumThreads(1)
    train(recipe, locator)
