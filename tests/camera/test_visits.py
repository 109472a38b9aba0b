"""One visit for each vehicle, whatever the engine's tracks do."""

import numpy as np
import pytest

from camera.rigs.scripted import Car, Scene
from platecam.sources.frame import Frame
from platecam.zone import Zone

ANNA = Car("B MW 555")
LEFT_HALF = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))


def test_a_passing_car_gives_one_plate_and_one_left_with_its_direction():
    scene = Scene().visit(ANNA)
    assert [event["event"] for event in scene.events] == ["plate", "left"]
    assert len({event["visit"] for event in scene.events}) == 1
    assert scene.of("left", "text", "direction") == [("BMW555", "down")]


def test_nothing_is_reported_until_the_reading_is_safe_and_then_where_the_plate_is():
    scene = Scene().show(ANNA.at(safe=False), seconds=0.4).show(ANNA.at(y=150))
    assert scene.of("plate", "frame", "box") == [(10, (130, 150, 90, 20))]


def test_a_better_reading_updates_the_same_visit():
    scene = Scene().show(Car("B MW 556", confidence=0.9)).show(Car("B MW 558", confidence=0.6)).show(ANNA)
    assert [(event["event"], event["text"]) for event in scene.events] == [
        ("plate", "BMW556"),
        ("plate_update", "BMW555"),
    ]
    assert scene.events[0]["visit"] == scene.events[1]["visit"]


def test_a_confident_early_misread_is_corrected_too():
    scene = Scene().show(Car("B MW 556", confidence=1.0), seconds=0.2).show(ANNA)
    assert scene.of("plate_update", "text") == ["BMW555"]


@pytest.mark.parametrize("pause_s", [0, 5, 60])
def test_the_same_car_coming_again_is_a_new_visit_and_a_new_pulse(pause_s):
    scene = Scene("B-MW 555").visit(ANNA).show(seconds=pause_s).visit(ANNA.at(id=2))
    assert len(set(scene.of("plate", "visit"))) == 2
    assert len(scene.pulses) == 2


def test_the_same_car_is_a_new_visit_even_where_the_lane_never_looks_empty():
    ghost, scene = ANNA.at(body=False), Scene()
    for number in (1, 2):
        scene.drive(ghost.at(y=0, id=number), y=260)
        scene.show(seconds=1)
    assert len(set(scene.of("plate", "visit"))) == 2


def test_a_car_that_appears_on_the_same_spot_after_the_lane_was_empty_is_new():
    scene = Scene().show(seconds=1).show(ANNA, seconds=3).show(seconds=3).show(ANNA.at(id=2), seconds=1)
    assert len(set(scene.of("plate", "visit"))) == 2


@pytest.mark.parametrize("hidden_s", [2, 8, 120])
@pytest.mark.parametrize("read_again", [ANNA, Car("B MW 556", confidence=0.8)])
def test_a_waiting_car_whose_plate_is_hidden_stays_one_visit(hidden_s, read_again):
    scene = Scene("B-MW 555").show(seconds=1)
    scene.show(scene.drive(ANNA.at(y=0), y=140), seconds=2).show(ANNA.at(text=None), seconds=hidden_s, fps=5)
    scene.show(read_again.at(id=2), seconds=3).show(ANNA.at(id=2), seconds=3)
    assert [event["event"] for event in scene.events] == ["plate", "gate"]


def test_a_track_that_breaks_on_the_way_stays_one_visit():
    scene = Scene().show(seconds=1)
    scene.drive(ANNA.at(y=0), y=60)
    scene.drive(ANNA.at(y=60, text=None), y=180, seconds=2)
    scene.drive(ANNA.at(y=180, id=2), y=260)
    assert len(scene.of("plate")) == 1


def test_two_tracks_on_one_plate_are_one_visit():
    assert len(Scene().show(ANNA, ANNA.at(id=2, x=134), seconds=1).show(ANNA.at(id=2), seconds=1).of("plate")) == 1


@pytest.mark.parametrize("first_confidence", [0.999, 0.9])
def test_the_next_car_of_a_fleet_is_not_taken_for_the_one_before(first_confidence):
    scene = Scene("B-MW 555\nB-MW 556").show(ANNA, seconds=2)
    scene.show(Car("B MW 556", id=2, confidence=first_confidence)).show(Car("B MW 556", id=2))
    assert scene.of("plate", "text") == ["BMW555", "BMW556"]
    assert scene.pulses == ["B-MW 555", "B-MW 556"]


