"""platecam installed outside the checkout, with only the dependencies that it declares."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from deploy import bundle
from platecam.core.errors import PlatecamError
from platecam.engine.library import library
from platecam_bench.programs import PLATECAM, output_of, tool

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.usefixtures("runs_pip")
def test_the_demo_runs(source, tmp_path, monkeypatch):
    if source == "git" and not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    library()  # the same source finds the same library in the cache
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    output_of(sys.executable, "-m", "venv", "--without-pip", "venv")
    if source == "wheel":
        output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT)
        (wanted,) = tmp_path.glob("*.whl")
    else:
        tool("git")
        wanted = f"git+{CHECKOUT.as_uri()}"
    output_of(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile", wanted)
    demo = subprocess.run(["venv/bin/platecam", "demo"], capture_output=True, text=True)
    assert demo.returncode == 0 and "1 let in, 1 refused" in demo.stdout, demo.stdout + demo.stderr
    place = output_of("venv/bin/python", "-c", "import platecam; print(platecam.__file__)")
    assert os.fsdecode(place).startswith(str(tmp_path))


def test_a_board_has_the_speed_suites_and_says_so_of_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "TARGETS", {})
    bundle.add_own_parts(tmp_path, "aarch64")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    assert b'"stage": "all"' in output_of(*PLATECAM, "bench", "--json", "--effort=0.01")
    with pytest.raises(PlatecamError, match="a board's bundle has no `faults` suite"):
        output_of(*PLATECAM, "bench", "faults")
