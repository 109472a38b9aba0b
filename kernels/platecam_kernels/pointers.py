"""Views of the caller's memory. They own nothing, so they need no reference counting."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic
def record_at(_: Any, pointer: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(dtype.dtype))

    return dtype.dtype(pointer, dtype), emit


@intrinsic
def array_at(_: Any, pointer: Any, offset: Any, dtype: Any, count: Any) -> Any:
    """`count` elements, starting `offset` bytes after a void pointer."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(types.intp, dtype.dtype.bitwidth // 8)
        data = builder.bitcast(builder.gep(args[0], [args[1]]), array.data.type)
        return populate_array(array, data, [args[3]], [size], size, None)._getvalue()

    return array_type(pointer, types.intp, dtype, types.intp), emit


@intrinsic
def address_of(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda context, builder, signature, args: builder.ptrtoint(args[0], ir.IntType(64))


@intrinsic
def call_clock(_: Any, address: Any) -> Any:
    """Calls the C function `int64_t clock(void)` at this address."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.call(builder.inttoptr(args[0], ir.FunctionType(ir.IntType(64), []).as_pointer()), [])

    return types.int64(types.int64), emit
