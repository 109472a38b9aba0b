import os
from functools import cache

import pytest

from deploy.bench import emulator
from platecam.engine.build.targets import TARGETS
from platecam_train.synth.clip import gate_clip
from rigs.supervisor import Supervisor


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that lacks a tool is skipped, except in CI."""
    try:
        return (yield)
    except emulator.MissingTool as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


@pytest.fixture
def systemd(tmp_path):
    supervisor = Supervisor(tmp_path)
    yield supervisor
    supervisor.close()


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return cache(lambda name: emulator.link_driver(TARGETS[name], tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def car_frames():
    """An empty lane, a car with the plate B MW 555, and the empty lane again."""
    return list(gate_clip(["B MW 555"]))
