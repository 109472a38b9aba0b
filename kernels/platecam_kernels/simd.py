"""Integer vectors for kernels, as portable LLVM operations that each back end maps to its own registers.

Numba widens scalars to 64 bits, so LLVM's own vectoriser often gives up or wastes lanes. Here a vector keeps its
element type: `+ - * & << >>` wrap in it, and a scalar operand is spread over all lanes. Lane counts are constants.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Vec = Any
_I32 = ir.IntType(32)


def vector_of(bits: int, lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), lanes)


class Vector(types.Type):
    def __init__(self, dtype: types.Integer, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}x{lanes})")

    @property
    def llvm(self) -> ir.VectorType:
        return vector_of(self.dtype.bitwidth, self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def shuffle(builder: Any, a: Any, lanes: Any, b: Any = None) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, a if b is None else b, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def joined(builder: Any, parts: list[Any]) -> Any:
    """One vector from a power of two of them."""
    while len(parts) > 1:
        parts = [shuffle(builder, a, range(2 * a.type.count), b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    return shuffle(builder, builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _I32(0)), [0] * lanes)


def _spread(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    if isinstance(value_type, Vector):
        return value
    return splat(builder, context.cast(builder, value, value_type, vector.dtype), vector.lanes)


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any, count: int) -> Any:
    """The address of `count` elements from array[index], which the first two arguments name."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` elements of a contiguous array from `index` on."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector.llvm, vector.lanes), align=1)

    return vector(array, index, lanes), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Writes the lanes from `index` on, converted to the array's element type."""
    stored = Vector(array.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, stored.llvm, stored.lanes)
        builder.store(_convert(builder, args[2], vector, stored), address, align=1)

    return types.void(array, index, vector), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, dtype: Any, lanes: Any) -> Any:
    vector = Vector(dtype.dtype, lanes.literal_value)
    return vector(dtype, lanes), lambda *_: vector.llvm(None)


def _convert(builder: Any, value: Any, source: Vector, target: Vector) -> Any:
    if target.dtype.bitwidth <= source.dtype.bitwidth:
        return builder.trunc(value, target.llvm)
    return (builder.sext if source.dtype.signed else builder.zext)(value, target.llvm)


@intrinsic
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    target = Vector(dtype.dtype, vector.lanes)
    return target(vector, dtype), lambda context, builder, signature, args: _convert(builder, args[0], vector, target)


def _lanewise(operation: Callable[[Any, bool, Any, Any], Any], result: Any = None) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        if not isinstance(a, Vector) or not (a == b or isinstance(b, types.Integer)):
            return None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return operation(builder, a.dtype.signed, args[0], _spread(context, builder, args[1], b, a))

        return (result or a)(a, b), emit

    return apply


def _less(builder: Any, signed: bool, a: Any, b: Any) -> Any:
    return (builder.icmp_signed if signed else builder.icmp_unsigned)("<", a, b)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


minimum = _lanewise(lambda builder, signed, a, b: builder.select(_less(builder, signed, a, b), a, b))
maximum = _lanewise(lambda builder, signed, a, b: builder.select(_less(builder, signed, a, b), b, a))
above = _lanewise(
    lambda builder, signed, a, b: _bits(builder, _less(builder, signed, b, a)), types.int64
)  # bit i: a > b


def _define_operator(function: Any, signed_name: str, unsigned_name: str) -> None:
    apply = _lanewise(lambda builder, signed, a, b: getattr(builder, signed_name if signed else unsigned_name)(a, b))

    @overload(function, jit_options={"forceinline": True, "_nrt": False})
    def implement(a: Any, b: Any) -> Any:
        def body(a: Any, b: Any) -> Any:
            return apply(a, b)

        return body if isinstance(a, Vector) else None


for _function, _signed, _unsigned in (
    (operator.add, "add", "add"),
    (operator.sub, "sub", "sub"),
    (operator.mul, "mul", "mul"),
    (operator.and_, "and_", "and_"),
    (operator.lshift, "shl", "shl"),
    (operator.rshift, "ashr", "lshr"),
):
    _define_operator(_function, _signed, _unsigned)


def add_pairs(builder: Any, value: Any) -> Any:
    count = value.type.count
    return builder.add(shuffle(builder, value, range(0, count, 2)), shuffle(builder, value, range(1, count, 2)))


@intrinsic
def pair_sums(_: Any, vector: Any) -> Any:
    """Half as many lanes, each the sum of two neighbours."""
    return Vector(vector.dtype, vector.lanes // 2)(vector), lambda c, builder, s, args: add_pairs(builder, args[0])


@intrinsic
def running_sums(_: Any, vector: Any) -> Any:
    """Lane i becomes the sum of lanes 0 to i."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, lanes, step = args[0], vector.lanes, 1
        while step < lanes:
            value = builder.add(
                value, shuffle(builder, vector.llvm(None), range(lanes - step, 2 * lanes - step), value)
            )
            step *= 2
        return value

    return vector(vector), emit


@intrinsic
def last_lane(_: Any, vector: Any) -> Any:
    """The last lane, in every lane."""
    return vector(vector), lambda c, builder, s, args: shuffle(builder, args[0], [vector.lanes - 1] * vector.lanes)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit set."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit
