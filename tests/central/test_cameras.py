"""Tokens, health, zones and manual opening, with a camera that is played by hand."""

import time
from concurrent.futures import ThreadPoolExecutor

from central.rig import HandCamera, ok
from platecam.core import protocol
from platecam_bench.rigs import wait_for
from platecam_central.fleet import opening


def alerts(site):
    return {alert["kind"] for alert in site.get("/alerts")}


def test_a_token_can_be_replaced_and_revoked(either):
    old = either.camera()
    old.report()
    with ThreadPoolExecutor() as pool:
        held = pool.submit(old.poll)
        wait_for(lambda: either.node.exchange.channel("north").poll)
        new = HandCamera(either, "north", ok(either.admin.post("/cameras/north/token"))["token"])
        ok(either.admin.post("/lists/allow", json={"plate": "A 1"}))
        assert held.result() == []
    assert old.post(old.uplink()).status_code == 401
    new.visit("A 1")

    ok(either.admin.delete("/cameras/north/token"))
    assert new.post(new.uplink()).status_code == 401
    either.restart()
    assert new.post(new.uplink()).status_code == 401
    assert either.get("/cameras/north")["state"] == "revoked"
    assert either.admin.post("/cameras", json={"id": "north"}).status_code == 409
    assert either.admin.post("/cameras", json={"id": "a/#"}).status_code == 422
    ok(either.admin.delete("/cameras/north"))
    assert either.get("/cameras") == [] and either.plates() == ["A 1"]


def test_alerts_begin_and_end(site):
    camera = site.camera()
    assert alerts(site) == set()
    for fields, wanted in (
        ({"source": "frozen", "faults": {"source": "frozen"}}, {"frozen"}),
        ({"source": "lost"}, {"source"}),
        ({"backlog": 500, "faults": {"gate": "failed"}}, {"backlog", "fault"}),
        ({"time": "1970-01-01T00:00:09Z"}, {"clock"}),
        ({"read_rate": 0.0, "counters": {"no_read": 2}}, set()),  # too few to judge by
        ({"read_rate": 0.96, "counters": {"plate": 48, "no_read": 2}}, set()),
        ({"read_rate": 0.76, "counters": {"plate": 60, "no_read": 14}}, {"read_rate"}),
        ({"read_rate": 0.94, "counters": {"plate": 110, "no_read": 14}}, set()),
    ):
        camera.beat(**fields)
        assert alerts(site) == wanted, fields

    site.restart()  # it remembers what is usual
    assert site.get("/cameras/north")["state"] == "offline" and alerts(site) == set()
    camera.beat(read_rate=0.7, counters={"plate": 200})
    assert site.get("/alerts")[0]["message"] == "The read rate has fallen to 70%, from 94%"

    camera.beat(interval_s=0.5)
    wait_for(lambda: alerts(site) == {"silent"})
    camera.beat()
    assert alerts(site) == set()


def test_a_zone_is_checked_kept_and_sent(either):
    camera, zone = either.camera(), {"polygon": [[0.1, 0.2], [0.9, 0.2], [0.5, 1.0]], "direction": [0.0, 1.0]}
    for wrong in ({"polygon": [[0, 0], [1, 1]]}, {"polygon": [[0, 0], [2, 0], [1, 1]]}, {"direction": "north"}, 7):
        assert either.admin.put("/cameras/north/zone", json={"zone": wrong}).status_code == 422
    for wanted in (zone, None):
        assert not ok(either.admin.put("/cameras/north/zone", json={"zone": wanted}))["zone_current"]
        either.restart()
        [command] = camera.poll()
        assert command["zone"] == wanted == either.get("/cameras/north")["zone"]
        camera.status.zone_version = command["zone_version"]
        camera.report()
        assert either.get("/cameras/north")["zone_current"]


def test_a_manual_opening_is_sent_once_logged_and_cannot_be_repeated(site):
    camera, other = site.camera(), site.camera("south")
    camera.report(), other.report()
    ticket = ok(site.admin.post("/cameras/north/ticket"))
    assert site.admin.post("/cameras/south/open", json=ticket).status_code == 409
    assert site.user("bob", "admin").post("/cameras/north/open", json=ticket).status_code == 409

    ticket, began = ok(site.admin.post("/cameras/north/ticket")), time.monotonic()
    with ThreadPoolExecutor() as pool:
        camera.report()
        answer = pool.submit(site.admin.post, "/cameras/north/open", json=ticket)
        [command] = camera.poll()
        latest_ms = 1000 + 1000 * (time.monotonic() - began + opening.VALID_S)
        assert site.audit()[0] == ("root", "gate.open", f"north, command {command['id']}")
        camera.report(results=[protocol.Result(command["id"], True)])
        assert ok(answer.result())["result"] == "opened"
    assert (command["type"], command["by"], command["session"]) == ("open", "root", camera.status.session)
    assert 1000 < command["expires_ms"] <= latest_ms

    assert site.admin.post("/cameras/north/open", json=ticket).status_code == 409
    ok(site.admin.post("/lists/allow", json={"plate": "A 1"}))
    assert [command["type"] for command in camera.poll()] == ["lists"]


def test_an_opening_never_waits_for_a_camera(site, monkeypatch):
    camera = site.camera()
    assert site.open_gate("north").status_code == 503
    assert site.audit()[0][1] == "gate.not_sent"

    monkeypatch.setattr(opening, "VALID_S", 0.1)
    monkeypatch.setattr(opening, "ANSWER_S", 0.2)
    camera.report()  # and then its network fails
    assert ok(site.open_gate("north"))["result"] == "unconfirmed"
    monkeypatch.setattr(opening, "TICKET_S", -1)
    assert site.open_gate("north").status_code == 409
    ok(site.admin.post("/lists/allow", json={"plate": "A 1"}))
    assert [command["type"] for command in camera.poll()] == ["lists"]
