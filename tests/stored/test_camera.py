"""A camera's configuration and state folder of format 1."""

import json
import sys
from base64 import b64decode

import pytest

from platecam_bench.clips import write_clip
from platecam_bench.rigs.web import MjpegCamera, Receiver
from platecam_train.synth.clip import gate_clip
from stored.rig import json_lines, running, set_urls, sha256

RUN = "run", "--json", "--config", "site.toml"
STANDING = range(32, 46)  # the frames in which the rendered car waits at the gate
AT_TIME = """
import runpy, sys, time
real, error = time.time, float(sys.argv.pop(1)) - time.time()
time.time = lambda: real() + error
runpy.run_module("platecam", run_name="__main__")
"""


@pytest.fixture
def hook():
    with Receiver() as hook:
        yield hook


@pytest.fixture
def camera(stored, hook):
    """The camera's folder. Its central node is down, so all that it knows of the node comes from its state."""
    frames = list(gate_clip(["B MW 555"], stop_frames=15))
    with (
        Receiver(lambda request: 503) as node,
        MjpegCamera(picture=lambda number: frames[STANDING[number % len(STANDING)]]) as source,
    ):
        set_urls(stored / "camera/site.toml", source=source.url, central=node.url, webhook=hook.url)
        yield stored / "camera"


def play(camera, *plates):
    clip = write_clip(camera / "lane.mp4", gate_clip(plates, stop_frames=15))
    return json_lines(*RUN, clip, folder=camera, statuses=(0, 1))  # 1: the node has not taken its events


def test_the_outbox_delivers_every_event_with_its_pictures(stored, camera, hook):
    expected = [json.loads(line) for line in (stored / "outbox.jsonl").read_text().splitlines()]
    assert len(expected) == 10
    play(camera)
    delivered = []
    for request in hook.taken[: len(expected)]:
        event = json.loads(request.body)
        pictures = {name: sha256(b64decode(event.pop(name))) for name in ("scene_jpeg", "plate_jpeg") if name in event}
        delivered.append({"event": event, **pictures})
        assert request.headers["Authorization"] == "Bearer office-token"
    assert delivered == expected


@pytest.mark.parametrize("files", ["whole", "lost"])
def test_its_own_lists_and_the_nodes_lists_and_zone_decide(camera, files):
    if files == "lost":  # which leaves the last good copies
        (camera / "allow.csv").unlink()
        (camera / "block.csv").unlink()
    events = play(camera, "B MW 555", "K XT 742", "ZG 3833 AK", "M AD 2093")
    assert [(e["text"], e["reason"], e.get("name") or "") for e in events if e["event"] == "gate"] == [
        ("BMW555", "allowed", "Anna Berger"),
        ("KXT742", "blocked", ""),
        ("ZG3833AK", "allowed", "Ivana Horvat"),
        ("MAD2093", "blocked", "Unpaid fees"),
    ]
    assert {event["camera"] for event in events} == {"north"}


@pytest.mark.parametrize(("later_s", "reason"), [(5, "just_opened"), (86400, "allowed")])
def test_a_car_that_was_let_in_just_before_the_upgrade_gets_no_second_pulse(camera, later_s, reason):
    granted = max(wall for _, wall in json.loads((camera / "state/grants.json").read_text())["grants"].values())
    with running(sys.executable, "-c", AT_TIME, str(granted + later_s), *RUN, folder=camera) as lines:
        decision = next(event for event in map(json.loads, lines) if event["event"] == "gate")
    assert (decision["text"], decision["reason"]) == ("BMW555", reason)
