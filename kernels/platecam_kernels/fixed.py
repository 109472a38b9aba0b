"""Rounding, saturation and elementary functions in fixed point. A cost or logit in Q8 is 256 per natural log unit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from platecam_kernels.jit import I32, inline, kernel
from platecam_kernels.simd import bit_length

# Makes a narrow or unsigned value a plain integer, so that differences do not wrap and variables keep one type.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_STEPS = np.arange(257) / 256
_LOG_Q16 = np.rint(np.log1p(_STEPS) * 2**16).astype(np.int32)
_SOFTPLUS_Q8 = np.rint(np.log1p(np.exp(-8 * _STEPS)) * 256).astype(np.int16)
_LOG2_Q16 = round(np.log(2) * 2**16)


@inline
def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@inline
def round_shift(value: int, bits: int) -> int:
    """value / 2^bits, ties up."""
    return (value + (1 << (bits - 1))) >> bits


@inline
def unsigned(index: int) -> int:
    """An index known not to be negative, which saves Numba's test for counting from the end."""
    return np.uint64(index)  # type: ignore[return-value]


@kernel
def isqrt(value: int) -> int:
    """The square root, rounded down, of a value in [0, 2^62)."""
    root = 0
    bit = 1 << (bit_length(value) >> 1)
    while bit:
        if (root + bit) * (root + bit) <= value:
            root += bit
        bit >>= 1
    return root


@kernel
def log_q8(value: int) -> int:
    """The natural logarithm of a value in [1, 2^54), within 1.5 LSB."""
    exponent = bit_length(value) - 1
    return round_shift(exponent * _LOG2_Q16 + _LOG_Q16[unsigned(((value << 8) >> exponent) & 255)], 8)


@kernel
def weigh_q8(weights_q12: I32, cues_q8: I32) -> int:
    """A logistic regression's logit, within 16 either way."""
    total = 0
    for i in range(len(cues_q8)):
        total += signed(weights_q12[i]) * cues_q8[i]
    return clamp(total >> 12, -16 * 256, 16 * 256)


@kernel
def both_q8(a_q8: int, b_q8: int) -> int:
    """The logit that two things are both true: their odds against add up."""
    return min(a_q8, b_q8) - softplus_q8(-abs(a_q8 - b_q8))


@kernel
def softplus_q8(logit_q8: int) -> int:
    """log(1 + e^x), within 3 LSB: the cost of the answer that a logit speaks against."""
    return max(logit_q8, 0) + _SOFTPLUS_Q8[unsigned(min(round_shift(abs(logit_q8), 3), 256))]