def test_a_track_that_slides_onto_another_car_starts_another_visit():
    scene = Scene().show(ANNA, seconds=1).show(Car("K XT 742"))
    assert len(set(scene.of("plate", "visit"))) == 2


def test_half_an_hour_parked_with_flicker_passers_by_and_darkness_is_one_event():
    scene, rng, car = Scene("B-MW 555"), np.random.default_rng(0), ANNA
    for minute in range(30):
        for _ in range(12):
            jitter = car.at(x=130 + rng.integers(-2, 3), y=140 + rng.integers(-2, 3), body=False)
            scene.show(jitter, car.at(text=None), seconds=4, light=rng.uniform(0.7, 1.2), fps=2)
        scene.show(car.at(text=None), seconds=10, light=0.05 if minute % 2 else 1, fps=2)
        car = car.at(id=car.id + 1)
    assert [event["event"] for event in scene.events] == ["plate", "gate"]


def test_a_lorry_passing_a_car_that_was_there_from_the_start_does_not_end_its_visit():
    scene = Scene("B-MW 555").show(ANNA, seconds=3)
    scene.drive(Car(None, x=-200, model=3), ANNA.at(text=None), x=500, seconds=3)
    scene.show(ANNA.at(text=None), seconds=2).show(ANNA.at(id=2), seconds=2)
    assert [event["event"] for event in scene.events] == ["plate", "gate"]


def test_a_plate_outside_the_zone_is_reported_only_once_it_enters():
    scene = Scene(zone=Zone(LEFT_HALF)).show(ANNA.at(x=240), seconds=2)
    assert not scene.events
    scene.drive(ANNA.at(x=240), x=40)
    assert scene.of("plate", "direction") == ["left"]


def test_a_new_zone_or_picture_size_does_not_repeat_a_waiting_car():
    scene = Scene("B-MW 555").show(ANNA, seconds=2)
    scene.camera.zone = Zone(((0, 0), (1, 0), (1, 0.9), (0, 0.9)), "down")
    scene.show(ANNA.at(id=2), seconds=2)
    scene.cars = (ANNA.at(x=260, y=290, width=180),)
    for step in range(50):
        scene.camera.step(Frame(np.full((576, 704), 90, np.uint8), scene.at + step / 25, 2e9))
    assert [event["event"] for event in scene.events] == ["plate", "gate"]
    assert scene.camera.size == (704, 576)


def test_a_vehicle_that_stops_unread_gives_one_no_read():
    scene = Scene().visit(Car(None), stop_s=20)
    assert [event["event"] for event in scene.events] == ["no_read"]
    assert len(scene.visit(Car(None), stop_s=4).of("no_read")) == 2


def test_an_unread_vehicle_right_behind_a_read_one_gives_a_no_read():
    scene = Scene().show(seconds=1)
    scene.show(scene.drive(ANNA.at(y=0), y=140), seconds=4)
    scene.drive(ANNA, y=265)
    scene.show(scene.drive(Car(None, y=20, model=2), y=140, seconds=3), seconds=4)
    assert [event["event"] for event in scene.events if event["event"] != "left"] == ["plate", "no_read"]


def test_an_unreadable_plate_standing_there_at_start_gives_a_no_read():
    assert len(Scene().show(ANNA.at(safe=False), seconds=20).of("no_read")) == 1


def test_the_loop_detector_shows_a_vehicle_that_the_picture_does_not():
    assert len(Scene(loop=lambda: True).show(seconds=10).of("no_read")) == 1


@pytest.mark.parametrize(
    "play",
    [
        lambda scene: scene.visit(ANNA, stop_s=30),
        lambda scene: scene.visit(Car(None), stop_s=0),
        lambda scene: scene.show(seconds=2).show(seconds=5, light=0.5).show(seconds=5, light=1.6),
        lambda scene: scene.show(seconds=2).show(seconds=5, light=0).show(seconds=5),
        lambda scene: scene.show(Car(None), seconds=2).show(seconds=10),
        lambda scene: scene.show(seconds=1).show(scene.drive(ANNA.at(y=0), y=270).at(text=None, y=300), seconds=10),
    ],
    ids=["read", "drove through", "light", "darkness", "was there first and left", "stopped past the picture's edge"],
)
def test_these_give_no_no_read(play):
    scene = Scene()
    play(scene)
    assert not scene.of("no_read")
