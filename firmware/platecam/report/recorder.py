"""Takes events off the frame loop's hands: encodes their pictures, stores them, and only then prints them."""

from typing import TYPE_CHECKING

from platecam.core.events import Event, Show
from platecam.core.frame import Frame
from platecam.core.protocol import Record
from platecam.runtime.threads import ThreadGroup, Worker

if TYPE_CHECKING:
    from platecam.report.outbox.outbox import Outbox

MAX_WAITING = 5000  # events, behind a disk or a terminal that does not answer
MAX_FRAMES_WAITING = 8
MAX_PICTURES_WAITING = 32


class Recorder:
    """With `threads`, `publish` never waits. Without, as for a file, it does the work at once and drops nothing."""

    def __init__(self, show: Show, outbox: "Outbox | None", pictures: bool, threads: ThreadGroup | None) -> None:
        self.dropped = self.shed = 0  # events, and pictures, given up because too many were waiting
        self._outbox, self._pictures, self._threaded = outbox, pictures and outbox is not None, threads is not None
        if self._pictures:
            from platecam.report import jpeg  # OpenCV

            self._jpeg = jpeg
        self._scene: tuple[object, bytes] = None, b""  # the last one encoded, and which frame it shows
        self._printer = Worker(threads, "print", show, MAX_WAITING)
        self._writer: Worker[Record] = Worker(threads, "store", self.store, MAX_WAITING)
        self._encoder = Worker(threads, "jpeg", self._encode, MAX_WAITING)

    def publish(self, event: Event, frame: Frame | None = None) -> None:
        if not self._pictures:
            frame = None
        elif frame and (self._encoder.waiting >= MAX_FRAMES_WAITING or self._writer.waiting >= MAX_PICTURES_WAITING):
            frame, self.shed = None, self.shed + 1
        if not self._encoder.offer((event, frame.kept() if frame and self._threaded else frame)):
            self.dropped += 1

    def _encode(self, item: tuple[Event, Frame | None]) -> None:
        if not self._writer.offer(self.record(*item)):
            self.dropped += 1

    def record(self, event: Event, frame: Frame | None) -> Record:
        """The event with its pictures. The events of one frame share its scene."""
        record = Record(event)
        if frame and self._pictures:
            if self._scene[0] != (which := (event.get("frame"), frame.steady_s)):
                self._scene = which, self._jpeg.scene_jpeg(frame)
            record.scene = self._scene[1]
            if crop := "box" in event and self._jpeg.plate_crop(frame, event["box"]):
                event["plate_crop"], record.plate = crop, self._jpeg.plate_jpeg(frame, crop)
        return record

    def store(self, *records: Record) -> None:
        """In one write to the disk."""
        if self._outbox and records:
            self._outbox.add(*records)
        for record in records:
            self._printer.offer(record.event)

    def close(self) -> None:
        for worker in (self._encoder, self._writer, self._printer):
            worker.close()
