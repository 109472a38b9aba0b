"""Kills, outages and a full disk, while cars keep coming. Wiegand is the output, since its codes name the car."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress

from platecam.gate.wiegand import plate_code
from platecam_bench.rigs import wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_bench.rigs.lane import drive, noisy, scene
from platecam_bench.rigs.node import TOKEN, MqttNode
from platecam_bench.rigs.web import MjpegCamera, Receiver
from platecam_bench.soak.firmware import Firmware, legible_cars, write_site

KILLS = 200
PATIENCE_S = 20  # of a driver
IN_NAMESPACE = "SOAK_IN_NAMESPACE"


class Traffic:
    """Each car waits for its pulse, lingers so that restarts find it there, and drives on. No car comes twice."""

    def __init__(self, cars, rng):
        self.pulses, self.came, self.gave_up, self.ending = Counter(), [], [], False
        self.converter, port = os.openpty()
        self.device, self._lock = os.ttyname(port), threading.Lock()
        self._pictures = self._drive(cars, rng)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        for line in os.fdopen(self.converter, "rb"):
            self.pulses[int(line, 16)] += 1

    def picture(self, number):
        with self._lock:
            return noisy(next(self._pictures), number)

    def _drive(self, cars, rng):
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
        self.ending = "ended"
        while True:
            yield scene()


def run(folder, args):
    if IN_NAMESPACE in os.environ:
        yield _run(folder, args)
        return
    # A small disk of its own, to fill for real. The mount exists only inside this namespace.
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "platecam_bench.soak", "faults"]
    command += [f"--scale={args.scale}", f"--seed={args.seed}"]
    done = subprocess.run(command, env=os.environ | {IN_NAMESPACE: "1"}, stdout=subprocess.PIPE)
    yield json.loads(done.stdout) if done.stdout else {"met": False, "error": "it did not run; see above"}


def _stored(disk, folder):
    """The events in the outbox now, read from a copy so that the firmware does its own recovery."""
    for name in ("outbox.sqlite", "outbox.sqlite-journal"):
        (folder / name).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.copy(disk / "state" / name, folder)
    with closing(sqlite3.connect(folder / "outbox.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        if db.execute("PRAGMA user_version").fetchone()[0]:
            return {event_id for (event_id,) in db.execute("SELECT id FROM events")}
    return set()


def _fill(disk):
    with suppress(OSError), open(disk / "filler", "ab", 0) as filler:
        while True:
            filler.write(bytes(4096))


def _run(folder, args):
    rng, kills, disk = random.Random(args.seed), round(KILLS * args.scale), folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "soak", disk], check=True)
    try:
        cars = legible_cars(kills + 5, rng)
        traffic = Traffic(cars, random.Random(args.seed))
        with MjpegCamera(25, traffic.picture) as camera, Mosquitto(folder) as broker, Receiver() as receiver:
            node, home = MqttNode(broker, "soak"), broker.listen("platecam/soak/event")
            more = (
                f'[zone]\ndirection = "down"\n[gate]\ntype = "wiegand"\ndevice = "{traffic.device}"\npulse_s = 0.1\n'
                f'template = "{{code:06X}}\\n"\n[mqtt]\nurl = "{broker.url}"\n[[webhook]]\nurl = "{receiver.url}"\n'
                f'[central]\nurl = "{broker.url}"\ntoken = "{TOKEN}"\n'
            )
            config = write_site(folder, camera.url, cars, more, state="disk/state")
            faults = {
                "broker down": (broker.stop, broker.start),
                "receiver down": (receiver.stop, receiver.start),
                "HTTP 500": (
                    lambda: setattr(receiver, "answer", lambda _: 500),
                    lambda: setattr(receiver, "answer", lambda _: 200),
                ),
                "node silent": (
                    lambda: setattr(node, "acknowledging", False),
                    lambda: setattr(node, "acknowledging", True),
                ),
                "disk full": (lambda: _fill(disk), (disk / "filler").unlink),
            }
            printed, stored, active, under, crashes = [], set(), set(), Counter(), 0
            with Firmware(config, printed):  # the site is installed on a good day
                wait_for(lambda: receiver.taken, 600)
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
            traffic.ending = traffic.ending or True

            def delivered():
                return {
                    "central": [record.event for record in list(node.records)],
                    "mqtt": home.objects("#"),
                    "webhook": [json.loads(request.body) for request in receiver.taken],
                }

            def lost(ids):
                return sum(len(ids - {event["id"] for event in events}) for events in delivered().values())

            with Firmware(config, printed):
                wait_for(lambda: traffic.ending == "ended", 90)
                with suppress(AssertionError):
                    wait_for(lambda: time.sleep(1) or not lost(stored | {event["id"] for event in printed}), 60)
                known = {event["id"] for event in printed}
                time.sleep(1)
            ids_of = defaultdict(set)
            for event in (event for events in delivered().values() for event in events):
                ids_of[tuple(event.get(key) for key in ("event", "time", "visit", "subject", "state"))].add(event["id"])
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    wrong = {
        "stored_events_lost": lost(stored),
        "printed_events_lost": lost(known),
        "under_two_ids": sum(len(ids) > 1 for ids in ids_of.values()),
        "extra_pulses": traffic.pulses.total() - len(traffic.came) + len(traffic.gave_up),
        "cars_not_let_in": len(traffic.gave_up),
        "crashes": crashes,
    }
    return {
        "kills": kills,
        "kills_under": dict(under),
        "cars": len(traffic.came),
        "events": len(ids_of),
        "pulses_withheld_after_restart": sum(event.get("reason") == "just_opened" for event in printed),
        "outbox_alarms": dict(Counter(event["state"] for event in printed if event.get("subject") == "outbox")),
        **wrong,
        "met": not any(wrong.values()),
    }
