"""Whole, fresh and listed: the text that opens is this vehicle's, now, and it was never read as a blocked one."""

import cv2
import pytest

from lane.rig import (
    ANNA,
    AWAY,
    LINE,
    STRANGER,
    THROUGH,
    UNREADABLE,
    Car,
    Site,
    arrives,
    someone,
    waits,
)
from platecam.core.zone import Zone


def swapped(first, second, at):
    """One takes the other's place from one frame to the next."""
    return Car(first, (at - 1e-3, LINE), (at, THROUGH)), Car(second, (at - 1e-3, AWAY), (at, LINE))


def test_a_lone_car_is_let_in_as_it_arrives():
    site = Site(arrives(ANNA, leaves=5), fps=25).until(9)
    assert (
        site.kinds == ["plate", "gate", "left"] and len(set(site.of("plate", "visit") + site.of("left", "visit"))) == 1
    )
    assert site.pulses[0][0] < 1.8 and site.of("left", "direction") == ["down"]


@pytest.mark.parametrize("stranger", [STRANGER, "B MW 556"])
def test_after_a_gap_a_stranger_does_not_open_on_the_last_cars_plate(stranger):
    site = Site(*swapped(ANNA, stranger, 100), allow=[], zone=Zone()).until(4).gap(300)
    site.list([ANNA])
    assert not site.until(305).pulses and site.of("plate", "spaced") == [ANNA, stranger]


def test_nor_after_a_frozen_picture():
    site = Site(*swapped(ANNA, STRANGER, 9), zone=Zone())
    site.trusted = False
    site.until(9).trusted = True
    assert site.until(12).reasons == ["stale_picture", "not_listed"]


def test_a_car_that_has_gone_leaves_no_vote_to_open_on():
    site = Site(*swapped(ANNA, UNREADABLE, 4), allow=[], zone=Zone()).until(4.6)
    site.list([ANNA])
    assert not site.until(8).pulses


@pytest.mark.parametrize("hindrance", [someone(99, 100), someone(3, 6)], ids=["one track", "two tracks"])
@pytest.mark.parametrize("block", [["B MW 556"], []])
def test_a_later_weaker_reading_as_a_listed_neighbour_does_not_open(hindrance, block):
    blur = lambda picture, t: cv2.GaussianBlur(picture, (0, 0), 1.2) if t > 4 else picture  # noqa: E731
    site = Site(*swapped("B MW 556", ANNA, 4), hindrance, blur, block=block, zone=Zone()).until(12)
    assert ANNA in site.of("plate_update", "spaced") + site.of("gate", "spaced") + [site.camera.tracks[0].plate.spaced]
    assert not site.pulses or (not block and site.of("gate", "confidence")[-1] >= 0.995)


def test_a_block_outlives_a_restart_and_a_misreading():
    site = Site(*swapped("B MW 556", ANNA, 5), block=["B MW 556"], zone=Zone()).until(3).restart(10).until(14)
    assert site.reasons == ["blocked"] * 2


def test_a_refused_driver_is_let_in_once_listed():
    site = Site(arrives(ANNA), allow=[]).until(10)
    site.list([ANNA])
    assert site.until(11).reasons == ["not_listed", "allowed"]


@pytest.mark.parametrize(("goes_to", "opens"), [(LINE, True), (AWAY, False)])
def test_a_parked_car_is_not_let_in_by_a_change_of_list_until_it_drives_up(goes_to, opens):
    site = Site(Car(ANNA, (1, AWAY), (3, 250), (14, 250), (16, goes_to)), allow=[], parked_s=5).until(10)
    site.list([ANNA])
    assert not site.until(14).pulses
    assert bool(site.until(17).pulses) == opens


def test_with_a_loop_detector_a_plate_alone_opens_nothing():
    vehicle = []
    site = Site(waits(ANNA), loop=lambda: bool(vehicle)).until(4)
    vehicle.append(True)
    assert site.until(4.2).reasons == ["no_vehicle", "allowed"]


def test_a_plate_outside_the_zone_is_reported_only_once_it_enters():
    site = Site(Car(ANNA, (3, 300, 380), (5, 300, 120)), zone=Zone(((0, 0), (0.5, 0), (0.5, 1), (0, 1))))
    assert not site.until(3).events
    assert site.until(5).of("plate", "direction") == ["left"]


def test_a_time_lapse_is_no_row_of_gaps():
    assert Site(waits(ANNA), fps=0.5).until(20).kinds == ["plate", "gate"]


def test_a_gap_does_not_make_a_waiting_car_a_parked_one():
    site = Site(arrives(ANNA), allow=[]).until(6).gap(1000)
    site.list([ANNA])
    assert site.until(1002).opened == [ANNA]
