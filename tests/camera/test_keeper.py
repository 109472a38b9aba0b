"""When the gate opens for a visit, and when it must not."""

import pytest

from camera.rigs.scripted import Car, Scene
from platecam.access import grants as grants_module
from platecam.access.grants import Grants
from platecam.state import State
from platecam.zone import Zone

ANNA, STRANGER = Car("B MW 555"), Car("K XT 742", id=2)
ALLOW = "plate,name\nB-MW 555,Anna"
DOWN = Zone(direction="down")


def test_an_allowed_car_opens_once_and_a_stranger_is_refused_once():
    scene = Scene(ALLOW).visit(ANNA, stop_s=60).visit(STRANGER, stop_s=60)
    assert scene.of("gate", "action", "reason", "name") == [("open", "allowed", "Anna"), ("refuse", "not_listed", None)]
    assert scene.of("gate", "visit") == scene.of("plate", "visit")
    assert scene.pulses == ["B-MW 555"]


def test_without_a_list_there_is_no_gate_event():
    assert not Scene().visit(ANNA).of("gate")


def test_opening_asks_for_more_confidence_than_reporting():
    scene = Scene(ALLOW).show(ANNA.at(confidence=0.93), seconds=1)
    assert scene.of("plate") and not scene.of("gate")
    scene.show(ANNA.at(confidence=0.93), seconds=2).show(ANNA)
    assert scene.reasons == ["unsure", "allowed"]


def test_an_early_misread_costs_no_refusal():
    assert Scene(ALLOW).show(Car("B MW 556", confidence=0.9), seconds=0.5).show(ANNA).reasons == ["allowed"]


def test_a_car_that_leaves_undecided_still_gets_its_refusal():
    scene = Scene(ALLOW).visit(ANNA.at(confidence=0.9), stop_s=0)
    assert [event["event"] for event in scene.events] == ["plate", "gate", "left"]
    assert scene.reasons == ["unsure"]


@pytest.mark.parametrize(
    ("direction", "start", "goal"),
    [
        ("down", {"y": 20}, {"y": 200}),
        ("left", {"x": 250}, {"x": 20}),
        ("approaching", {"width": 60}, {"width": 130}),
        ((1.0, 2.0), {"x": 20, "y": 20}, {"x": 110, "y": 200}),
    ],
)
def test_only_the_zones_direction_opens(direction, start, goal):
    arriving, departing = (Scene(ALLOW, zone=Zone(direction=direction)) for _ in range(2))
    arriving.drive(ANNA.at(**start), **goal)
    departing.show(departing.drive(ANNA.at(**goal), **start), seconds=30)
    assert arriving.reasons == ["allowed"]
    assert departing.reasons == ["wrong_direction"]
    assert len(departing.of("plate")) == 1


def test_a_slowly_departing_car_does_not_pass_for_a_waiting_one():
    scene = Scene(ALLOW, zone=DOWN)
    scene.drive(ANNA.at(y=250), y=50, seconds=12)
    assert scene.reasons == ["wrong_direction"]


def test_one_bad_box_turns_no_car_round():
    scene = Scene(ALLOW, zone=Zone(direction="approaching"))
    car = scene.drive(ANNA.at(width=130), width=90)
    scene.show(car.at(width=125)).show(car, seconds=2)
    assert scene.reasons == ["wrong_direction"]


def test_cross_traffic_does_not_open_even_if_it_stops():
    scene = Scene(ALLOW, zone=DOWN)
    scene.show(scene.drive(ANNA.at(x=0), x=200), seconds=5)
    assert scene.reasons == ["wrong_direction"]


def test_a_car_already_waiting_at_start_is_let_in():
    assert Scene(ALLOW, zone=DOWN).show(ANNA, seconds=1.5).reasons == ["allowed"]


@pytest.mark.parametrize("direction", ["down", "approaching"])
def test_a_waiting_car_whose_box_settles_to_another_width_is_let_in(direction):
    scene = Scene(ALLOW, zone=Zone(direction=direction))
    scene.show(ANNA.at(text=None), ANNA.at(x=122, width=106, body=False), seconds=0.2)
    assert len(scene.show(ANNA, seconds=2).pulses) == 1


def test_a_waiting_car_whose_box_never_rests_is_let_in():
    scene, body = Scene(ALLOW, zone=DOWN), ANNA.at(text=None)
    for width in (90, 106) * 5:
        scene.show(body, ANNA.at(x=175 - width / 2, width=width, body=False), seconds=0.3)
    assert scene.reasons == ["allowed"]


