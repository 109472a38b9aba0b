"""The stopwatches."""

import math
import resource
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from platecam.core.results import Settings
from platecam.engine.compiled.records import STILL
from platecam.engine.wrapper import Engine
from platecam_bench.table import Row

E = TypeVar("E", bound=Engine)


clock_ns = time.thread_time_ns  # stands still while another process has the core


def other_threads_ns() -> int:
    return time.process_time_ns() - clock_ns()


class TimedEngine(Engine):
    """Notes how long each call spends in the compiled code, without the Python around it."""

    def __init__(self, width: int, height: int, settings: Settings, times_ns: list[int]) -> None:
        super().__init__(width, height, settings)
        compiled = self._step

        def timed(*arguments: object) -> int:
            began = clock_ns()
            count = compiled(*arguments)
            times_ns.append(clock_ns() - began)
            return count

        self._step = timed

    def bare(self, luma: np.ndarray, still: bool) -> None:
        """Makes no Python values of what the compiled code found."""
        self._call(luma, STILL if still else 40, False)


def engines(make: Callable[[int, int], E]) -> Callable[[np.ndarray], E]:
    """Gives the engine for a picture: a new one whenever the size changes."""
    made = lru_cache(1)(lambda shape: make(shape[1], shape[0]))
    return lambda picture: made(picture.shape)


class Cost(NamedTuple):
    cpu_ms: float  # of all threads and child processes
    wall_ms: float


def cost(work: Callable[[], object]) -> Cost:
    cpu_s, wall_s = _cpu_s(), time.perf_counter()
    work()
    return Cost((_cpu_s() - cpu_s) * 1e3, (time.perf_counter() - wall_s) * 1e3)


def _cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def spread(ns: Any) -> Row:
    """The mean, and the slowest in a thousand, or of all if there are fewer."""
    return {"mean_ms": float(np.mean(ns)) / 1e6, "p999_ms": float(np.percentile(ns, 99.9, method="higher")) / 1e6}


def percentiles_ms(seconds: Iterable[float]) -> Row:
    """What never happened is infinitely late, and counted apart."""
    every = sorted(seconds)
    ms = [round(1000 * value, 2) for value in every if value < math.inf]
    figures = {"median": ms[len(ms) // 2], "p99": ms[len(ms) * 99 // 100], "max": ms[-1]} if ms else {}
    return {**figures, "of": len(every), "never": len(every) - len(ms)}
