import cv2
import numpy as np
import pytest

from engine.scenes import LANE, car, scene, texts, watch
from platecam.core.results import READERS, Settings
from platecam.engine.compiled.loop import MACS_PER_MS
from platecam.engine.wrapper import Engine
from platecam_bench.scenes import queue
from platecam_models.formats import fold
from platecam_train.synth.clip import gate_clip

every_reader = pytest.mark.parametrize("reader", READERS)
CAR = car("KR 4736T")


@every_reader
def test_each_passing_car_is_one_track(reader):
    plates = ["KR 4736T", "ZG 925-HK", "4326 KLM"]
    assert texts(watch(gate_clip(plates, seed=1), reader)) == [
        plate.replace(" ", "").replace("-", "") for plate in plates
    ]


@every_reader
def test_a_car_standing_at_start_up_is_read_at_once_and_only_once(reader):
    ((frame, text),) = watch([scene(CAR)] * 200, reader)
    assert text == "KR4736T" and frame < 10


@every_reader
def test_several_plates_are_followed_at_once(reader):
    plates = ["KR 4736T", "ZG 925-HK", "4326 KLM", "AB-123-CF"]
    cars, lane = [car(plate) for plate in plates], cv2.resize(LANE, (1800, 500))

    def frame(y):
        picture = lane
        for i, each in enumerate(cars):
            picture = scene(each, 230 + 440 * i, y, 0.55, picture)
        return picture

    assert sorted(texts(watch(map(frame, range(250, 400, 6)), reader))) == ["4326KLM", "AB123CF", "KR4736T", "ZG925HK"]


@every_reader
def test_a_short_occlusion_is_bridged(reader):
    frames = [LANE if 20 <= i < 32 else scene(CAR, y=60 + 3 * i) for i in range(55)]
    assert texts(watch(frames, reader)) == ["KR4736T"]


@every_reader
@pytest.mark.parametrize("side", [-1, 1])
def test_a_plate_sliding_in_over_the_edge_is_reported_only_when_whole(reader, side):
    frames = [scene(car("ZG 4736-KT"), x=176 + side * (230 - 1.5 * i)) for i in range(110)]
    assert texts(watch(frames, reader)) == ["ZG4736KT"]


@every_reader
@pytest.mark.parametrize("x", [136, 180, 216])
def test_a_partly_hidden_plate_waits_until_it_is_uncovered(reader, x):
    clear = scene(car("ZG 4736-KT"))
    hidden = clear.copy()
    hidden[:, x - 9 : x + 11] = 90
    ((frame, text),) = watch([hidden] * 40 + [clear] * 40, reader)
    assert text == "ZG4736KT" and frame >= 40


@every_reader
def test_one_row_of_two_is_never_a_plate(reader):
    frames = [scene(car("ZG 4736-KT", two_rows=True), y=-20 + i) for i in range(90)]
    assert texts(watch(frames, reader)) == ["ZG4736KT"]


@every_reader
def test_a_car_that_takes_anothers_place_does_not_inherit_its_plate(reader):
    assert texts(watch([scene(CAR)] * 30 + [scene(car("ZG 925-HK"))] * 60, reader)) == ["KR4736T", "ZG925HK"]


@every_reader
def test_lettering_in_a_plates_place_does_not_keep_its_text(reader):
    engine, bare = Engine(352, 288, Settings(reader)), scene(CAR)
    bare[128:162, 110:242] = bare[126, 176]
    cv2.putText(bare, "0800 44719", (120, 152), 0, 0.6, 255 * int(bare[126, 176] < 128), 2)
    for _ in range(30):
        tracks = engine.step(scene(CAR))
    assert [track.safe for track in tracks] == [True]
    for _ in range(60):
        tracks = engine.step(bare)
    assert not any(track.safe for track in tracks)


@every_reader
def test_lettering_and_a_clock_are_no_plates(reader):
    picture = scene(CAR, y=230)
    cv2.putText(picture, "0800 4471 920", (100, 110), 0, 0.7, 250, 2)
    cv2.putText(picture, "2027-01-02 10:41", (20, 30), 0, 0.7, 255, 2)
    assert texts(watch([picture] * 80, reader)) == ["KR4736T"]


def test_a_still_lane_is_searched_only_now_and_then():
    engine, searched = Engine(352, 288), 0
    for _ in range(100):
        engine.step(LANE, timed=True)
        searched += engine.stage_ns["cascade, static zone"] > 0
    assert 3 <= searched <= 5


def test_a_crowd_of_plates_is_read_time_after_time():
    crowd = queue(400, 8)
    assert len(set(map(fold, texts(watch(crowd.frames())))) & set(map(fold, crowd.texts))) >= 30


def test_a_lane_that_changes_all_over_is_searched_only_every_few_frames():
    engine, searched = Engine(352, 288), 0
    for index in range(90):
        engine.step(LANE + np.uint8(index % 2 * 20 + index // 2), timed=True)
        searched += engine.stage_ns["cascade, static zone"] > 0
    assert 18 <= searched <= 25


def test_a_near_view_outweighs_many_far_ones():
    far, near = car("KR 4736T"), car("KR 4786T")
    scales = np.linspace(0.3, 0.6, 40).tolist()
    engine = Engine(352, 288)
    for index, scale in enumerate(scales + scales[-1:] * 40):
        tracks = engine.step(scene(far if index < 16 else near, scale=scale))
    assert [track.plate.text for track in tracks] == ["KR4786T"]


def test_the_networks_keep_to_their_allowance():
    frames, engine = list(gate_clip(["KR 4736T", "ZG 925-HK"])), Engine(352, 288)
    for frame in frames:
        engine.step(frame)
    assert 0 < engine.macs <= MACS_PER_MS * 40 * len(frames)


@pytest.mark.parametrize(("reader", "kib"), [("svm", 1024), ("fused", 1536)])
def test_arena_and_models_fit_the_budget(reader, kib):
    engine = Engine(352, 288, Settings(reader))
    assert engine.arena_bytes + engine.model_bytes <= kib * 1024


def test_the_same_frames_give_the_same_tracks():
    frames, engines = list(gate_clip(["KR 4736T"])), (Engine(352, 288), Engine(352, 288))
    first, second = ([engine.step(frame) for frame in frames] for engine in engines)
    assert first == second and any(first)
    assert np.array_equal(engines[0].thumbnail, engines[1].thumbnail)
