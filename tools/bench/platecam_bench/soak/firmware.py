"""The firmware as a process, and cars for it to read."""

import json
import os
import string
import subprocess
import sys
import threading
from pathlib import Path

from platecam.core.config import Access
from platecam.core.plates import plate_key
from platecam_bench.rigs.lane import car, drive, play


class Firmware:
    """`platecam run --config`. `events` collects what it prints."""

    def __init__(self, config, events=None, program=("platecam", "run", "--json", "--config")):
        self.events = [] if events is None else events
        self.process = subprocess.Popen([sys.executable, "-m", *program, config], stdout=subprocess.PIPE)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self.events.append(json.loads(line))

    def end(self, kill=False):
        """Returns whether it was still running."""
        running = self.process.poll() is None
        self.process.kill() if kill else self.process.terminate()
        self.process.wait()
        self._reader.join()
        return running

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        assert self.end() or failure, "the firmware stopped by itself"

    def family(self):
        pid = self.process.pid
        children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return [pid, *map(int, children.split())]


def mib(pid, field):
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def handles(pid):
    return len(os.listdir(f"/proc/{pid}/task")), len(os.listdir(f"/proc/{pid}/fd"))


def legible_cars(count, rng):
    """Text and picture of cars that the engine reads well: the soak measures everything but the reading."""
    cars, sure = {}, 1 - (1 - Access().open_confidence) * 0.7
    for _ in range(20 * count):
        letters = "".join(rng.choices([c for c in string.ascii_uppercase if c not in "IOQ"], k=4))
        text = f"{letters[:2]} {letters[2:]} {rng.randrange(100, 1000)}"
        body = car(text, rng.random())
        last = [event for event in play(drive(body, 40, 170, 14)) if event["event"] == "left"]
        if [(plate_key(event["text"]), event["confidence"] > sure) for event in last] == [(plate_key(text), True)]:
            cars[text] = body
            if len(cars) == count:
                return cars
    raise AssertionError("the engine reads too few of the rendered cars")


def write_site(folder, source, plates, more, state="state"):
    (folder / "allow.csv").write_text("\n".join(plate.replace(" ", "") for plate in plates))
    head = (
        f'id = "soak"\nstate = "{state}"\nheartbeat_s = 1\n[source]\nurl = "{source}"\n[access]\nallow = "allow.csv"\n'
    )
    (folder / "site.toml").write_text(head + more)
    return folder / "site.toml"
