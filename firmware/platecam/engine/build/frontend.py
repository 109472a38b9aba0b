"""Runs Numba over the engine and keeps its LLVM code as it is, neither optimised nor tied to a processor.

It changes Numba for good, so it runs as a process of its own: `python -m platecam.engine.build.frontend STAMP OUT.bc`.
"""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import binding, ir
from numba.core import caching, codegen
from numba.core.registry import cpu_target

from platecam.engine.build.cache import stamp
from platecam_kernels.jit import OPTIONS, kernel


class _Recording(codegen.JITCodeLibrary):
    """Numba would optimise and compile each function together with all that it calls, which is most of its time."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


def _record_instead_of_compiling() -> None:
    codegen.JITCPUCodegen._library_class = _Recording
    codegen.JITCPUCodegen.set_env = caching.Cache.load_overload = caching.Cache.save_overload = lambda *_: None
    OPTIONS["no_cpython_wrapper"] = True


def _c_entry(module: ir.Module, function: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """Defines `function` in `module` with the C calling convention, and returns the library of Numba's own version."""
    dispatcher, context = kernel(function), cpu_target.target_context
    dispatcher.compile(result(*arguments))
    (compiled,) = dispatcher.overloads.values()
    c_type = ir.FunctionType(context.get_value_type(result), [context.get_value_type(each) for each in arguments])
    entry = ir.Function(module, c_type, function.__name__)
    builder = ir.IRBuilder(entry.append_basic_block())
    inner = context.declare_function(module, compiled.fndesc)
    status, value = context.call_conv.call_function(builder, inner, result, arguments, entry.args)
    builder.ret(builder.select(status.is_error, value.type(-1), value))
    return compiled.library


def engine_module() -> Any:
    """One module with the door's entries and, under their Python names, all the functions that they call."""
    _record_instead_of_compiling()
    from platecam.engine.compiled.door import ENTRIES

    entries = ir.Module()
    libraries = [_c_entry(entries, *signature) for signature in ENTRIES]
    module = binding.parse_assembly(str(entries))
    names: dict[str, str] = {}
    for library in libraries:  # the list grows as callees are found
        libraries += [other for other in dict.fromkeys(library._linking_libraries) if other not in libraries]
        names |= {each.name: library.name for each in library.get_defined_functions() if each.name.startswith("_ZN")}
        module.link_in(library._final_module)
    for function in module.functions:
        if function.name in names:
            function.name = f"py.{names[function.name]}"
    return module


if __name__ == "__main__":
    gc.disable()  # a short process, in which nearly all objects live to the end
    bitcode = engine_module().as_bitcode()
    if stamp() != sys.argv[1]:
        sys.exit("the source changed while it was being compiled")
    Path(sys.argv[2]).write_bytes(bitcode)
