"""The Python API, as docs/python.md describes it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import platecam
from engine.scenes import car, scene
from platecam.engine.luma import luma_of
from platecam_train.synth.clip import gate_clip

GREY = scene(car("KR 4736T"))
BGR = cv2.cvtColor(GREY, cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize(
    "picture",
    [
        BGR,
        BGR[:, :, ::-1],
        BGR[:, :, 1],
        BGR[:, :, :1],
        np.asfortranarray(BGR),
        np.broadcast_to(GREY[:, :, None], BGR.shape),
        np.pad(BGR, ((3, 3), (5, 5), (0, 0)))[3:-3, 5:-5],
        cv2.cvtColor(GREY, cv2.COLOR_GRAY2BGRA),
        np.frombuffer(GREY.tobytes(), np.uint8).reshape(GREY.shape),
    ],
)
def test_colour_and_any_layout_in_memory_give_the_grey_pictures_plates(picture):
    (plate,) = platecam.read(GREY)
    assert plate.text == "KR4736T"
    assert platecam.read(picture) == platecam.Engine(352, 288).read(picture) == [plate]


@pytest.mark.parametrize(
    ("picture", "error", "cause"),
    [
        (None, TypeError, "NumPy array, not NoneType"),
        ("car.jpg", TypeError, "NumPy array, not str"),
        (GREY / 255, ValueError, "must be uint8.*float64"),
        (BGR.transpose(2, 0, 1), ValueError, r"not \(3, 288, 352\)"),
        (GREY[0], ValueError, r"not \(352,\)"),
        (BGR[:0], platecam.PlatecamError, "352x0 picture is outside the limits"),
        (np.zeros((1, 20000), np.uint8), platecam.PlatecamError, "outside the limits"),
    ],
)
def test_what_is_no_picture_gets_an_error_that_says_why(picture, error, cause):
    with pytest.raises(error, match=cause):
        platecam.read(picture)
    with pytest.raises(error, match=cause):
        list(platecam.watch([picture]))


def test_channels_weigh_the_same_in_a_reversed_or_planar_view():
    rgb = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    planar = rgb.transpose(2, 0, 1).copy().transpose(1, 2, 0)
    for view in (rgb[..., ::-1], planar, planar[..., ::-1], planar[::-1, 3:]):
        np.testing.assert_array_equal(luma_of(view), luma_of(view.copy()))


def test_each_call_follows_its_own_settings():
    assert platecam.read(GREY, platecam.Settings(countries=["PL"]))[0].country == "PL"
    assert platecam.read(GREY, platecam.Settings(zone=(0, 0, 352, 60))) == []
    with pytest.raises(platecam.PlatecamError, match="absent"):
        platecam.read(GREY, platecam.Settings(models="absent"))
    assert platecam.read(GREY)


def test_threads_may_read_at_once():
    pictures = [GREY, scene(car("4326 KLM")), GREY[:250]] * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(platecam.read, pictures)) == list(map(platecam.read, pictures))


def test_watch_reports_each_car_once_and_before_the_next_frame():
    taken, buffer = [], np.empty_like(BGR)

    def frames():
        for frame in gate_clip(["KR 4736T", "4326 KLM"], seed=1):
            taken.append(None)
            yield cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR, buffer)

    events = [(event["event"], event["text"], len(taken) - event["frame"]) for event in platecam.watch(frames())]
    assert events == [(kind, text, 1) for text in ("KR4736T", "4326KLM") for kind in ("plate", "left")]


def test_watch_keeps_to_the_zone_and_takes_an_empty_video():
    inside, outside = (platecam.Settings(zone=zone) for zone in ((100, 100, 150, 90), (0, 0, 90, 288)))
    assert next(platecam.watch([GREY] * 20, inside))["text"] == "KR4736T"
    assert list(platecam.watch([GREY] * 20, outside)) == list(platecam.watch([])) == []
    with pytest.raises(ValueError, match="fps"):
        next(platecam.watch([GREY], fps=0))


def test_importing_the_package_loads_nothing_heavy():
    subprocess.run([sys.executable, "-c", "import sys, platecam; assert 'numpy' not in sys.modules"], check=True)
