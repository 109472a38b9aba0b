"""Operations that take a different form on each processor, and give the same result on all.

A kernel calls such an operation by name. The JIT gives the name a weak body for this machine, and a native build
links in its target's body over it. So one pass of Numba over the source serves every target.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

Form = Callable[..., Any]  # takes an IRBuilder and the arguments, and returns the result


class Operation:
    def __init__(self, name: str, result: ir.Type, arguments: Sequence[ir.Type], forms: dict[str, Form]) -> None:
        """The keys of `forms` are LLVM features or architectures. The first that fits is taken; "" fits all."""
        self._name, self._type, self._forms = f"platecam_{name}", ir.FunctionType(result, arguments), forms

    def define(self, module: ir.Module, triple: str, features: str) -> ir.Function:
        traits = {"", triple.split("-")[0].replace("arm64", "aarch64"), *features.split(",")}
        form = next(form for trait, form in self._forms.items() if trait in traits)
        function = ir.Function(module, self._type, self._name)
        function.attributes.add("alwaysinline")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.ret(form(builder, *function.args))
        return function

    def emit(self, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if self._name not in builder.module.globals:
            triple, _, features = context.codegen().magic_tuple()
            self.define(builder.module, triple, features).linkage = "linkonce_odr"
        return builder.call(builder.module.globals[self._name], args)


def constant(name: str, values: dict[str, int]) -> Operation:
    """A number that depends on the processor. Code that it switches off is dropped."""
    number = ir.IntType(64)
    return Operation(name, number, (), {trait: lambda _, n=value: number(n) for trait, value in values.items()})
