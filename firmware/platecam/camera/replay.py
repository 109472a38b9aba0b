"""Runs recorded frames through the whole camera, every one and at full speed. It has no way to move a gate."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from platecam.access.decider import Decider
from platecam.camera.loop import Camera, Gate, MakeEngine, load_engine
from platecam.camera.site import Site
from platecam.core.config import Config
from platecam.core.errors import PlatecamError
from platecam.core.events import Event
from platecam.core.frame import Frame
from platecam.core.protocol import Record
from platecam.lane.lane import Lane

PATIENCE_S = 5.0
GATHER_S = 0.25  # between writes to the outbox, each of which waits for the disk; longer: lines come later

Watcher = Callable[[Frame, Camera], None]  # called after each frame


def replay(
    config: Config,
    frames: Iterable[Frame],
    show: Callable[[Event], None],
    watcher: Watcher | None = None,
    make_engine: MakeEngine = load_engine,
) -> int:
    """Returns how many events the links had not delivered by the end."""
    with ExitStack() as stack:
        site = Site(stack, config, show)
        gate = Gate(Decider(config.access, site.lists, site.clock)) if site.lists.any_set else None
        lane = Lane(config.plates.min_px, config.access.restart_hold_s)
        zone = (site.remote and site.remote.zone) or config.zone
        records: list[Record] = []

        def publish(event: Event, frame: Frame | None) -> None:
            records.append(site.recorder.record(event, frame))

        def store() -> None:
            batch, records[:] = records[:], []
            site.recorder.store(*batch)

        stack.callback(store)  # what was found before a Ctrl-C
        camera = Camera(config.id, config.plates.settings, zone, publish, gate, lane, make_engine)
        gather_s, due = GATHER_S if config.state and not watcher else 0, 0.0
        try:
            for frame in frames:
                camera.step(frame)
                if records and time.monotonic() >= due:
                    store()
                    due = time.monotonic() + gather_s
                if watcher:
                    watcher(frame, camera)
        except PlatecamError:  # what a damaged file did hold still counts
            camera.close()
            store()
            site.drain(PATIENCE_S)
            raise
        camera.close()
        store()
        undelivered = site.drain(PATIENCE_S)
        site.threads.check()
        return undelivered
