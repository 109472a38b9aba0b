"""Where a plate is and how it moves. Its located corners are the measurement; the detector's window is a rough hint."""

import numpy as np

from platecam.engine.compiled.records import LONGEST_MS
from platecam_kernels.fixed import signed
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.kalman import KALMAN, predict, start, update

Place = tuple[int, int, int]  # the centre's x and y, and the size as `quads.row_size` has it; Q8 source pixels

# `rest_q8` is where the plate has been for `stood_ms`. `located_ms` is the time since its corners were measured.
MOTION = np.dtype(
    [("x", KALMAN), ("y", KALMAN), ("size", KALMAN), ("rest_q8", "i4", (3,))]
    + [(name, "i4") for name in ("stood_ms", "located_ms", "locations")],
    align=True,
)

# In variances of the corners' measurement. The window's centre is three times as far off, and its size five times.
_WINDOW_CENTRE_VARIANCE, _WINDOW_SIZE_VARIANCE = 9, 25
_CENTRE_ACCELERATION, _SIZE_ACCELERATION = 8000, 60  # higher: follows braking sooner, and jitters more
_FIRST_SPEED_VARIANCE, _FIRST_GROWTH_VARIANCE = 140_000, 100
_SMALLEST_Q8 = 32 << 8
_SIZE_STEP_Q8 = 320  # the most that a measured size differs from the predicted one
_GROWS_MS = 600  # for so long after its last measurement a plate is taken to go on growing
_STILL_Q8 = 44  # in sizes. Lower: a creeping car stops counting as standing, but so does one under a swaying camera
_MOVING_Q8 = 100  # in sizes a second


@kernel
def place(motion: Record) -> Place:
    return signed(motion.x.value_q8), signed(motion.y.value_q8), max(motion.size.value_q8, _SMALLEST_Q8)


@inline
def speed_q8(motion: Record) -> int:
    """In pixels a second."""
    return abs(motion.x.velocity_q8) + abs(motion.y.velocity_q8)


@inline
def is_moving(motion: Record) -> bool:
    return speed_q8(motion) > place(motion)[2] * _MOVING_Q8 >> 8


@kernel
def begin(motion: Record, window: Place) -> None:
    start(motion.x, window[0], _WINDOW_CENTRE_VARIANCE, _FIRST_SPEED_VARIANCE)
    start(motion.y, window[1], _WINDOW_CENTRE_VARIANCE, _FIRST_SPEED_VARIANCE)
    start(motion.size, window[2], _WINDOW_SIZE_VARIANCE, _FIRST_GROWTH_VARIANCE)
    motion.stood_ms, motion.located_ms, motion.locations = 0, LONGEST_MS, 0


@kernel
def move_on(motion: Record, elapsed_ms: int) -> None:
    predict(motion.x, elapsed_ms, _CENTRE_ACCELERATION)
    predict(motion.y, elapsed_ms, _CENTRE_ACCELERATION)
    if motion.locations and motion.located_ms > _GROWS_MS:
        motion.size.velocity_q8 = 0
    predict(motion.size, elapsed_ms, _SIZE_ACCELERATION)
    motion.located_ms = min(motion.located_ms + elapsed_ms, LONGEST_MS)


@kernel
def see_window(motion: Record, window: Place) -> None:
    """The window's size counts only until the corners have given a better one."""
    update(motion.x, window[0], _WINDOW_CENTRE_VARIANCE)
    update(motion.y, window[1], _WINDOW_CENTRE_VARIANCE)
    if not motion.locations:
        update(motion.size, window[2], _WINDOW_SIZE_VARIANCE)


@inline
def fits(motion: Record, size_q8: int) -> bool:
    """Whether the plate can have that size now."""
    expected_q8 = place(motion)[2]
    return 256 * max(size_q8, expected_q8) <= _SIZE_STEP_Q8 * min(size_q8, expected_q8)


@kernel
def see_corners(motion: Record, located: Place) -> None:
    if motion.locations and fits(motion, located[2]):
        update(motion.x, located[0], 1)
        update(motion.y, located[1], 1)
        update(motion.size, located[2], 1)
    else:  # the step from the window to the corners is no movement, and nor is that from a part to the whole
        motion.x.value_q8, motion.y.value_q8 = located[0], located[1]
        start(motion.size, located[2], 1, _FIRST_GROWTH_VARIANCE)
    if motion.locations and _is_at_rest(motion):
        motion.stood_ms = min(motion.stood_ms + motion.located_ms, LONGEST_MS)
    else:
        motion.rest_q8[0], motion.rest_q8[1], motion.rest_q8[2] = place(motion)
        motion.stood_ms = 0
    motion.located_ms, motion.locations = 0, min(motion.locations + 1, 1 << 30)


@inline
def _is_at_rest(motion: Record) -> bool:
    (x, y, size), rest = place(motion), motion.rest_q8
    return max(abs(x - rest[0]), abs(y - rest[1]), abs(size - rest[2])) <= size * _STILL_Q8 >> 8
