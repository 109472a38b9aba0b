"""The frame loop: engine, visits, lane and gatekeeper, in that order. It does no input or output of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from platecam.engine.results import Settings, Track
from platecam.events import Event, new_event, plate_fields
from platecam.ids import new_id
from platecam.lane import LOOK_EVERY_S, Lane
from platecam.sources.frame import Frame
from platecam.visits import Change, Visit, Visits
from platecam.zone import Zone

if TYPE_CHECKING:
    from platecam.engine import Engine

Publish = Callable[[Event, Frame | None], None]  # the frame, if any, is the event's picture; it must not be kept
MakeEngine = Callable[[int, int, Settings], "Engine"]


def load_engine(width: int, height: int, settings: Settings) -> "Engine":
    from platecam.engine import Engine

    return Engine(width, height, settings)


class Camera:
    def __init__(
        self, name: str, settings: Settings, zone: Zone, publish: Publish, make_engine: MakeEngine = load_engine
    ) -> None:
        self.frames = 0
        self.tracks: list[Track] = []
        self.zone = zone
        self._name, self._settings, self._publish, self._make_engine = name, settings, publish, make_engine
        self._shape: tuple[int, ...] = ()
        self._next_look = 0.0

    def step(self, frame: Frame, timed: bool = False) -> None:
        if frame.luma.shape != self._shape:
            self._set_up(frame)
        before, self.tracks = self.tracks, self.engine.step(frame.luma, timed=timed)
        if self.tracks or before:
            self._report(self._visits.update(self.tracks, frame.at), frame)
        if frame.at >= self._next_look:
            self._look(frame)
        self.frames += 1

    def _set_up(self, frame: Frame) -> None:
        height, width = self._shape = frame.luma.shape
        box = self.zone.search_box(width, height, self._settings.min_plate_px)
        self.engine = self._make_engine(width, height, replace(self._settings, zone=box))
        self._visits = Visits(self.zone, width, height)
        self._lane = Lane(self.zone, self.engine.thumbnail.shape, self._settings.min_plate_px)

    def _look(self, frame: Frame) -> None:
        self._next_look = frame.at + LOOK_EVERY_S
        reading = any(visit.track and visit.in_zone for visit in self._visits.open)
        if self._lane.look(self.engine.thumbnail, frame.at, reading, False):
            self._emit("no_read", frame, True, visit=new_id())
        if self._visits.open:
            self._report(self._visits.expire(frame.at, self._lane.emptied_at), frame)

    def _report(self, changes: list[Change], frame: Frame) -> None:
        for kind, visit in changes:
            self._emit(kind, frame, kind != "left", **self._about(visit))

    def _about(self, visit: Visit) -> Event:
        return {"visit": visit.id, **plate_fields(visit.plate), "direction": visit.motion.direction}

    def _emit(self, kind: str, frame: Frame, picture: bool, **fields: Any) -> None:
        self._publish(new_event(kind, self._name, frame.wall, frame=self.frames, **fields), frame if picture else None)
