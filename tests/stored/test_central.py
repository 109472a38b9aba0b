"""A central node's database of format 1."""

import json

import pytest

pytest.importorskip("fastapi", reason="the `central` extra is not installed")

from central.rig import client_for, log_in, ok  # noqa: E402
from platecam_bench.clips import write_clip  # noqa: E402
from platecam_bench.rigs.web import Receiver  # noqa: E402
from platecam_train.synth.clip import gate_clip  # noqa: E402
from stored.rig import PLATECAM, json_lines, running, set_urls, sha256  # noqa: E402


@pytest.fixture
def url(stored):
    with running(*PLATECAM, "central", "--state", stored / "central", "--port", "0") as lines:
        yield next(lines).split()[-1]


def cut_to(then, now):
    """`now` without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: cut_to(then[key], value) for key, value in now.items() if key in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(cut_to, then, now))
    return now


def test_the_node_answers_as_it_did(stored, url):
    expected = json.loads((stored / "central.json").read_text(encoding="utf-8"))
    with client_for(url, headers={"Authorization": f"Bearer {expected['api_key']}"}) as client:
        for path, answer in expected["answers"].items():
            assert cut_to(answer, ok(client.get(path))) == answer, path
        assert {path: sha256(client.get(path).content) for path in expected["pictures"]} == expected["pictures"]


def test_its_users_log_in_and_its_camera_delivers_what_it_still_owed(stored, url):
    with Receiver() as hook:
        set_urls(stored / "camera/site.toml", source="lane.mp4", central=url, webhook=hook.url)
        write_clip(stored / "camera/lane.mp4", gate_clip([]))
        json_lines("run", "--json", "--config", "site.toml", folder=stored / "camera")
    for user in ("root", "vera"):
        with client_for(url) as client:
            visits = ok(log_in(client, user).get("/visits"))["visits"]
        assert sorted(visit["plate"] for visit in visits if visit["scene_url"]) == [
            "B MW 555",
            "M AD 2098",
            "ZG 3833 AK",
        ]
