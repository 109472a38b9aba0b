"""A constant-velocity Kalman filter for a plate's x, y and size.

The three axes are independent and are given the same ratio of process to measurement noise, so they share one 2x2
covariance, kept in units of the measurement variance.
"""

import numpy as np

from platecam_kernels.fixed import round_shift
from platecam_kernels.jit import Record, kernel

ACCELERATION_VARIANCE = 1 / 16  # higher: follows braking sooner, and jitters more
START_VELOCITY_VARIANCE = 25
_NOISE_Q16 = round(ACCELERATION_VARIANCE * 2**16)
KALMAN = np.dtype([("value_q8", "i4", (3,)), ("velocity_q8", "i4", (3,)), ("covariance_q16", "i8", (3,))], align=True)


@kernel
def start(state: Record, measured_q8: tuple[int, int, int]) -> None:
    state.value_q8[0], state.value_q8[1], state.value_q8[2] = measured_q8
    state.velocity_q8[0] = state.velocity_q8[1] = state.velocity_q8[2] = 0
    p = state.covariance_q16
    p[0], p[1], p[2] = 1 << 16, 0, START_VELOCITY_VARIANCE << 16


@kernel
def predict(state: Record) -> None:
    """One frame on. The covariance's products fit 64 bits for up to 1,000 frames without a measurement."""
    for axis in range(3):
        state.value_q8[axis] += state.velocity_q8[axis]
    p = state.covariance_q16  # value, value with velocity, velocity
    p[0], p[1], p[2] = p[0] + 2 * p[1] + p[2] + _NOISE_Q16 // 4, p[1] + p[2] + _NOISE_Q16 // 2, p[2] + _NOISE_Q16


@kernel
def update(state: Record, measured_q8: tuple[int, int, int]) -> None:
    p = state.covariance_q16
    gain_q16, velocity_gain_q16 = (p[0] << 16) // (p[0] + (1 << 16)), (p[1] << 16) // (p[0] + (1 << 16))
    for axis, measured in enumerate(measured_q8):
        surprise = measured - state.value_q8[axis]
        state.value_q8[axis] += round_shift(gain_q16 * surprise, 16)
        state.velocity_q8[axis] += round_shift(velocity_gain_q16 * surprise, 16)
    p[0], p[1], p[2] = gain_q16, velocity_gain_q16, p[2] - p[1] * p[1] // (p[0] + (1 << 16))
