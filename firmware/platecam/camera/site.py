"""Puts together what a configuration asks for, around the frame loop: lists, outbox and links."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from platecam.access.lists import Kind, Lists
from platecam.core.clock import Clock
from platecam.core.config import Config
from platecam.core.events import Event, new_event
from platecam.core.health import Health
from platecam.report.recorder import Recorder
from platecam.runtime.state import State
from platecam.runtime.threads import ThreadGroup

if TYPE_CHECKING:
    from platecam.camera.remote import RemoteControl
    from platecam.report.links.delivery import Link
    from platecam.report.links.setup import OpenGate
    from platecam.report.outbox.outbox import Outbox

TIDY_S = 1.0


class Site:
    """Everything is let go when `stack` closes. Only a live camera passes `open_gate`."""

    def __init__(
        self, stack: ExitStack, config: Config, show: Callable[[Event], None], open_gate: "OpenGate | None" = None
    ) -> None:
        self.config, self._stack = config, stack
        self.threads, self.lists, self.health = ThreadGroup(), Lists(), Health(self._announce)
        self.clock = Clock(config.timezone, config.access.clock == "synchronised")
        self.state: State | None = None
        self.outbox: Outbox | None = None
        self.remote: RemoteControl | None = None
        self.links: dict[str, Link] = {}
        self.chores: list[Callable[[], None]] = []  # may wait for the disk; done every TIDY_S and at the end
        if config.state:
            self.state = State(config.state)
            stack.callback(self.state.close)
        if config.state or config.link_names:
            self._open_outbox()
        stack.callback(self._close)
        self.recorder = Recorder(
            show, self.outbox, config.retention.pictures_hours > 0, self.threads if open_gate else None
        )
        self._watch("allow")
        self._watch("block")
        if config.link_names:
            self._connect(open_gate)
        if self.outbox:
            self.threads.every("chores", TIDY_S, self._do_chores)

    def _announce(self, subject: str, state: str, detail: str) -> None:
        self.recorder.publish(
            new_event("health", self.config.id, time.time(), subject=subject, state=state, detail=detail)
        )

    def _open_outbox(self) -> None:
        from platecam.report.outbox.outbox import Outbox

        path = self.config.state / "outbox.sqlite" if self.config.state else None
        self.outbox = Outbox(path, self.config.link_names, self.config.retention, self.health)
        self._stack.callback(self.outbox.close)
        self.chores.append(self.outbox.tidy)

    def _watch(self, kind: Kind) -> None:
        if getattr(self.config.access, kind):
            from platecam.access.watched import POLL_S, WatchedList

            watched = WatchedList(kind, self.config.access, self.lists, self.health, self.state)
            self.threads.every(f"{kind} list", POLL_S, watched.poll)
            self.chores.append(watched.save)

    def _connect(self, open_gate: "OpenGate | None") -> None:
        from platecam.camera.remote import RemoteControl
        from platecam.report.links.delivery import Delivery
        from platecam.report.links.setup import make_link

        assert self.outbox
        self.remote = RemoteControl(self.lists, self.state if self.config.central else None, open_gate)
        self.chores.append(self.remote.save)
        for name in self.config.link_names:
            link = self.links[name] = make_link(name, self.config, self.remote, self.health, self.threads, open_gate)
            self.threads.spawn(name, Delivery(name, link, self.outbox, self.health, self.threads.stopping).run)

    def _do_chores(self) -> None:
        for chore in self.chores:
            chore()

    def drain(self, patience_s: float) -> int:
        """Store what is waiting, and let the links work until they stall. Returns how many events are still owed."""
        self.recorder.close()
        if not (self.outbox and self.links):
            return 0
        least, deadline = None, 0.0
        while True:
            self.outbox.count()
            if least is None or self.outbox.backlog < least:
                least, deadline = self.outbox.backlog, time.monotonic() + patience_s
            if not self.outbox.backlog or time.monotonic() > deadline:
                return self.outbox.backlog
            time.sleep(0.01)

    def _close(self) -> None:
        self.threads.stopping.set()
        for arrived in self.outbox.arrived.values() if self.outbox else ():
            arrived.set()
        self.threads.stop()
        for link in self.links.values():
            link.close()
        self._do_chores()
