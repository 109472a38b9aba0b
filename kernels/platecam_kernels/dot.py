"""The multiply-add at the heart of the SVMs and the networks, in each processor's best instruction.

One operand lies in 0..127, so it is valid both as a signed and as an unsigned byte, and a pair of products fits
16 bits. Every form below therefore gives exactly the same sums.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from platecam_kernels.forms import Form, Operation
from platecam_kernels.simd import add_pairs, call, joined, shuffle, splat, vector_of

DOT_LANES = 16
_I32 = ir.IntType(32)


def _in_parts(lanes: int, form: Form) -> Form:
    """A form for all the sums from one for `lanes` of them. It gets the four levels as a word."""

    def whole(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
        parts = [
            form(
                builder,
                shuffle(builder, sums, range(at, at + lanes)),
                builder.bitcast(levels, _I32),
                shuffle(builder, weights, range(4 * at, 4 * (at + lanes))),
            )
            for at in range(0, DOT_LANES, lanes)
        ]
        return joined(builder, parts)

    return whole


def _repeated(builder: Any, value: Any, like: Any) -> Any:
    return builder.bitcast(splat(builder, value, like.type.count * 8 // value.type.width), like.type)


def _portable(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    wide = vector_of(32, weights.type.count)
    products = builder.mul(builder.sext(_repeated(builder, levels, weights), wide), builder.sext(weights, wide))
    return builder.add(sums, add_pairs(builder, add_pairs(builder, products)))


def _one_instruction(name: str, builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    return call(builder, name, sums.type, sums, _repeated(builder, levels, weights), weights)


def _x86(multiply: str, widen: str, builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    pairs = call(builder, multiply, vector_of(16, 2 * sums.type.count), _repeated(builder, levels, weights), weights)
    return builder.add(sums, call(builder, widen, sums.type, pairs, pairs.type([1] * pairs.type.count)))


def _neon_pairs(multiply: str, builder: Any, levels: Any, weights: Any) -> list[Any]:
    """Two vectors of four outputs, with two 16-bit sums each: a multiply and a multiply-add for 16 products.

    The weights are parted into those for levels 0 and 1 and those for 2 and 3, once for all pixels that share them.
    """
    halves, products = builder.bitcast(weights, vector_of(16, 16)), []
    for half in range(2):
        own = builder.bitcast(shuffle(builder, halves, range(half, 16, 2)), vector_of(8, 16))
        pair = _repeated(builder, builder.trunc(builder.lshr(levels, _I32(16 * half)), ir.IntType(16)), own)
        products += [
            call(builder, multiply, vector_of(16, 8), shuffle(builder, own, lanes), shuffle(builder, pair, lanes))
            for lanes in (range(8), range(8, 16))
        ]
    return [builder.add(products[0], products[2]), builder.add(products[1], products[3])]


def _neon64(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    pairs = _neon_pairs("llvm.aarch64.neon.smull.v8i16", builder, levels, weights)
    wide = [call(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", vector_of(32, 4), each) for each in pairs]
    return builder.add(sums, joined(builder, wide))


def _neon32(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    pairs = _neon_pairs("llvm.arm.neon.vmulls.v8i16", builder, levels, weights)
    halves = shuffle(builder, sums, range(4)), shuffle(builder, sums, range(4, 8))
    name = "llvm.arm.neon.vpadals.v4i32.v8i16"
    return joined(builder, [call(builder, name, vector_of(32, 4), *each) for each in zip(halves, pairs, strict=True)])


def _arm_dsp(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    total, words = builder.bitcast(sums, _I32), (levels, builder.bitcast(weights, _I32))
    for turn in (0, 8):  # bytes 0 and 2, then 1 and 3
        turned = (call(builder, "llvm.fshr.i32", _I32, word, word, _I32(turn)) for word in words)
        total = call(
            builder, "llvm.arm.smlad", _I32, *(call(builder, "llvm.arm.sxtb16", _I32, w) for w in turned), total
        )
    return builder.bitcast(total, sums.type)


def _hvx(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """The sums fill half of a 128-byte register."""
    sums, weights = (joined(builder, [builder.bitcast(v, sums.type), sums.type(ir.Undefined)]) for v in (sums, weights))
    name = "llvm.hexagon.V6.vrmpybusv.acc.128B"
    return shuffle(builder, call(builder, name, sums.type, sums, splat(builder, levels, 32), weights), range(DOT_LANES))


DOT4 = Operation(
    "dot4",
    vector_of(32, DOT_LANES),
    (vector_of(32, DOT_LANES), vector_of(8, 4), vector_of(8, 4 * DOT_LANES)),
    {
        "+avx512vnni": _in_parts(16, partial(_one_instruction, "llvm.x86.avx512.vpdpbusd.512")),
        "+avx2": _in_parts(8, partial(_x86, "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")),
        "+ssse3": _in_parts(4, partial(_x86, "llvm.x86.ssse3.pmadd.ub.sw.128", "llvm.x86.sse2.pmadd.wd")),
        "+dotprod": _in_parts(4, partial(_one_instruction, "llvm.aarch64.neon.sdot.v4i32.v16i8")),
        "aarch64": _in_parts(8, _neon64),
        "+neon": _in_parts(8, _neon32),
        "+dsp": _in_parts(1, _arm_dsp),
        "+hvx-length128b": _in_parts(16, _hvx),
        "": _in_parts(4, _portable),
    },
)
FOUR_SUMS_FIT = Operation(
    "four_sums_fit",
    ir.IntType(1),
    (),
    dict.fromkeys(("+avx2", "aarch64", "+hvx-length128b"), lambda _: ir.IntType(1)(1))
    | {"": lambda _: ir.IntType(1)(0)},
)


@intrinsic
def dot4(_: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """sums[i] + the dot product of `levels` and weights[4i : 4i + 4], for 16 int32 sums.

    levels: 4 bytes in 0..127. weights: 64 bytes in -127..127.
    """
    return sums(sums, levels, weights), DOT4.emit


@intrinsic
def four_sums_fit(_: Any) -> Any:
    """A constant: whether the processor's registers hold four of dot4's sums beside its operands."""
    return types.boolean(), FOUR_SUMS_FIT.emit
