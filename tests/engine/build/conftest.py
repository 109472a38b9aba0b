from functools import cache

import pytest

from platecam.engine.build.targets import TARGETS
from platecam_bench.board import emulator


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return cache(lambda name: emulator.link_driver(TARGETS[name], tmp_path_factory.mktemp(name)))
