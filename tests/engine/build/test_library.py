"""Which compiled code the firmware uses, and how often it is made."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import platecam
import platecam_kernels
import platecam_models
from platecam.engine.build import cache
from platecam.engine.build.targets import find_linker, host_targets
from platecam.engine.library import library
from platecam_kernels.digest import source_modules

pytestmark = pytest.mark.skipif(
    not any(map(find_linker, host_targets())), reason="no target fits this machine, or it has no linker"
)
USE = """
import json, sys
{before}
import numpy
from platecam.engine.wrapper import Engine
Engine(64, 64).step(numpy.zeros((64, 64), numpy.uint8))
print(json.dumps([name for name in sys.modules if sys.modules[name]]))
"""
NO_NUMBA = "sys.modules['numba'] = None"
FAKE_JIT = "import platecam.engine.library; platecam.engine.library.jit_library = lambda: sys.exit('JIT')"


@pytest.fixture
def built(tmp_path, monkeypatch):
    """This machine's library, in a copy of the cache that this process and its children now use."""
    library()
    source = cache.folder()
    monkeypatch.setenv("PLATECAM_CACHE", str(tmp_path / "cache"))
    shutil.copytree(source, cache.folder(), ignore=shutil.ignore_patterns("*.so"))
    return Path(shutil.copy(source / cache.library_name(host_targets()[0]), cache.folder()))


def use_engine(before="", **environment):
    command = [sys.executable, "-c", USE.format(before=before)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_with_a_library_no_compiler_is_imported_and_nothing_is_rebuilt(built):
    made = built.stat().st_mtime_ns
    modules = {name.split(".")[0] for name in json.loads(use_engine().stdout)}
    assert "platecam" in modules and not modules & {"numba", "llvmlite"}
    assert built.stat().st_mtime_ns == made


@pytest.mark.parametrize("keep", [None, 0, 5000])
def test_first_use_makes_a_missing_or_damaged_library_outside_the_firmwares_process(built, keep):
    whole = built.read_bytes()
    built.unlink() if keep is None else built.write_bytes(whole[:keep])
    assert "numba" not in json.loads(use_engine().stdout)
    assert built.read_bytes() == whole


@pytest.mark.parametrize(
    "edited", ["platecam_kernels/kalman.py", "platecam_models/layout.py", "platecam/engine/build/targets.py"]
)
def test_a_library_for_other_source_or_another_model_layout_is_never_used(built, edited, tmp_path):
    for package in (platecam, platecam_kernels, platecam_models):
        shutil.copytree(package.__path__[0], tmp_path / package.__name__, ignore=shutil.ignore_patterns("__pycache__"))
    assert use_engine(NO_NUMBA, PYTHONPATH=str(tmp_path)).returncode == 0
    with (tmp_path / edited).open("a") as file:
        file.write("EDITED = 1\n")
    misplace = f"import shutil, platecam.engine.build.cache as c; shutil.copytree({str(built.parent)!r}, c.folder())"
    assert "no engine library" in use_engine(f"{NO_NUMBA}; {misplace}", PYTHONPATH=str(tmp_path)).stderr


def test_the_stamp_covers_every_module_that_the_engine_is_compiled_from():
    covered = set(source_modules(*cache.SOURCE_ROOTS))
    plain_python = "platecam.engine.wrapper", "platecam.engine.build.cache"
    code = f"import sys, {', '.join(plain_python)}; known = set(sys.modules); import {', '.join(cache.SOURCE_ROOTS)}"
    imported = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules.keys() - known)"], text=True)
    assert {name for name in imported.split() if name.startswith("platecam")} <= covered
    assert {"platecam.engine.compiled.records", "platecam_models.layout"} <= covered


def test_the_jit_is_used_when_asked_for_or_where_no_library_can_be_made(built):
    assert use_engine(FAKE_JIT, NUMBA_BOUNDSCHECK="1").stderr == "JIT\n"
    assert use_engine(FAKE_JIT, PLATECAM_JIT="1").stderr == "JIT\n"
    assert use_engine(FAKE_JIT, PLATECAM_CACHE=str(built / "below a file")).stderr == "JIT\n"
    built.unlink()
    assert use_engine(FAKE_JIT, PATH="").stderr == "JIT\n"  # no linker


def test_a_user_without_a_home_gets_no_cache_in_the_working_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("PLATECAM_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    with pytest.raises(OSError):
        cache.made_once("new", lambda: b"code")
    assert os.listdir() == []


def test_of_several_that_want_a_file_at_once_one_makes_it(built):
    made, results, together = [], [], threading.Barrier(4)

    def want():
        together.wait()
        results.append(cache.made_once("slow", lambda: made.append(threading.Event().wait(0.1)) or b"code"))

    threads = [threading.Thread(target=want) for _ in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert len(made) == 1 and results == [b"code"] * 4


def test_old_builds_are_pruned_and_other_files_are_not(built):
    top = cache.folder().parent
    for name in ("notes", *(f"{number:016x}" for number in range(40))):
        (top / name).mkdir()
        os.utime(top / name, (0, 0))
    cache.made_once("new", lambda: b"code")
    assert built.exists() and (top / "notes").exists() and len(os.listdir(top)) == 33
