import numpy as np
import pytest
from filterpy.common import Q_discrete_white_noise, kinematic_kf

from platecam_kernels import kalman
from platecam_models.layout import blank


@pytest.mark.parametrize("seed", range(6))
def test_the_filter_follows_filterpy_through_braking_and_occlusions(seed):
    rng = np.random.default_rng(seed)
    speed = rng.uniform(-12, 12, 3) * np.clip(1 - np.arange(200) / 120, 0, 1)[:, None]
    measured = np.rint(256 * (rng.uniform(2000, 14000, 3) + speed.cumsum(0) + rng.normal(0, 2, (200, 3)))).astype(int)
    seen = rng.random(200) > 0.2
    seen[60:85] = False

    reference = kinematic_kf(3, 1, dim_z=3)
    reference.H = np.eye(6)[::2]
    reference.x[::2, 0] = measured[0] / 256
    reference.P = np.diag([1.0, kalman.START_VELOCITY_VARIANCE] * 3)
    reference.Q = Q_discrete_white_noise(2, var=kalman.ACCELERATION_VARIANCE, block_size=3)
    state = blank(kalman.KALMAN)[0]
    kalman.start(state, tuple(measured[0].tolist()))
    for z, is_seen in zip(measured[1:], seen[1:], strict=True):
        reference.predict()
        kalman.predict(state)
        if is_seen:
            reference.update(z / 256)
            kalman.update(state, tuple(z.tolist()))
        # Velocities are rounded to 1/256 pixel, and 25 frames without a measurement add that up.
        np.testing.assert_allclose(state["value_q8"] / 256, reference.x[::2, 0], atol=0.15)
        np.testing.assert_allclose(state["velocity_q8"] / 256, reference.x[1::2, 0], atol=0.01)
