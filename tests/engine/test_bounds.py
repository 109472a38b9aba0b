import os
import subprocess
import sys
from pathlib import Path


def test_odd_frames_stay_in_bounds_and_allocate_nothing():
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_NRT_STATS": "1", "NUMBA_OPT": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "engine.checked_run"],
        cwd=Path(__file__).parents[1],
        env=os.environ | checked,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    faults, allocations, found = map(int, done.stdout.split()[:3])
    assert (faults, allocations) == (0, 0), done.stdout
    assert found > 20
