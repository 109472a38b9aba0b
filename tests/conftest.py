import os
import signal
from pathlib import Path

import pytest

from platecam_bench.programs import MissingTool
from platecam_bench.rigs.broker import Mosquitto
from platecam_train.synth.clip import gate_clip

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# pytest's own filters do not reach the processes that tests start, such as the grabber.
os.environ.setdefault("PYTHONWARNINGS", "error::DeprecationWarning,error::FutureWarning")
# A shell's background job ignores Ctrl-C and would hand that on to the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def built_engine():
    """Builds the engine before any test's deadline runs, into a cache that a changed HOME does not move."""
    from platecam.engine.build import cache
    from platecam.engine.library import library

    os.environ.setdefault("PLATECAM_CACHE", str(cache.folder().parent))
    library()


@pytest.fixture
def runs_pip(monkeypatch):
    """What pip and build tools use that is deprecated is not ours to mend."""
    monkeypatch.delenv("PYTHONWARNINGS")


@pytest.fixture
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real pictures are not beside this checkout, in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def make_broker(tmp_path):
    return lambda more="": Mosquitto(tmp_path, more)


@pytest.fixture
def broker(make_broker):
    with make_broker() as broker:
        yield broker


@pytest.fixture
def site(tmp_path):
    """Makes a checked configuration from TOML lines, with B-MW 555 on its allow list and a quick gate."""
    from platecam.core.config import load_config

    (tmp_path / "allow.csv").write_text("plate,name\nB-MW 555,Anna\nK-AB 12,Ben\n")

    def make(more="", gate='type = "dry_run"', top=""):
        path = tmp_path / "site.toml"
        path.write_text(
            f'id = "north"\nstate = "state"\nheartbeat_s = 0.2\n{top}\n[access]\nallow = "allow.csv"\n'
            f"[gate]\npulse_s = 0.1\n{gate}\n{more}"
        )
        return load_config(path)

    return make


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A test that lacks a tool is skipped, except in CI."""
    try:
        return (yield)
    except MissingTool as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session")
def car_frames():
    """An empty lane, a car with the plate B MW 555, and the empty lane again."""
    return list(gate_clip(["B MW 555"]))
