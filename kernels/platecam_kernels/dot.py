"""The multiply-add at the heart of the SVMs and the networks, in each processor's best instruction.

One operand lies in 0..127, so it is valid both as a signed and as an unsigned byte, and a pair of products fits
16 bits. Every form below therefore gives exactly the same sums. A form gets its operands' addresses, since each
processor has its own best way to load them; LLVM shares a load among neighbouring calls.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from platecam_kernels.forms import Form, Operation, constant
from platecam_kernels.simd import add_pairs, address, call, joined, read, shuffle, splat, vector_of

DOT_LANES = 16
_I16, _I32, _BYTES = ir.IntType(16), ir.IntType(32), ir.IntType(8).as_pointer()
_SUMS = vector_of(32, DOT_LANES)


def _after(builder: Any, pointer: Any, offset: int) -> Any:
    return builder.gep(pointer, [_I32(offset)])


def _repeated(builder: Any, pointer: Any, word: ir.IntType, size: int) -> Any:
    """`size` bytes, filled with the word at `pointer`."""
    return builder.bitcast(splat(builder, read(builder, pointer, word), size * 8 // word.width), vector_of(8, size))


def _operands(builder: Any, sums: Any, levels: Any, weights: Any) -> tuple[Any, Any]:
    size = 4 * sums.type.count
    return _repeated(builder, levels, _I32, size), read(builder, weights, vector_of(8, size))


def _in_parts(lanes: int, form: Form) -> Form:
    """A form for all the sums from one for `lanes` of them."""

    def whole(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
        parts = [
            form(builder, shuffle(builder, sums, range(at, at + lanes)), levels, _after(builder, weights, 4 * at))
            for at in range(0, DOT_LANES, lanes)
        ]
        return joined(builder, parts)

    return whole


def _portable(builder: Any, sums: Any, *addresses: Any) -> Any:
    wide = (builder.sext(each, vector_of(32, each.type.count)) for each in _operands(builder, sums, *addresses))
    return builder.add(sums, add_pairs(builder, add_pairs(builder, builder.mul(*wide))))


def _one_instruction(name: str, builder: Any, sums: Any, *addresses: Any) -> Any:
    return call(builder, name, sums.type, sums, *_operands(builder, sums, *addresses))


def _x86(multiply: str, widen: str, builder: Any, sums: Any, *addresses: Any) -> Any:
    pairs = call(builder, multiply, vector_of(16, 2 * sums.type.count), *_operands(builder, sums, *addresses))
    return builder.add(sums, call(builder, widen, sums.type, pairs, pairs.type(1)))


def _neon_pairs(builder: Any, multiply: str, *operands: list[Any]) -> Any:
    """Two 16-bit sums for each of four outputs. An operand comes as its part for levels 0 and 1, and for 2 and 3."""
    products = (
        call(builder, multiply, vector_of(16, 8), *(builder.bitcast(each, vector_of(8, 8)) for each in parts))
        for parts in zip(*operands, strict=True)
    )
    return builder.add(*products)


def _neon64(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """ld2 would part the weights too, but its paired registers make LLVM move the sums about."""
    word, words = read(builder, levels, _I32), read(builder, weights, sums.type)
    levels = [splat(builder, builder.trunc(builder.lshr(word, _I32(bits)), _I16), 4) for bits in (0, 16)]
    weights = [builder.trunc(builder.lshr(words, words.type(bits)), vector_of(16, 4)) for bits in (0, 16)]
    pairs = _neon_pairs(builder, "llvm.aarch64.neon.smull.v8i16", weights, levels)
    return builder.add(sums, call(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", sums.type, pairs))


def _neon32(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    both = call(builder, "llvm.arm.neon.vld2.v4i16.p0", ir.LiteralStructType([vector_of(16, 4)] * 2), weights, _I32(1))
    levels = [_repeated(builder, _after(builder, levels, offset), _I16, 8) for offset in (0, 2)]
    pairs = _neon_pairs(builder, "llvm.arm.neon.vmulls.v8i16", [builder.extract_value(both, i) for i in (0, 1)], levels)
    return call(builder, "llvm.arm.neon.vpadals.v4i32.v8i16", sums.type, sums, pairs)


def _arm_dsp(builder: Any, sums: Any, *addresses: Any) -> Any:
    total, words = builder.bitcast(sums, _I32), [read(builder, each, _I32) for each in addresses]
    for turn in (0, 8):  # bytes 0 and 2, then 1 and 3
        turned = (call(builder, "llvm.fshr.i32", _I32, word, word, _I32(turn)) for word in words)
        halves = (call(builder, "llvm.arm.sxtb16", _I32, word) for word in turned)
        total = call(builder, "llvm.arm.smlad", _I32, *halves, total)
    return builder.bitcast(total, sums.type)


def _hvx(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """The sums fill half of a 128-byte register."""
    sums, weights = (joined(builder, [each, _SUMS(ir.Undefined)]) for each in (sums, read(builder, weights, _SUMS)))
    levels = splat(builder, read(builder, levels, _I32), 2 * DOT_LANES)
    sums = call(builder, "llvm.hexagon.V6.vrmpybusv.acc.128B", sums.type, sums, levels, weights)
    return shuffle(builder, sums, range(DOT_LANES))


def _four_times(form: Form, builder: Any, sums: Any, levels: Any, vectors: Any) -> Any:
    for quad in range(4):
        sums = form(builder, sums, _after(builder, levels, 4 * quad), _after(builder, vectors, 64 * quad))
    return sums


def _neon_unsigned(add_long: str, builder: Any, sums: Any, levels: Any, vectors: Any) -> Any:
    """Four products of values in 0..127 fit an unsigned 16-bit lane, so no operand has to be rearranged."""
    total = vector_of(16, 16)(None)
    for quad in range(4):
        operands = _operands(builder, sums, _after(builder, levels, 4 * quad), _after(builder, vectors, 64 * quad))
        total = builder.add(total, builder.mul(*(builder.zext(each, total.type) for each in operands)))
    halves = [call(builder, add_long, sums.type, shuffle(builder, total, range(at, at + 8))) for at in (0, 8)]
    return builder.add(sums, add_pairs(builder, joined(builder, halves)))


_DOT4_FORMS = {
    "+avx512vnni": _in_parts(16, partial(_one_instruction, "llvm.x86.avx512.vpdpbusd.512")),
    "+avx2": _in_parts(8, partial(_x86, "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")),
    "+ssse3": _in_parts(4, partial(_x86, "llvm.x86.ssse3.pmadd.ub.sw.128", "llvm.x86.sse2.pmadd.wd")),
    "+dotprod": _in_parts(4, partial(_one_instruction, "llvm.aarch64.neon.sdot.v4i32.v16i8")),
    "aarch64": _in_parts(4, _neon64),
    "+neon": _in_parts(4, _neon32),
    "+dsp": _in_parts(1, _arm_dsp),
    "+hvx-length128b": _hvx,
    "": _in_parts(4, _portable),
}
_DOT16_FORMS = {trait: partial(_four_times, form) for trait, form in _DOT4_FORMS.items()} | {
    "aarch64": _in_parts(4, partial(_neon_unsigned, "llvm.aarch64.neon.uaddlp.v4i32.v8i16")),
    "+neon": _in_parts(4, partial(_neon_unsigned, "llvm.arm.neon.vpaddlu.v4i32.v8i16")),
}
DOT4 = Operation("dot4", _SUMS, (_SUMS, _BYTES, _BYTES), _DOT4_FORMS)
DOT16 = Operation("dot16", _SUMS, (_SUMS, _BYTES, _BYTES), _DOT16_FORMS)
FOUR_SUMS_FIT = constant("four_sums_fit", {"+avx2": 1, "aarch64": 1, "+hvx-length128b": 1, "": 0})


def _on_arrays(operation: Operation, count: int) -> Any:
    @intrinsic
    def apply(_: Any, sums: Any, levels: Any, i: Any, weights: Any, j: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = address(context, builder, levels, args[1], args[2], count)
            second = address(context, builder, weights, args[3], args[4], count * DOT_LANES)
            return operation.emit(context, builder, signature, (args[0], first, second))

        return sums(sums, levels, types.int64, weights, types.int64), emit

    return apply


# dot4(sums, levels, i, weights, j): each of 16 int32 sums, plus the dot product of levels[i : i + 4] and its own four
# of weights[j : j + 64]. Levels lie in 0..127, and weights in -127..127.
dot4 = _on_arrays(DOT4, 4)
dot16 = _on_arrays(DOT16, 16)  # four dot4 in a row, for weights that lie in 0..127 too


@intrinsic
def four_sums_fit(_: Any) -> Any:
    """A constant: whether the processor's registers hold four of dot4's sums beside its operands."""
    return types.int64(), FOUR_SUMS_FIT.emit
