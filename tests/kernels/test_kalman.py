import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise, kinematic_kf

from platecam_kernels import kalman
from platecam_models.layout import blank


@pytest.mark.parametrize("seed", range(8))
def test_the_filter_follows_filterpy_through_braking_occlusions_and_uneven_frames(seed):
    rng = np.random.default_rng(seed)
    steps_ms = rng.choice([20, 33, 40, 67, 200, 1000], 200, p=[0.2, 0.2, 0.3, 0.15, 0.13, 0.02])
    speed = rng.uniform(-300, 300) * np.clip(1 - np.arange(200) / 120, 0, 1)
    measured = np.rint(256 * (8000 + (speed * steps_ms / 1000).cumsum() + rng.normal(0, 2, 200))).astype(int).tolist()
    seen, density = rng.random(200) > 0.2, int(rng.choice([60, 8000]))
    seen[60:70] = False

    reference, state = kinematic_kf(1, 1), blank(kalman.KALMAN)[0]
    reference.x[0, 0], reference.P = measured[0] / 256, np.diag([9.0, 140_000])
    kalman.start(state, measured[0], 9, 140_000)
    for z, is_seen, ms in list(zip(measured, seen, steps_ms.tolist(), strict=True))[1:]:
        reference.predict(F=np.array([[1, ms / 1000], [0, 1]]), Q=Q_continuous_white_noise(2, ms / 1000, density))
        kalman.predict(state, ms, density)
        if is_seen:
            variance = int(rng.choice([1, 9]))
            reference.update(z / 256, R=variance)
            kalman.update(state, z, variance)
        assert state["value_q8"] / 256 == pytest.approx(reference.x[0, 0], abs=0.1)
        assert state["velocity_q8"] / 256 == pytest.approx(reference.x[1, 0], abs=0.2)
