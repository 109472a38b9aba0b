"""The multiply-add at the heart of the SVMs and the networks, in each processor's best instruction.

One operand lies in 0..127, so it is valid both as a signed and as an unsigned byte, and a pair of products fits
16 bits. Every instruction below therefore gives exactly the same sums.
"""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from platecam_kernels.simd import add_pairs, call, shuffle

DOT_LANES = 16


def _vector(bits: int, lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), lanes)


def _portable(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    wide = _vector(16, levels.type.count)
    pairs = add_pairs(builder, builder.mul(builder.sext(levels, wide), builder.sext(weights, wide)))
    return builder.add(sums, add_pairs(builder, builder.sext(pairs, _vector(32, pairs.type.count))))


def _avx512_vnni(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, levels, weights)


def _avx2(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", _vector(16, 16), levels, weights)
    return builder.add(sums, call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, pairs.type([1] * 16)))


# The CPU feature, the sums that one instruction updates, and how to emit it. The first that fits is taken.
_LOWERINGS = (("+avx512vnni", 16, _avx512_vnni), ("+avx2", 8, _avx2), ("", 4, _portable))


@intrinsic
def dot4(_: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """sums[i] + the dot product of levels[4i : 4i + 4] and weights[4i : 4i + 4], for 16 int32 sums.

    levels: 64 bytes in 0..127. weights: 64 bytes in -127..127.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        features = ["", *context.codegen().magic_tuple()[2].split(",")]
        lanes, lower = next((lanes, lower) for feature, lanes, lower in _LOWERINGS if feature in features)
        parts = [
            lower(
                builder,
                shuffle(builder, args[0], range(at, at + lanes)),
                *(shuffle(builder, operand, range(4 * at, 4 * (at + lanes))) for operand in args[1:]),
            )
            for at in range(0, DOT_LANES, lanes)
        ]
        while len(parts) > 1:
            parts = [
                shuffle(builder, a, range(2 * a.type.count), b) for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return sums(sums, levels, weights), emit
