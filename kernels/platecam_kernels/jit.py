"""How every kernel is compiled: no heap, no Python errors, and a disk cache that notices edits in other files."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from platecam_kernels.digest import source_digest

U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
I16 = NDArray[np.int16]
I32 = NDArray[np.int32]
Record = Any  # one element of a structured array; in compiled code, a pointer

OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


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
    dispatcher = _Kernel(function, targetoptions=dict(OPTIONS))
    dispatcher._cache = _Cache(function)
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    """A helper for kernels alone, merged into its callers."""
    return _Kernel(function, targetoptions=OPTIONS | {"forceinline": True, "no_cpython_wrapper": True})


def entry(function: Callable[..., Any], result: Any, *arguments: Any) -> CFunc:
    """Compiles `function` now, with the C calling convention."""
    compiled = CFunc(function, (arguments, result), {}, {"error_model": "numpy", "_nrt": False})
    compiled._cache = _Cache(function)
    compiled.compile()
    return compiled
