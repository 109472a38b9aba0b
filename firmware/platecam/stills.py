"""Reads the plates in many picture files, on every core, in order."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from platecam.engine import Engine
from platecam.engine.results import Plate, Settings
from platecam.errors import PlatecamError
from platecam.sources.still import SUFFIXES, load_luma

BATCH = 8  # pictures handed to a thread at once: enough to hide the hand-over, few enough to keep lines coming


@dataclass(frozen=True, slots=True)
class Result:
    file: str
    plates: Sequence[Plate] = ()
    size: tuple[int, int] = (0, 0)
    took_ms: float = 0.0
    error: str | None = None


def picture_files(paths: Iterable[str]) -> list[str]:
    """The paths, each folder replaced by the pictures in and below it. An empty folder stays, to be reported."""
    files = []
    for path in paths:
        found = [
            os.path.join(folder, name)
            for folder, _, names in (os.walk(path) if os.path.isdir(path) else ())
            for name in names
            if os.path.splitext(name)[1].lower() in SUFFIXES and not name.startswith(".")
        ]
        files += sorted(found) or [path]
    return files


def read_files(files: Sequence[str], settings: Settings) -> Iterator[Result]:
    """One result for each file. Bad settings or models raise PlatecamError; a bad file is a result with an error."""
    Engine(352, 288, settings)
    local = threading.local()

    def read(file: str) -> Result:
        if not hasattr(local, "engine_for"):
            local.engine_for = lru_cache(maxsize=2)(lambda width, height: Engine(width, height, settings))
        try:
            luma = load_luma(file)
            size, began = (luma.shape[1], luma.shape[0]), time.perf_counter()
            plates = local.engine_for(*size).read(luma)
        except PlatecamError as error:
            return Result(file, error=str(error).removeprefix(f"{file}: "))
        return Result(file, plates, size, round((time.perf_counter() - began) * 1e3, 3))

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores == 1 or len(files) <= BATCH:
        yield from map(read, files)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(cores) as pool:
        running: deque[Future[list[Result]]] = deque()
        for start in range(0, len(files), BATCH):
            running.append(pool.submit(list, map(read, files[start : start + BATCH])))
            if len(running) > 2 * cores:
                yield from running.popleft().result()
        for batch in running:
            yield from batch.result()
