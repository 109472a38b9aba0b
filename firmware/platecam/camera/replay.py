"""Runs recorded frames through the whole camera, every one and at full speed. It has no way to move a gate."""

import time
from collections.abc import Iterable
from contextlib import ExitStack

from platecam.camera.loop import MakeEngine
from platecam.camera.site import Site, Watcher
from platecam.core.config import Config
from platecam.core.errors import PlatecamError
from platecam.core.events import Event, Show
from platecam.core.frame import Frame
from platecam.core.protocol import Record
from platecam.engine.wrapper import Engine

PATIENCE_S = 5.0  # at the end, for a link that makes no progress
GATHER_S = 0.25  # between writes to the outbox, each of which waits for the disk; longer: lines come later


def replay(
    config: Config,
    frames: Iterable[Frame],
    show: Show,
    watcher: Watcher | None = None,
    make_engine: MakeEngine = Engine,
) -> int:
    """Returns how many events the links had not delivered by the end."""
    records: list[Record] = []

    def publish(event: Event, frame: Frame | None) -> None:
        records.append(site.recorder.record(event, frame))

    def store() -> None:
        batch, records[:] = records[:], []
        site.recorder.store(*batch)

    def finish() -> int:
        site.end_visits()
        store()
        return site.drain(PATIENCE_S)

    with ExitStack() as stack:
        site = Site(stack, config, show, publish, make_engine)
        stack.callback(store)  # what was found before a Ctrl-C
        gather_s, due = GATHER_S if config.state and not watcher else 0, 0.0
        try:
            for frame in frames:
                site.step(frame)
                if records and time.monotonic() >= due:
                    store()
                    due = time.monotonic() + gather_s
                if watcher:
                    watcher(frame, site.camera)
        except PlatecamError:  # what a damaged file did hold still counts
            finish()
            raise
        undelivered = finish()
        site.threads.check()
        return undelivered
