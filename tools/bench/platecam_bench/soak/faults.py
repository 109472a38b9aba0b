"""Kills, outages and a full disk, while cars keep coming. Wiegand is the output, since its codes name the car."""

import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from random import Random

from platecam.core.errors import PlatecamError
from platecam.core.events import Event
from platecam.core.frame import U8
from platecam.gate.wiegand import plate_code
from platecam_bench.inputs import Inputs
from platecam_bench.programs import PLATECAM, output_of, tool
from platecam_bench.rigs import wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_bench.rigs.lane import drive, noisy, scene
from platecam_bench.rigs.node import TOKEN, MqttNode
from platecam_bench.rigs.web import MjpegCamera, Receiver
from platecam_bench.soak.firmware import Faults, Firmware, legible_cars, write_site
from platecam_bench.table import Row

KILLS = 200
PATIENCE_S = 20  # of a driver
IN_NAMESPACE = "SOAK_IN_NAMESPACE"


class Traffic:
    """Each car waits for its pulse, lingers so that restarts find it there, and drives on. No car comes twice."""

    def __init__(self, cars: dict[str, U8], rng: Random) -> None:
        self.pulses, self.came, self.gave_up = Counter[int](), list[str](), list[str]()
        self.ending = self.ended = False
        self.converter, port = os.openpty()
        self.device, self._lock = os.ttyname(port), threading.Lock()
        self._pictures = self._drive(cars, rng)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in os.fdopen(self.converter, "rb"):
            self.pulses[int(line, 16)] += 1

    def picture(self, number: int) -> U8:
        with self._lock:
            return noisy(next(self._pictures), number)

    def _drive(self, cars: dict[str, U8], rng: Random) -> Iterator[U8]:
        for text, body in cars.items():
            if self.ending:
                break
            self.came.append(text)
            yield from drive(body, -20, 150, 12)
            standing, deadline = scene((body, 176, 150)), time.monotonic() + PATIENCE_S
            while not self.pulses[plate_code(text)] and time.monotonic() < deadline:
                yield standing
            if not self.pulses[plate_code(text)]:
                self.gave_up.append(text)
            yield from [standing] * rng.randrange(60)
            yield from drive(body, 150, 520, 12) + [scene()] * 8
        self.ended = True
        while True:
            yield scene()


def run(inputs: Inputs) -> Iterator[Row]:
    """What is lost or doubled when the firmware is killed while its links and its disk fail."""
    if IN_NAMESPACE in os.environ:
        yield _soak(inputs.new_folder(), inputs.scaled(KILLS), inputs.options.seed)
        return
    # A small disk of its own, to fill for real. The mount exists only inside this namespace.
    command = [tool("unshare"), "--map-root-user", "--mount", *PLATECAM, "bench", "faults", "--json"]
    command += [f"--effort={inputs.effort}", f"--seed={inputs.options.seed}"]
    done = subprocess.run(command, env=os.environ | {IN_NAMESPACE: "1"}, stdout=subprocess.PIPE)
    row = json.loads(done.stdout) if done.stdout else {"met": False, "error": "it did not run; see above"}
    yield {key: value for key, value in row.items() if key not in ("suite", "reader")}


def _stored(disk: Path, folder: Path) -> set[str]:
    """The events in the outbox now, read from a copy so that the firmware does its own recovery."""
    for name in ("outbox.sqlite", "outbox.sqlite-journal"):
        (folder / name).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.copy(disk / "state" / name, folder)
    with closing(sqlite3.connect(folder / "outbox.sqlite")) as db:
        if db.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise PlatecamError("a kill left the outbox damaged")
        if db.execute("PRAGMA user_version").fetchone()[0]:
            return {event_id for (event_id,) in db.execute("SELECT id FROM events")}
    return set()


def _fill(disk: Path) -> None:
    with suppress(OSError), open(disk / "filler", "ab", 0) as filler:
        while True:
            filler.write(bytes(4096))


@contextmanager
def _small_disk(disk: Path) -> Iterator[Path]:
    disk.mkdir()
    output_of("mount", "-t", "tmpfs", "-o", "size=8m", "soak", disk)
    try:
        yield disk
    finally:
        output_of("umount", "--lazy", disk)


