"""Gets hold of the engine's compiled entries."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple


class Library(NamedTuple):
    size: Callable[..., int]
    init: Callable[..., int]
    step: Callable[..., int]


@cache
def library() -> Library:
    """Compiled on first use, and from Numba's disk cache after that."""
    from platecam.engine.door import ENTRIES
    from platecam_kernels.jit import entry

    return Library(*(entry(*signature).ctypes for signature in ENTRIES))
