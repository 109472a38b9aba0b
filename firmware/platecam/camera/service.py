"""The live camera: frames from a source that never ends, a real gate, commands, heartbeats and the watchdog."""

import gc
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from platecam.access.decider import Decider
from platecam.camera.journal import Journal
from platecam.camera.loop import Camera, Gate, MakeEngine, load_engine
from platecam.camera.replay import Watcher
from platecam.camera.site import Site
from platecam.core.config import Config
from platecam.core.entries import Entry
from platecam.core.errors import PlatecamError
from platecam.core.events import Event, timestamp
from platecam.core.frame import Frame
from platecam.core.health import Health
from platecam.core.protocol import Heartbeat, SeenPlate, View
from platecam.core.results import Track
from platecam.gate.driver import Driver
from platecam.gate.guard import Guard
from platecam.gate.output import Output, make_output
from platecam.lane.lane import Lane
from platecam.report import aim
from platecam.report.heartbeat import HeartbeatStats
from platecam.report.jpeg import scene_jpeg
from platecam.report.links.central import CentralLink
from platecam.runtime.threads import Worker
from platecam.runtime.watchdog import Notifier
from platecam.sources.live import LiveSource

TURN_S = 0.2  # the longest wait for a frame before the loop sees to its other duties
MANUAL_GAP_S = 0.5
REMEMBER_S = 0.5  # between notes of the lane in the journal
GATE_FIRST_S = 0.004  # after a grant the loop leaves its core and the interpreter to the pulse; far less than a frame
SWITCH_S = 0.0002  # how long a busy background thread may keep the interpreter from the frame loop


class Source(Protocol):
    reconnects: int

    def next(self, timeout_s: float) -> Frame | None: ...

    def close(self) -> None: ...


def serve(
    config: Config,
    show: Callable[[Event], None],
    stop: threading.Event,
    watcher: Watcher | None = None,
    make_engine: MakeEngine = load_engine,
    make_source: Callable[[Health], Source] | None = None,
    output: Output | None = None,
) -> None:
    """Run until `stop` is set. `make_source` and `output` stand in for the configured source and relay."""
    make_engine(352, 288, config.plates.settings)  # a bad model shows now, and no frame waits for the first load
    notifier = Notifier()
    with ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_S)
        service = Service(stack, config, show, make_engine, output)
        source = make_source(service.site.health) if make_source else LiveSource(config.source, service.site.health)
        stack.callback(source.close)
        gc.freeze()  # what exists now is never searched for cycles again, which keeps every later pause short
        stack.callback(gc.unfreeze)
        notifier.send("READY=1")
        while not stop.is_set():
            frame = source.next(TURN_S)
            service.turn(frame, source.reconnects)
            if frame and watcher:
                watcher(frame, service.camera)
            # An absent camera is an alarm, not a reason to restart; a loop or a relay thread that hangs is.
            if not (service.driver and service.driver.stuck):
                notifier.progress()
        notifier.send("STOPPING=1")
        service.close()