def _soak(folder: Path, kills: int, seed: int) -> Row:
    rng, cars = Random(seed), legible_cars(kills + 5, seed)
    traffic, printed, stored = Traffic(cars, Random(seed)), list[Event](), set[str]()
    with (
        _small_disk(folder / "disk") as disk,
        MjpegCamera(25, traffic.picture) as camera,
        Mosquitto(folder) as broker,
        Receiver() as receiver,
    ):
        node, home = MqttNode(broker, "soak"), broker.listen("platecam/soak/event")
        more = (
            f'[zone]\ndirection = "down"\n[gate]\ntype = "wiegand"\ndevice = "{traffic.device}"\npulse_s = 0.1\n'
            f'template = "{{code:06X}}\\n"\n[mqtt]\nurl = "{broker.url}"\n[[webhook]]\nurl = "{receiver.url}"\n'
            f'[central]\nurl = "{broker.url}"\ntoken = "{TOKEN}"\n'
        )
        config = write_site(folder, camera.url, cars, more, state="disk/state")
        answer, acknowledge = partial(setattr, receiver, "answer"), partial(setattr, node, "acknowledging")
        faults: Faults = {
            "broker down": (broker.stop, broker.start),
            "receiver down": (receiver.stop, receiver.start),
            "HTTP 500": (partial(answer, lambda _: 500), partial(answer, lambda _: 200)),
            "node silent": (partial(acknowledge, False), partial(acknowledge, True)),
            "disk full": (partial(_fill, disk), (disk / "filler").unlink),
        }
        active, under, crashes = set[str](), Counter[str](), 0
        with Firmware(config, printed):  # the site is installed on a good day
            wait_for(lambda: receiver.taken, 600, "the first event")
        for _ in range(kills):
            for name, (begin, end) in faults.items():
                if rng.random() < (0.2 if name in active else 0.12):
                    (end if name in active else begin)()
                    active ^= {name}
            under.update(active)
            firmware, dies_at = Firmware(config, printed), time.monotonic() + rng.uniform(0.05, 4)
            while time.monotonic() < dies_at:
                if "disk full" in active:  # whatever the firmware frees is taken at once
                    _fill(disk)
                time.sleep(min(0.05, max(0, dies_at - time.monotonic())))
            crashes += not firmware.end(kill=True)
            stored |= _stored(disk, folder)
        for name in active:
            faults[name][1]()
        traffic.ending = True

        def delivered() -> list[list[Event]]:
            """By link."""
            to_node = [record.event for record in list(node.records)]
            return [to_node, home.objects("#"), [json.loads(request.body) for request in receiver.taken]]

        def lost(ids: set[str]) -> int:
            return sum(len(ids - _ids(events)) for events in delivered())

        with Firmware(config, printed):
            wait_for(lambda: traffic.ended, 90, "the last car")
            with suppress(TimeoutError):
                wait_for(lambda: not lost(stored | _ids(printed)), 60, every_s=1)
            known = _ids(printed)
            time.sleep(1)
    events = list({event["id"]: event for link in delivered() for event in link}.values())
    wrong = {"stored_events_lost": lost(stored), "printed_events_lost": lost(known), "crashes": crashes}
    wrong |= _mismatches(traffic, events)
    return {
        "kills": kills,
        "kills_under": dict(under),
        "cars": len(traffic.came),
        "events": len(events),
        "outbox_alarms": dict(Counter(event["state"] for event in printed if event.get("subject") == "outbox")),
        **wrong,
        "met": not any(wrong.values()),
    }


def _ids(events: list[Event]) -> set[str]:
    return {event["id"] for event in events}


def _mismatches(traffic: Traffic, events: list[Event]) -> dict[str, int]:
    """Each car should have had one pulse, each pulse one `open` event, and each event one id."""
    alike = Counter(tuple(map(event.get, ("event", "time", "visit", "subject", "state"))) for event in events)
    opened = Counter(plate_code(event["text"]) for event in events if event.get("action") == "open")
    return {
        "under_two_ids": sum(count > 1 for count in alike.values()),
        "extra_pulses": traffic.pulses.total() - len(traffic.came) + len(traffic.gave_up),
        "cars_not_let_in": len(traffic.gave_up),
        "pulses_without_open_event": (traffic.pulses - opened).total(),
        "open_events_without_pulse": (opened - traffic.pulses).total(),
    }
