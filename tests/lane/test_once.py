"""One pulse for each stay, whatever hides the plate and whatever interrupts the video."""

import pytest

from lane.rig import (
    ANNA,
    AWAY,
    DOWN,
    HEIGHT,
    LINE,
    STRANGER,
    UNREADABLE,
    WIDTH,
    Car,
    Site,
    arrives,
    light,
    someone,
    waits,
)
from platecam.core.zone import Zone

either_zone = pytest.mark.parametrize("zone", [DOWN, Zone()], ids=["down", "any"])


@either_zone
@pytest.mark.parametrize("car", [arrives(ANNA), waits(ANNA)], ids=["drove up", "there first"])
@pytest.mark.parametrize(
    "hindrance", [someone(4, 20), light(5, 20, 6, 40), light(5, 20, 2.2, 60), light(5, 20, 0.05)],
    ids=["hidden", "burnt out", "washed out", "dark"],
)  # fmt: skip
def test_a_waiting_car_stays_one_visit_with_one_pulse(zone, car, hindrance):
    site = Site(car, hindrance, zone=zone, fps=5).until(25)
    assert [kind for kind in site.kinds if kind != "no_read"] == ["plate", "gate"] and site.opened == [ANNA]


def test_and_so_it_does_when_it_is_hidden_just_as_it_stops():
    assert Site(arrives(ANNA), someone(3.2, 18), zone=Zone(), fps=5).until(22).opened == [ANNA]


def test_a_lorry_that_crosses_in_front_does_not_end_the_stay():
    lorry = Car(UNREADABLE, (12, 540, -400, 0.7), (14, 540, 240, 0.7), (17, 540, 240, 0.7), (19, 540, 900, 0.7))
    assert Site(arrives(ANNA), lorry, zone=Zone(), fps=5).until(23).opened == [ANNA]


@either_zone
@pytest.mark.parametrize("backs_to", [300, AWAY], ids=["in sight", "out of sight"])
@pytest.mark.parametrize(("returns_at", "pulses"), [(6.5, 1), (16, 2)])
def test_backing_off_and_coming_again_is_a_second_try_only_after_second_try_s(zone, backs_to, returns_at, pulses):
    car = Car(ANNA, (1, AWAY), (3, LINE), (4, LINE), (6, backs_to), (returns_at, backs_to), (returns_at + 2, LINE))
    site = Site(car, zone=zone, fps=8).until(22)
    assert site.opened == [ANNA] * pulses
    assert backs_to == AWAY or len(set(site.of("gate", "visit"))) == 1


def test_a_stranger_who_backs_off_and_comes_again_is_refused_again():
    car = Car(STRANGER, (1, AWAY), (3, LINE), (4, LINE), (5, 300), (6, LINE))
    assert Site(car).until(8).reasons == ["not_listed"] * 2


@pytest.mark.parametrize("again_at", [8, 30])
def test_a_car_that_drove_through_and_comes_round_again_is_a_new_visit_and_a_new_pulse(again_at):
    site = Site(arrives(ANNA, leaves=4), arrives(ANNA, again_at), fps=8).until(again_at + 3)
    assert site.opened == [ANNA] * 2 and len(set(site.of("plate", "visit"))) == 2


@pytest.mark.parametrize("fps", [5, 25])
def test_a_plate_one_digit_away_does_not_take_over_the_visit(fps):
    site = Site(arrives("B MW 556", leaves=5), arrives(ANNA, 5.2), fps=fps).until(10)
    assert site.of("gate", "spaced", "action") == [("B MW 556", "refuse"), (ANNA, "open")]
    assert site.pulses[0][0] > 5.5


@either_zone
@pytest.mark.parametrize("away_s", [3, 3600])
def test_a_gap_repeats_neither_the_pulse_nor_the_visit(zone, away_s):
    site = Site(arrives(ANNA), zone=zone).until(6).gap(6 + away_s).until(14 + away_s)
    assert site.kinds == ["plate", "gate"]


@either_zone
def test_a_parked_car_gets_no_new_pulse_at_each_restart(zone):
    site = Site(waits(ANNA), zone=zone).until(3)
    for start in (5, 100, 7 * 86400):
        site.restart(start).until(start + 3)
    assert site.reasons == ["allowed"] + ["just_opened"] * 3 and len(site.pulses) == 1


def test_nor_does_one_that_rolled_on_during_a_short_restart():
    assert Site(arrives(ANNA)).until(2.2).restart(8).until(12).opened == [ANNA]


@pytest.mark.parametrize("stop", [Site.gap, Site.restart])
def test_a_car_that_left_during_a_gap_is_let_in_when_it_comes_again(stop):
    site = stop(Site(arrives(ANNA, leaves=10), arrives(ANNA, 62)).until(6), 60).until(66)
    assert site.opened == [ANNA] * 2


def test_a_new_zone_or_picture_size_repeats_nothing():
    site = Site(arrives(ANNA), zone=Zone()).until(15)
    site.camera.zone = Zone(((0, 0), (1, 0), (1, 0.95), (0, 0.95)), "down")
    site.until(18).size = (2 * WIDTH, 2 * HEIGHT)
    assert site.until(21).kinds == ["plate", "gate"]
