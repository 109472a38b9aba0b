"""Where built code is kept between runs: one folder for each state of the engine's source."""

import fcntl
import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platecam.core.files import write_whole
from platecam.engine.build.targets import Target
from platecam_kernels.digest import source_digest

SOURCE_ROOTS = "platecam.engine.compiled.door", "platecam.engine.build.frontend", "platecam.engine.build.backend"
_KEPT_FOLDERS = 32  # of 2 MB or so


def stamp() -> str:
    """Changes with the engine's source, the layout of its models, and the way it is built."""
    return source_digest(*SOURCE_ROOTS)[:16]


def stamped(symbol: str) -> str:
    """Parts of different builds share no such name, so they neither link nor load together."""
    return f"{symbol}_{stamp()}"


def folder() -> Path:
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "platecam")
    if not users.is_absolute():  # a user with no home has no cache: code is never loaded from the working folder
        users = Path(os.devnull)
    return Path(os.environ.get("PLATECAM_CACHE") or users, stamp()).absolute()


def library_name(target: Target) -> str:
    return f"libplatecam-{target.name}.so"


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def read(name: str) -> bytes | None:
    """None if the file is absent or damaged. Each ends in a checksum, which a loader does not look at."""
    with suppress(OSError):
        data = (folder() / name).read_bytes()
        if data[:-4] and data[-4:] == _checksum(data[:-4]):
            return data[:-4]
    return None


def made_once(name: str, make: Callable[[], bytes]) -> bytes:
    """Of several processes that want the same file, one makes it and the others wait."""
    if data := read(name):
        return data
    folder().mkdir(parents=True, exist_ok=True)
    with open(folder() / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (data := read(name)):
            data = make()
            write_whole(folder() / name, data + _checksum(data))
            _prune()
    return data


def _prune() -> None:
    with suppress(OSError):
        for old in sorted(folder().parent.glob("[0-9a-f]" * 16), key=os.path.getmtime)[:-_KEPT_FOLDERS]:
            shutil.rmtree(old)
