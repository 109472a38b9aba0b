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

from platecam_kernels.forms import Operation, constant

Vec = Any
_I16, _I32 = ir.IntType(16), ir.IntType(32)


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
    return shuffle(
        builder, builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _I32(0)), [0] * lanes
    )


def _spread(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    if isinstance(value_type, Vector):
        return value
    return splat(builder, context.cast(builder, value, value_type, vector.dtype), vector.lanes)


def read(builder: Any, pointer: Any, kind: ir.Type) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: int) -> Any:
    """Of `count` elements from array[index] on."""
    array = context.make_array(array_type)(context, builder, array)
    if config.BOUNDSCHECK:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [index])


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` elements of a contiguous array from `index` on."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return read(builder, address(context, builder, array, args[0], args[1], vector.lanes), vector.llvm)

    return vector(array, types.int64, lanes), emit


@intrinsic
def pairs_at(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """Per lane, the byte at start + offset and the one after it, as the low and the high byte of a uint16."""
    vector = Vector(types.uint16, offsets.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = vector.llvm(ir.Undefined)
        for lane in map(_I32, range(vector.lanes)):
            index = builder.add(args[1], builder.zext(builder.extract_element(args[2], lane), args[1].type))
            pair = read(builder, address(context, builder, array, args[0], index, 2), _I16)
            pairs = builder.insert_element(pairs, pair, lane)
        return pairs

    return vector(array, types.int64, offsets), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Writes the lanes from `index` on, converted to the array's element type."""
    stored = Vector(array.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, array, args[0], args[1], stored.lanes)
        builder.store(
            _convert(builder, args[2], vector, stored), builder.bitcast(place, stored.llvm.as_pointer()), align=1
        )

    return types.void(array, types.int64, vector), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, dtype: Any, lanes: Any) -> Any:
    vector = Vector(dtype.dtype, lanes.literal_value)
    return vector(dtype, lanes), lambda *_: vector.llvm(None)


@intrinsic(prefer_literal=True)
def lane_numbers(_: Any, dtype: Any, lanes: Any) -> Any:
    vector = Vector(dtype.dtype, lanes.literal_value)
    return vector(dtype, lanes), lambda *_: vector.llvm(list(range(vector.lanes)))


def _convert(builder: Any, value: Any, source: Vector, target: Vector) -> Any:
    if target.dtype.bitwidth <= source.dtype.bitwidth:
        return builder.trunc(value, target.llvm)
    return (builder.sext if source.dtype.signed else builder.zext)(value, target.llvm)


@intrinsic
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    target = Vector(dtype.dtype, vector.lanes)
    return target(vector, dtype), lambda context, builder, signature, args: _convert(builder, args[0], vector, target)


def _lanewise(operation: Callable[[Any, bool, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        if not isinstance(a, Vector) or not (a == b or isinstance(b, types.Integer)):
            return None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return operation(builder, a.dtype.signed, args[0], _spread(context, builder, args[1], b, a))

        return a(a, b), emit

    return apply


def _less(builder: Any, signed: bool, a: Any, b: Any) -> Any:
    return (builder.icmp_signed if signed else builder.icmp_unsigned)("<", a, b)


def _bits_by_adding(builder: Any, mask: Any) -> Any:
    """Each lane takes its bit's value, and each half is added up."""
    values = builder.select(mask, vector_of(16, 32)([1 << lane % 16 for lane in range(32)]), vector_of(16, 32)(None))
    halves = (shuffle(builder, values, range(first, first + 16)) for first in (0, 16))
    low, high = (builder.zext(call(builder, "llvm.vector.reduce.add.v16i16", _I16, half), _I32) for half in halves)
    return builder.or_(low, builder.shl(high, _I32(16)))


# LLVM's own way goes lane by lane on 32-bit ARM, and gave wrong bits with HVX.
MASK_BITS = Operation(
    "mask_bits",
    _I32,
    [vector_of(1, 32)],
    dict.fromkeys(("x86_64", "aarch64"), lambda builder, mask: builder.bitcast(mask, _I32)) | {"": _bits_by_adding},
)


@intrinsic
def above(_: Any, a: Any, b: Any) -> Any:
    """For up to 32 lanes, an integer whose bit i is set if a[i] > b[i]."""
    assert a.lanes <= 32 and (a == b or isinstance(b, types.Integer))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = _less(builder, a.dtype.signed, _spread(context, builder, args[1], b, a), args[0])
        mask = shuffle(builder, mask, (min(lane, a.lanes) for lane in range(32)), mask.type(None))
        return builder.zext(MASK_BITS.emit(context, builder, signature, [mask]), ir.IntType(64))

    return types.int64(a, b), emit


minimum = _lanewise(lambda builder, signed, a, b: builder.select(_less(builder, signed, a, b), a, b))
maximum = _lanewise(lambda builder, signed, a, b: builder.select(_less(builder, signed, a, b), b, a))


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
def byte_pair_sums(_: Any, vector: Any) -> Any:
    """The same for bytes, into uint16 lanes, and without moving any lane."""
    sums = Vector(types.uint16, vector.lanes // 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = builder.bitcast(args[0], sums.llvm)
        return builder.add(builder.and_(pairs, sums.llvm(255)), builder.lshr(pairs, sums.llvm(8)))

    return sums(vector), emit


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
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    return vector.dtype(vector, types.int32), lambda c, builder, s, args: builder.extract_element(*args)


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = vector_of(32, vector.lanes)(list(range(vector.lanes)))
        chosen = builder.icmp_signed("==", numbers, splat(builder, args[1], vector.lanes))
        return builder.select(chosen, splat(builder, args[2], vector.lanes), args[0])

    return vector(vector, types.int32, vector.dtype), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit set."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(args[0])


LANES_THAT_PAY = constant(
    "lanes_that_pay", {"+avx512vnni": 1, "+avx2": 2, "x86_64": 3, "aarch64": 4, "+neon": 4, "": 17}
)


@intrinsic
def lanes_that_pay(_: Any) -> Any:
    """A constant: how many of 16 int32 lanes must be of use for a vector to beat scalar code. 17 is never."""
    return types.int64(), LANES_THAT_PAY.emit


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit
