import os
import signal
from pathlib import Path

import pytest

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
    from platecam.engine.library import library
    from platecam.native import cache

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
