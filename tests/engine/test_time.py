"""The engine goes by elapsed time, not by frames, and says how fresh and how still each plate is."""

import math

import numpy as np
import pytest

from engine.scenes import LANE, car, scene
from platecam.core.results import READERS, Settings
from platecam.engine.wrapper import Engine
from platecam_train.synth.clip import expose

CAR = car("KR 4736T")
every_rate = pytest.mark.parametrize("fps", [5, 12, 25, 50])


def follow(picture_at, seconds, fps, engine=None):
    """Each frame's time and tracks."""
    engine, sensor = engine or Engine(352, 288), np.random.default_rng(0)
    times = np.arange(0, seconds, 1 / fps).tolist()
    return [(t, engine.step(expose(picture_at(t), sensor), 1 / fps)) for t in times]


@every_rate
@pytest.mark.parametrize("reader", READERS)
def test_speed_and_growth_come_out_alike_at_any_frame_rate(fps, reader):
    moving = lambda t: scene(CAR, y=40 + 80 * t, scale=0.35 + 0.06 * t)  # noqa: E731
    frames = follow(moving, 2.4, fps, Engine(352, 288, Settings(reader)))
    late = [track for t, (track,) in frames[len(frames) // 2 :]]
    assert len({track.id for track in late}) == 1 and late[-1].safe
    assert np.median([track.velocity[1] * fps for track in late]) == pytest.approx(80, rel=0.1)
    assert np.median([track.growth * fps / track.size for track in late]) == pytest.approx(0.06 / 0.46, rel=0.4)
    assert max(track.stood_s for track in late) < 0.35


@every_rate
def test_a_standing_plate_keeps_its_size_stays_fresh_and_says_how_long_it_has_stood(fps):
    frames = [(t, track) for t, (track,) in follow(lambda t: scene(CAR), 6, fps)[fps:]]
    sizes = [track.size for _, track in frames]
    assert max(sizes) < 1.05 * min(sizes)
    assert max(track.read_s for _, track in frames) < 1
    assert all(t - 0.7 < track.stood_s <= t + 0.05 for t, track in frames)


@every_rate
def test_a_plate_that_has_gone_is_stale_and_then_ends_within_two_seconds(fps):
    frames = follow(lambda t: scene(CAR) if t < 1 else LANE, 3, fps)
    assert all(track.read_s >= t - 1 for t, tracks in frames if t > 1 for track in tracks)
    assert frames[fps - 1][1][0].safe and not frames[-1][1]


def test_no_track_outlives_a_gap():
    engine = Engine(352, 288)
    (before,) = follow(lambda t: scene(CAR), 1, 25, engine)[-1][1]
    after = engine.step(scene(car("ZG 925-HK")), 300)
    assert before.safe and not any(track.safe or track.id == before.id for track in after)


def test_a_plate_one_digit_away_does_not_keep_the_old_text_fresh():
    other = car("KR 4786T")
    frames = follow(lambda t: scene(CAR if t < 5 else other), 8, 25)
    assert {track.plate.text for t, (track,) in frames if t > 5.8 and track.read_s < 1} == {"KR4786T"}
    assert frames[-1][1][0].safe


@pytest.mark.parametrize("elapsed_s", [-0.04, math.nan])
def test_time_that_is_no_time_is_refused(elapsed_s):
    with pytest.raises(ValueError, match="elapsed_s"):
        Engine(352, 288).step(LANE, elapsed_s)