def test_an_allowed_car_parked_outside_the_zone_lends_its_plate_to_nobody():
    parked = ANNA.at(x=250, y=30, body=False)
    scene = Scene(ALLOW, zone=Zone(((0, 0), (0.6, 0), (0.6, 1), (0, 1)), "down"))
    scene.visit(STRANGER.at(x=40), parked, stop_s=5).visit(Car(None, x=40), parked, stop_s=5)
    assert scene.of("gate", "text", "reason") == [("KXT742", "not_listed")]
    assert len(scene.of("no_read")) == 1


def test_a_refused_driver_is_let_in_once_listed():
    scene = Scene("").show(ANNA, seconds=30)
    scene.set_lists(ALLOW)
    assert scene.show(ANNA, seconds=30).reasons == ["not_listed", "allowed"]


def test_a_parked_car_is_not_let_in_by_a_change_of_list_until_it_drives_up():
    scene = Scene("", zone=DOWN, parked_s=20)
    scene.show(scene.drive(ANNA.at(y=0), y=100), seconds=30)
    scene.set_lists(ALLOW)
    assert not scene.show(ANNA.at(y=100), seconds=30).pulses
    scene.drive(ANNA.at(y=100), y=200)
    assert len(scene.pulses) == 1


def test_a_parked_car_that_backs_away_does_not_open():
    scene = Scene("", zone=DOWN, parked_s=20)
    scene.show(scene.drive(ANNA.at(y=0), y=140), seconds=30)
    scene.set_lists(ALLOW)
    scene.drive(ANNA, y=0, seconds=3)
    assert not scene.pulses


@pytest.mark.parametrize("zone", [Zone(), DOWN])
@pytest.mark.parametrize("drove_up", [True, False])
@pytest.mark.parametrize(("car", "reason"), [(ANNA, "allowed"), (STRANGER, "not_listed")])
def test_backing_up_and_coming_again_is_a_second_try_in_the_same_visit(zone, drove_up, car, reason):
    scene = Scene(ALLOW, zone=zone)
    if drove_up:
        scene.drive(car.at(y=0), y=140)
    scene.show(car, seconds=20)
    scene.drive(scene.drive(car, y=70), y=140)
    assert scene.reasons == [reason, reason]
    assert len(set(scene.of("gate", "visit"))) == 1


@pytest.mark.parametrize("zone", [Zone(), DOWN])
def test_manoeuvring_waiting_and_driving_in_pulse_only_once(zone):
    scene = Scene(ALLOW, zone=zone)
    car = scene.drive(scene.drive(scene.drive(ANNA.at(y=0), y=140), y=70), y=140)
    scene.show(car, seconds=40).drive(car, y=265)
    assert len(scene.pulses) == 1


def test_a_stale_picture_opens_nothing():
    scene = Scene(ALLOW)
    scene.trusted = False
    assert scene.show(ANNA, seconds=3).reasons == ["stale_picture"]
    scene.trusted = True
    assert len(scene.show(ANNA).pulses) == 1


def test_with_a_loop_detector_a_plate_alone_opens_nothing():
    vehicle = []
    scene = Scene(ALLOW, loop=lambda: bool(vehicle)).show(ANNA, seconds=3)
    vehicle.append(True)
    assert scene.show(ANNA).reasons == ["no_vehicle", "allowed"]


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(grants_module, "MEMORY_FOLDER", tmp_path)
    return State(tmp_path / "state")


def test_a_grant_is_not_repeated_after_a_kill_but_another_car_is_let_in(state):
    assert Scene(ALLOW, grants=Grants(state, 30)).show(ANNA).pulses  # neither saved nor closed
    scene = Scene(ALLOW + "\nK-XT 742", grants=Grants(state, 30)).show(ANNA, seconds=60).show(STRANGER)
    assert scene.reasons == ["just_opened", "allowed"]
    assert Scene(ALLOW, grants=Grants(state, 30)).show(ANNA).reasons == ["just_opened"]  # nor after a second one


def test_an_old_grant_does_not_keep_a_waiting_car_out(state):
    Scene(ALLOW, grants=Grants(state, 30)).show(ANNA)
    assert Scene(ALLOW, grants=Grants(state, 0)).show(ANNA).pulses


@pytest.mark.parametrize(("clock_moved_s", "opens"), [(10, False), (-1e9, False), (100, True)])
def test_a_grant_outlives_a_power_cut(state, tmp_path, monkeypatch, clock_moved_s, opens):
    grants = Grants(state, 30)
    Scene(ALLOW, grants=grants).show(ANNA)
    grants.save()
    next(tmp_path.glob("platecam-*")).unlink()
    monkeypatch.setattr(grants_module, "BOOT_ID", tmp_path / "no such file")
    later = grants_module.time.time() + clock_moved_s
    monkeypatch.setattr(grants_module.time, "time", lambda: later)
    assert bool(Scene(ALLOW, grants=Grants(state, 30)).show(ANNA).pulses) == opens
