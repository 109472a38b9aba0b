"""The frame loop: engine, visits, gatekeeper and lane, in that order. It does no input or output of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from platecam.engine.results import Plate, Settings, Track
from platecam.events import Event, new_event, plate_fields
from platecam.ids import new_id
from platecam.lane import LOOK_EVERY_S, Lane
from platecam.motion import STILL, shift
from platecam.sources.frame import Frame
from platecam.visits import Change, Visit, Visits
from platecam.zone import Zone

if TYPE_CHECKING:
    from platecam.access.keeper import Decision, Keeper
    from platecam.engine import Engine

Publish = Callable[[Event, Frame | None], None]  # the frame, if any, is the event's picture, and is only lent
MakeEngine = Callable[[int, int, Settings], "Engine"]

STARTING_S = 10.0  # a vehicle that was there first is part of the learnt lane, so only its plate can show it
MARGIN = 0.12  # of the height, top and bottom: where cameras write their name and clock


def load_engine(width: int, height: int, settings: Settings) -> "Engine":
    from platecam.engine import Engine

    return Engine(width, height, settings)


class Camera:
    def __init__(
        self,
        name: str,
        settings: Settings,
        zone: Zone,
        publish: Publish,
        keeper: "Keeper | None" = None,
        loop: Callable[[], bool] | None = None,
        make_engine: MakeEngine = load_engine,
    ) -> None:
        self.zone = zone  # may be replaced from any thread; takes effect at the next frame
        self.size: tuple[int, int] | None = None
        self.frames = 0
        self.tracks: list[Track] = []
        self._name, self._settings, self._publish = name, settings, publish
        self._keeper, self._loop, self._make_engine = keeper, loop, make_engine
        self._visits = Visits()
        self._built_for: tuple[tuple[int, ...], Zone] | None = None
        self._next_look = self._wall = 0.0

    def step(self, frame: Frame, timed: bool = False) -> None:
        self._wall = frame.wall
        if self._built_for != (frame.luma.shape, self.zone):
            self._build(frame, self.zone)
        before, self.tracks = self.tracks, self.engine.step(frame.luma, timed=timed)
        if self.tracks or before:
            changes = self._visits.update(self.tracks, frame)
            # The gate comes before any report, which copies the frame.
            decisions = self._keeper.decide(self._visits.open, frame, self._axis) if self._keeper else ()
            self._report(changes, frame)
            for decision in decisions:
                self._report_decision(decision, frame)
        if frame.at >= self._next_look:
            self._look(frame)
        self.frames += 1

    def close(self) -> None:
        """The source has ended, and so has every visit."""
        self.frames = max(self.frames - 1, 0)
        self._report(self._visits.close(), None)

    def _build(self, frame: Frame, zone: Zone) -> None:
        height, width = frame.luma.shape
        box = zone.search_box(width, height, self._settings.min_plate_px)
        self.engine = self._make_engine(width, height, replace(self._settings, zone=box))
        self._lane = Lane(zone, self.engine.thumbnail.shape, self._settings.min_plate_px)
        self._visits.reframe(zone, width, height)
        self._built_for, self._built_at = (frame.luma.shape, zone), frame.at
        self.size, self._axis = (width, height), zone.axis

    def _look(self, frame: Frame) -> None:
        self._next_look = frame.at + LOOK_EVERY_S
        suspected = bool(self._loop and self._loop())
        if frame.at - self._built_at < STARTING_S:
            suspected |= any(self._is_unread_plate(track, len(frame.luma)) for track in self.tracks)
        stood_s = min((v.motion.stood_s for v in self._visits.look_for_hidden(frame) if v.in_zone), default=None)
        if self._lane.look(self.engine.thumbnail, frame.at, stood_s, suspected):
            self._emit("no_read", {"visit": new_id()}, frame)
        if self._visits.open:
            self._report(self._visits.expire(frame.at, self._lane.emptied_at, self._lane.seen_bare), None)

    def _is_unread_plate(self, track: Track, height: int) -> bool:
        burnt_in = not MARGIN < (track.box[1] + track.box[3] / 2) / height < 1 - MARGIN
        return track.age > 25 and not (track.safe or track.unseen or burnt_in) and self._visits.covers(track)

    def _report(self, changes: list[Change], frame: Frame | None) -> None:
        for kind, visit in changes:
            if kind != "left":
                self._emit(kind, _about(visit, visit.plate), frame)
                continue
            if self._keeper and (owed := self._keeper.forget(visit)):
                self._report_decision(owed, None)
            duration_s = round(visit.motion.seen_at - visit.motion.first_at, 2)
            self._emit(kind, _about(visit, visit.plate) | {"duration_s": duration_s}, None)

    def _report_decision(self, decision: "Decision", frame: Frame | None) -> None:
        verdict = decision.verdict
        fields = _about(decision.visit, decision.plate)
        fields |= {"action": "open" if verdict.opens else "refuse", "reason": verdict.reason}
        if verdict.entry and verdict.entry.name:
            fields["name"] = verdict.entry.name
        self._emit("gate", fields, frame)

    def report_manual(self, by: str, command: str, wall: float, frame: Frame | None) -> None:
        fields = {"visit": new_id(), "action": "open", "reason": "manual", "by": by, "command": command}
        self._publish(new_event("gate", self._name, wall, frame=self.frames, **fields, size=self.size), frame)

    def _emit(self, kind: str, fields: Event, picture: Frame | None) -> None:
        self._publish(new_event(kind, self._name, self._wall, frame=self.frames, **fields, size=self.size), picture)


def _about(visit: Visit, plate: Plate) -> Event:
    """A reading keeps the place where it was made; if the plate has moved on since, the event gives the new one."""
    box, was = visit.track.box if visit.track else visit.motion.box, plate.box
    if shift(was, box) > STILL:
        scale = box[2] / max(was[2], 1)
        a, b, c, d = (
            (round(box[0] + (x - was[0]) * scale), round(box[1] + (y - was[1]) * scale)) for x, y in plate.corners
        )
        plate = replace(plate, box=box, corners=(a, b, c, d))
    return {"visit": visit.id, **plate_fields(plate), "direction": visit.motion.direction}
