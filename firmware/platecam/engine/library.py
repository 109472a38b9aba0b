"""Gets hold of the engine's compiled entries: from the built library, which is made on first use, or from the JIT."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache as once
from typing import NamedTuple

from platecam.core.errors import PlatecamError
from platecam.engine.build import cache
from platecam.engine.build.targets import find_linker, host_targets


class Library(NamedTuple):
    size: Callable[..., int]
    init: Callable[..., int]
    step: Callable[..., int]


@once
def library() -> Library:
    wants_jit = any(os.environ.get(name, "0") not in ("", "0") for name in ("PLATECAM_JIT", "NUMBA_BOUNDSCHECK"))
    if not wants_jit and (entries := _built()):
        return entries
    if not importlib.util.find_spec("numba"):
        raise PlatecamError(f"no engine library in {cache.folder()} fits this machine, and Numba is not installed")
    return (not wants_jit and _build() and _built()) or jit_library()


def _built() -> Library | None:
    for name in map(cache.library_name, host_targets()):
        if cache.read(name):
            with suppress(OSError, AttributeError):
                return load_library(str(cache.folder() / name))
    return None


def load_library(path: str) -> Library:
    """Raises AttributeError for a library that was built from other source."""
    code, pointer, integer = ctypes.CDLL(path), ctypes.c_void_p, ctypes.c_int32
    size, init, step = code["platecam_size"], code[cache.stamped("platecam_init")], code["platecam_step"]
    size.argtypes, init.argtypes = [pointer], [pointer] * 3
    step.argtypes = [pointer] * 4 + [integer] * 2 + [pointer] * 2
    return Library(size, init, step)


def _build() -> bool:
    """In a child process, so that this one never holds a compiler. False where no library can be made."""
    import subprocess

    targets = host_targets()
    with suppress(OSError):
        cache.folder().mkdir(parents=True, exist_ok=True)
    if not (targets and find_linker(targets[0]) and os.access(cache.folder(), os.W_OK)):
        return False
    if sys.stderr and sys.stderr.isatty():
        print("platecam: compiling the engine for this machine; this happens once", file=sys.stderr)
    command = [sys.executable, "-P", "-m", "platecam", "build"]
    return not subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode


def jit_library() -> Library:
    """Compiled on first use, and from Numba's disk cache after that."""
    from platecam.engine.compiled.door import jit_entries

    return Library(*jit_entries())
