"""Every vehicle leaves an event, also one without a readable plate. Nothing else does."""

import cv2
import pytest

from lane.rig import (
    ANNA,
    AWAY,
    GROUND,
    HEIGHT,
    LINE,
    THROUGH,
    UNREADABLE,
    Car,
    Site,
    arrives,
    light,
    someone,
    waits,
    weather,
)


def drives_through(text, at):
    return Car(text, (at, AWAY), (at + 4, THROUGH))


def test_each_vehicle_that_stops_unread_gives_one_no_read():
    assert Site(arrives(UNREADABLE, leaves=15), arrives(UNREADABLE, 18), fps=5).until(26).kinds == ["no_read"] * 2


@pytest.mark.parametrize("fps", [5, 25])
def test_one_that_follows_another_through_gets_its_no_read_with_a_picture_of_it(fps):
    site = Site(arrives(ANNA, leaves=5), drives_through(UNREADABLE, 5), fps=fps).until(11)
    assert [kind for kind in site.kinds if kind != "left"] == ["plate", "gate", "no_read"]
    picture = site.pictures[site.of("no_read", "id")[0]]
    assert (abs(picture.astype(int) - GROUND) > 20).mean() > 0.1


def test_one_that_stops_right_behind_a_read_one_gets_it_too():
    site = Site(arrives(ANNA, leaves=5), arrives(UNREADABLE, 4.8)).until(11)
    assert len(site.of("no_read")) == 1


def test_an_unreadable_plate_that_stands_there_at_the_start_gives_a_no_read():
    assert Site(waits(ANNA), lambda picture, t: cv2.GaussianBlur(picture, (0, 0), 3)).until(8).kinds == ["no_read"]


def test_the_loop_detector_shows_a_vehicle_that_the_picture_does_not():
    assert Site(loop=lambda: True).until(10).kinds == ["no_read"]


QUIET = {
    "read": [arrives(ANNA, leaves=6)],
    "drove through": [drives_through(ANNA, 1)],
    "light": [light(2, 5, 0.5), light(5, 8, 1.6)],
    "darkness": [light(2, 6, 0)],
    "weather": [weather(5, 0.5)],
    "somebody passes": [someone(3, 3, width=70)],
    "was there first and left": [Car(UNREADABLE, (2, LINE), (4, THROUGH))],
    "stopped past the picture's edge": [arrives(ANNA, stop=HEIGHT + 40)],
}


@pytest.mark.parametrize("scene", QUIET)
def test_these_give_no_no_read(scene):
    assert not Site(*QUIET[scene]).until(12).of("no_read")
