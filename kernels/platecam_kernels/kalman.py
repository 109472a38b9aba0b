"""A constant-velocity Kalman filter for one coordinate, stepped by elapsed time.

Variances are in units of the best measurement's, with seconds as the unit of time. The acceleration is white noise,
so two short steps give what one long step does.
"""

import numpy as np

from platecam_kernels.fixed import round_shift
from platecam_kernels.jit import Record, kernel

# The velocity is per second. The covariance is that of the value, of value with velocity, and of the velocity.
KALMAN = np.dtype([("value_q8", "i4"), ("velocity_q8", "i4"), ("covariance_q16", "i8", (3,))], align=True)
_FASTEST_Q8 = 1 << 26  # per second; keeps the value within 32 bits however wild the measurements


@kernel
def start(state: Record, measured_q8: int, variance: int, velocity_variance: int) -> None:
    state.value_q8, state.velocity_q8 = measured_q8, 0
    p = state.covariance_q16
    p[0], p[1], p[2] = variance << 16, 0, velocity_variance << 16


@kernel
def predict(state: Record, elapsed_ms: int, acceleration_density: int) -> None:
    """For variances and densities under 2^18, all products fit 64 bits through 10 s without a measurement."""
    state.value_q8 += (state.velocity_q8 * elapsed_ms + 500) // 1000
    p, noise_q16 = state.covariance_q16, (acceleration_density << 16) * elapsed_ms // 1000
    p[0] += (2 * p[1] + (p[2] + noise_q16 // 3) * elapsed_ms // 1000) * elapsed_ms // 1000
    p[1] += (p[2] + noise_q16 // 2) * elapsed_ms // 1000
    p[2] += noise_q16


@kernel
def update(state: Record, measured_q8: int, variance: int) -> None:
    p = state.covariance_q16
    total_q16, surprise_q8 = p[0] + (variance << 16), measured_q8 - state.value_q8
    gain_q16, velocity_gain_q16 = (p[0] << 16) // total_q16, (p[1] << 16) // total_q16
    state.value_q8 += round_shift(gain_q16 * surprise_q8, 16)
    velocity_q8 = state.velocity_q8 + round_shift(velocity_gain_q16 * surprise_q8, 16)
    state.velocity_q8 = min(max(velocity_q8, -_FASTEST_Q8), _FASTEST_Q8)
    p[0], p[1], p[2] = gain_q16 * variance, velocity_gain_q16 * variance, p[2] - (velocity_gain_q16 * p[1] >> 16)
