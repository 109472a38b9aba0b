"""Looks 16 values up at once in a table of 16, which lies in a register."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from platecam_kernels.forms import Operation
from platecam_kernels.simd import call, joined, shuffle, vector_of

_WORDS = vector_of(16, 16)


def _lane_by_lane(builder: Any, table: Any, indices: Any) -> Any:
    """LLVM makes one permutation of this on x86."""
    found = _WORDS(ir.Undefined)
    for lane in map(ir.IntType(32), range(16)):
        value = builder.extract_element(table, builder.extract_element(indices, lane))
        found = builder.insert_element(found, value, lane)
    return found


def _by_bytes(name: str, register_bytes: int) -> Any:
    def form(builder: Any, table: Any, indices: Any) -> Any:
        def registers(words: Any) -> list[Any]:
            whole = builder.bitcast(words, vector_of(8, 32))
            return [shuffle(builder, whole, range(at, at + register_bytes)) for at in range(0, 32, register_bytes)]

        places = builder.add(builder.mul(indices, _WORDS(0x0202)), _WORDS(0x0100))  # bytes 2i and 2i + 1
        parts = [call(builder, name, part.type, *registers(table), part) for part in registers(places)]
        return builder.bitcast(joined(builder, parts), _WORDS)

    return form


LOOK_UP = Operation(
    "look_up",
    _WORDS,
    (_WORDS, _WORDS),
    {
        "aarch64": _by_bytes("llvm.aarch64.neon.tbl2.v16i8", 16),
        "+neon": _by_bytes("llvm.arm.neon.vtbl4", 8),
        "": _lane_by_lane,
    },
)


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """table[indices[i]] in lane i. Both have 16 lanes of 16 bits, and the indices lie in 0..15."""
    return table(table, indices), LOOK_UP.emit
