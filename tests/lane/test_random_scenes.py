"""Over random traffic, frame rates, weather, hindrances, gaps and restarts, no pulse breaks the opening rule."""

import os
from random import Random

import pytest

from lane.rig import (
    ANNA,
    AWAY,
    BEHIND,
    BEN,
    HEIGHT,
    LINE,
    STRANGER,
    THROUGH,
    UNREADABLE,
    WIDTH,
    Car,
    Site,
    light,
    someone,
    weather,
)

BLOCKED, NEIGHBOUR = "ZG 3833 AK", "B MW 556"
LISTED = ANNA, BEN
SCENES = int(os.environ.get("PLATECAM_SCENES", 12))


def traffic(rng):
    """Cars that each come once: to the gate, perhaps by way of second place, or outwards through an empty lane."""
    texts = rng.sample([*LISTED, BLOCKED, STRANGER, UNREADABLE, NEIGHBOUR], 4)
    cars, leaving, may_enter, gate_free = [], [], 1.0, 1.0
    for text in texts:
        stand_s = rng.uniform(1, 5)
        if rng.random() < 0.2:
            start, pause_y = gate_free + 1.5, rng.uniform(250, HEIGHT - 25)
            may_enter = gate_free = start + stand_s + 5
            stops = (start, THROUGH), (start + 2, pause_y), (start + 2 + stand_s, pause_y), (gate_free, AWAY)
            leaving.append(text)
        else:
            start = may_enter + rng.uniform(0, 1.5)
            moves_up = max(start + 1.2, gate_free)
            may_enter, gate_free = moves_up + 1.2, moves_up + 1.5 + stand_s + 0.4
            exit_ = rng.choice([(THROUGH, 240), (LINE, 800)])
            stops = [(start, AWAY), (start + 1.2, BEHIND), (moves_up + 1e-3, BEHIND), (moves_up + 1.5, LINE)]
            stops += [(gate_free - 0.4, LINE), (gate_free + 1.2, *exit_)]
        cars.append(Car(text, *stops))
    return cars, leaving, gate_free + 2


def play(seed):
    rng = Random(seed)
    cars, leaving, end = traffic(rng)
    moments = [rng.uniform(2, end) for _ in range(2)]
    hindrances = [someone(moments[0], moments[0] + rng.uniform(0, 4)), light(moments[1], moments[1] + 1.5, 6, 40)]
    layers = [*rng.sample(hindrances, rng.randrange(3)), weather(rng.uniform(0, 4), rng.uniform(0, 0.4))]
    site = Site(*cars, *layers, allow=[*LISTED, BLOCKED], block=[BLOCKED], fps=rng.choice([4, 6, 10, 15]))
    resumed = []
    for at in sorted(rng.uniform(1, end) for _ in range(rng.randrange(3))):
        if at > site.t:
            rng.choice([Site.gap, Site.restart])(site.until(at), at + rng.uniform(1.6, 4))
            resumed.append((at, site.t))
    return site.until(end), leaving, resumed


@pytest.mark.parametrize("seed", range(SCENES))
def test_no_pulse_breaks_the_rule(seed):
    site, leaving, gaps = play(seed)
    assert len(site.opened) == len(set(site.opened)), "once"
    for at, text in site.pulses:
        assert text in LISTED, "listed"
        (car,) = (car for car in site.cars if car.text == text)
        y, x, _ = car.place(at)
        assert 0 < y < HEIGHT and 0 < x < WIDTH, "whole and fresh"
        for other in site.cars:
            other_y, other_x, _ = other.place(at)
            assert not (y < other_y < HEIGHT + 60 and abs(other_x - x) < 100), "first in line"
        unseen_way = any(
            car.place(start)[0] > HEIGHT - 60 and car.place(end) == car.place(end + 0.8) for start, end in gaps
        )
        assert text not in leaving or unseen_way, "arriving"


def test_and_most_listed_cars_do_get_theirs():
    played = [play(seed) for seed in range(100, 106)]
    owed = sum(car.text in LISTED and car.text not in leaving for site, leaving, _ in played for car in site.cars)
    assert owed >= 5 and sum(len(site.pulses) for site, *_ in played) >= 0.7 * owed