class Service:
    def __init__(
        self,
        stack: ExitStack,
        config: Config,
        show: Callable[[Event], None],
        make_engine: MakeEngine,
        output: Output | None,
    ) -> None:
        self.driver: Driver | None = None
        self._config = config
        self._manual: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._manual_at, self._manual_lock = -MANUAL_GAP_S, threading.Lock()
        self._stats = HeartbeatStats(config.heartbeat_s)
        self._losses, self._next_clock_check = (0, 0), 0.0
        self._show, self._next_note = show, 0.0
        self._journal: Journal | None = None
        self.site = site = Site(stack, config, self._stored, self._open_manually)
        loop = memory = None
        if site.state:
            self._journal = Journal(site.state)
            memory = self._journal.memory
            site.chores.append(self._journal.save)
            stack.callback(self._journal.close)
            for event in self._journal.unstored:
                site.recorder.publish(event)
        stack.callback(site.drain, 0.5)
        if config.loop:
            from platecam.gate.gpio import LoopDetector

            detector = LoopDetector(config.loop, site.health)
            stack.callback(detector.close)
            loop = detector.occupied
        if config.gate:
            guard = Guard(config.gate)
            stack.callback(lambda: guard.close(bool(self.driver and self.driver.sound)))
            self.driver = Driver(output or make_output(config.gate), config.gate.pulse_s, site.health, site.threads)
            stack.callback(self.driver.close)
        gate = Gate(Decider(config.access, site.lists, site.clock), self._open_for, loop)
        lane = Lane(config.plates.min_px, config.access.restart_hold_s, memory)
        self.camera = Camera(config.id, config.plates.settings, config.zone, self._publish, gate, lane, make_engine)
        self._viewer = Worker(site.threads if config.central else None, "view", self._show_view, 1)
        stack.callback(self._viewer.close)

    def turn(self, frame: Frame | None, reconnects: int) -> None:
        camera, site = self.camera, self.site
        if frame:
            camera.zone = (site.remote and site.remote.zone) or self._config.zone
            timed = self._stats.sample_due()
            camera.step(frame, timed)
            if timed:
                self._stats.sample(camera.engine.stage_ns)
            if self._journal and frame.at >= self._next_note:
                self._next_note = frame.at + REMEMBER_S
                self._journal.record(camera.lane.memory())
            if site.remote and site.remote.view_due():
                self._viewer.offer((frame.kept(), camera.tracks))
        while not self._manual.empty():
            self._publish(self._manual.get(), frame)
        if time.monotonic() >= self._next_clock_check:
            self._check_health()
        if heartbeat := self._stats.beat(camera.frames):
            self._beat(heartbeat, reconnects)
        site.threads.check()

    def close(self) -> None:
        if self._journal:
            self._journal.record(self.camera.lane.memory())
        self.camera.close()

    def _stored(self, event: Event) -> None:
        """Called once the outbox has the event. While its disk fails that is in memory, so the journal keeps it too."""
        if self._journal and self.site.health.faults.get("outbox") != "disk_error":
            self._journal.stored(event)
        self._show(event)

    def _open_for(self, entry: Entry, event: Event, frame: Frame) -> None:
        if self._journal:
            self._journal.record(self.camera.lane.memory(), event)
        if self.driver:
            self.driver.open(entry, frame.at)
            time.sleep(GATE_FIRST_S)

    def _open_manually(self, by: str, command: str) -> None:
        """Called on a link's thread."""
        with self._manual_lock:
            now = time.monotonic()
            if not self.driver:
                raise PlatecamError("this camera has no gate output")
            if now - self._manual_at < MANUAL_GAP_S:
                raise PlatecamError("the gate is being opened already")
            self._manual_at = now
        event = self.camera.manual_event(by, command, time.time())
        if self._journal:
            self._journal.record(None, event)
        self.driver.open(None, now)
        self._manual.put(event)

    def _publish(self, event: Event, frame: Frame | None) -> None:
        self._stats.note(event)
        self.site.recorder.publish(event, frame)
        if event["event"] == "plate":
            self.site.health.set("aim")
        elif event["event"] == "no_read" and frame and (hints := aim.picture_hints(frame.luma)):
            self.site.health.set("aim", "poor", hints[0])

    def _check_health(self) -> None:
        site, recorder = self.site, self.site.recorder
        self._next_clock_check = time.monotonic() + 5
        if site.clock.local(time.time()):
            site.health.set("clock")
        else:
            site.health.set("clock", "unset", "entries with dates or a schedule do not open until the time is set")
        (dropped, shed), self._losses = self._losses, (recorder.dropped, recorder.shed)
        if recorder.dropped > dropped:
            site.health.set("recorder", "dropping_events", "the disk does not answer")
        elif recorder.shed > shed:
            site.health.set("recorder", "shedding_pictures", "the disk or the processor cannot keep up")
        else:
            site.health.set("recorder")

    def _beat(self, heartbeat: Heartbeat, reconnects: int) -> None:
        site = self.site
        heartbeat.faults, heartbeat.zone, heartbeat.size = site.health.faults, self.camera.zone, self.camera.size
        heartbeat.source = heartbeat.faults.get("source", "ok" if self.camera.frames else "starting")
        heartbeat.counters |= {"reconnects": reconnects, "pulses": self.driver.pulses if self.driver else 0}
        if site.outbox:
            heartbeat.backlog, heartbeat.backlog_bytes = site.outbox.backlog, site.outbox.backlog_bytes
        for link in site.links.values():
            link.beat(heartbeat)

    def _show_view(self, item: tuple[Frame, list[Track]]) -> None:
        frame, tracks = item
        seen = [track for track in tracks if not track.unseen]
        plates = [
            SeenPlate(t.box, t.plate.spaced, round(t.plate.confidence, 4), round(aim.tilt_deg(t.plate), 1))
            if t.plate
            else SeenPlate(t.box)
            for t in seen
        ]
        looks = [look for track in seen if track.plate and (look := aim.look_at(frame.luma, track.plate))]
        hints = aim.plate_hints(looks) if looks else aim.picture_hints(frame.luma)
        central = self.site.links["central"]
        assert isinstance(central, CentralLink)
        height, width = frame.luma.shape
        central.show(View(timestamp(frame.wall), (width, height), scene_jpeg(frame), plates, hints))
