"""How every kernel is compiled: no heap, no Python errors, and a disk cache that notices edits in other files."""

import hashlib
import importlib.util
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import config, types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

U8, U16 = NDArray[np.uint8], NDArray[np.uint16]
I16, I32 = NDArray[np.int16], NDArray[np.int32]
Record = Any  # one element of a structured array; in compiled code, a pointer

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _sources(module: str) -> tuple[bytes, tuple[str, ...]]:
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin, module
    source = Path(spec.origin).read_bytes()
    return source, tuple(re.findall(r"^from (platecam[\w.]*) import", source.decode(), re.MULTILINE))


@cache
def source_digest(module: str) -> str:
    """A hash of the module and, through `from platecam... import`, of all that it is compiled from."""
    modules, digest = [module], hashlib.sha256()
    for name in modules:  # the list grows as imports are found
        source, imports = _sources(name)
        digest.update(source)
        modules += [other for other in dict.fromkeys(imports) if other not in modules]
    return digest.hexdigest()


class _Cache(FunctionCache):
    """Numba's own cache looks at the function's file alone, and ignores whether bounds are checked."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._version += source_digest(function.__module__)  # compared before any stale type is unpickled

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), config.BOUNDSCHECK, int(config.OPT)


class _Kernel(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One compilation serves every integer argument, whatever its width and whether or not it is a constant."""
        args = tuple(types.int64 if isinstance(arg, types.Integer) else types.unliteral(arg) for arg in args)
        return super().get_call_template(args, kws)


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles `function` on first use. It may be called from other kernels and from Python."""
    dispatcher = _Kernel(function, targetoptions=dict(_OPTIONS))
    dispatcher._cache = _Cache(function)
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    """A helper for kernels alone, merged into its callers."""
    return _Kernel(function, targetoptions=_OPTIONS | {"forceinline": True, "no_cpython_wrapper": True})


def entry(function: Callable[..., Any], result: Any, *arguments: Any) -> CFunc:
    """Compiles `function` now, with the C calling convention."""
    compiled = CFunc(function, (arguments, result), {}, {"error_model": "numpy", "_nrt": False})
    compiled._cache = _Cache(function)
    compiled.compile()
    return compiled
