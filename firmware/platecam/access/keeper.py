"""The gatekeeper: for each visit, when to open, when to refuse, and when a driver may try again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from platecam.access.clock import Clock
from platecam.access.entries import Entry
from platecam.access.lists import Lists
from platecam.access.rules import Verdict
from platecam.config import Access
from platecam.engine.results import Box, Plate
from platecam.motion import SETS_OFF, STANDING_S, TURNS, Motion, distance, shift
from platecam.pin import NEARLY_ALL, Pin
from platecam.plates import plate_key
from platecam.sources.frame import Frame
from platecam.visits import Visit
from platecam.zone import Axis

if TYPE_CHECKING:
    from platecam.access.grants import Grants
    from platecam.zoom import Zoom

SETTLING_S = 0.6
ZOOM_STEPS = 3  # of about 5% each: these show the way whatever the track's box says
PATIENCE_S = 2.0  # how long a car stands before a doubt becomes a refusal; it can still be let in afterwards


@dataclass(frozen=True, slots=True)
class Decision:
    visit: Visit
    plate: Plate
    verdict: Verdict


@dataclass(slots=True)
class _Try:
    returns: int  # the motion's count when this try began
    opened_at: float | None = None
    refused: str | None = None  # the reason last reported
    doubt: Decision | None = None  # the refusal to report if the car leaves undecided
    parked: Box | None = None
    pin: Pin | None = None
    pinned_at: float = 0.0


class Keeper:
    def __init__(
        self,
        config: Access,
        lists: Lists,
        clock: Clock,
        open_gate: Callable[[Entry, Frame], None] | None = None,
        grants: "Grants | None" = None,
        loop: Callable[[], bool] | None = None,
    ) -> None:
        self._config, self._lists, self._clock = config, lists, clock
        self._open_gate, self._grants, self._loop = open_gate, grants, loop
        self._tries: dict[Visit, _Try] = {}
        self._zooms: dict[Visit, Zoom] = {}

    def decide(self, visits: list[Visit], frame: Frame, axis: Axis | None) -> list[Decision]:
        """Opens the gate where that is due, and returns the decisions to report."""
        if not self._lists.any_set:
            return []
        decisions = (self._consider(visit, frame, axis) for visit in visits if visit.track and visit.in_zone)
        return [decision for decision in decisions if decision]

    def forget(self, visit: Visit) -> Decision | None:
        """The visit has ended. Returns its refusal, if that is still owed."""
        self._zooms.pop(visit, None)
        attempt = self._tries.pop(visit, None)
        return attempt.doubt if attempt and attempt.opened_at is None and not attempt.refused else None

    def _consider(self, visit: Visit, frame: Frame, axis: Axis | None) -> Decision | None:
        assert visit.track and visit.track.plate
        plate, motion = visit.track.plate, visit.motion
        attempt = self._current_try(visit, frame.at)
        zoom = self._zoom(visit, visit.track.box, frame) if axis and axis[2] else None
        if attempt.opened_at is not None or self._is_parked(attempt, motion):
            return None
        verdict = self._lists.judge(plate, self._clock.local(frame.wall))
        sure = plate.confidence >= self._config.open_confidence
        final = sure and not verdict.opens
        right_way = not axis or _comes_in(attempt, motion, axis, zoom, frame)
        if verdict.opens and (objection := self._objection(sure, right_way, frame)):
            verdict, final = Verdict(objection, verdict.entry), bool(axis) and motion.heading < 0
        if verdict.opens:
            attempt.opened_at = frame.at
            return Decision(visit, plate, self._grant(verdict, plate, frame))
        attempt.doubt = Decision(visit, plate, verdict)
        news = not attempt.refused or verdict.reason == "blocked" != attempt.refused
        if news and (final or motion.stood_s >= PATIENCE_S):
            attempt.refused = verdict.reason
            return attempt.doubt
        return None

    def _zoom(self, visit: Visit, box: Box, frame: Frame) -> "Zoom":
        if visit in self._zooms:
            self._zooms[visit].see(frame, box)
        else:
            from platecam.zoom import Zoom  # with OpenCV, which other directions do without

            self._zooms[visit] = Zoom(frame, box)
        return self._zooms[visit]

    def _current_try(self, visit: Visit, at: float) -> _Try:
        """Backing up and coming again starts a new try. Only waiting never does: a second pulse can close a gate."""
        attempt, returns = self._tries.get(visit), visit.motion.returns
        if attempt and attempt.opened_at is not None and at - attempt.opened_at < self._config.second_try_s:
            attempt.returns = returns
        if attempt is None or returns > attempt.returns:
            attempt = self._tries[visit] = _Try(returns)
        return attempt

    def _is_parked(self, attempt: _Try, motion: Motion) -> bool:
        if attempt.parked and distance(attempt.parked, motion.box) > 1.5 * TURNS:  # far enough to know which way
            attempt.parked = None
        elif not attempt.parked and attempt.refused and motion.stood_s > self._config.parked_s:
            attempt.parked = motion.box
        return attempt.parked is not None

    def _objection(self, sure: bool, right_way: bool, frame: Frame) -> str | None:
        """What speaks against opening for an allowed plate."""
        if not right_way:
            return "wrong_direction"
        if not sure:
            return "unsure"
        if not frame.trusted:
            return "stale_picture"
        if self._loop and not self._loop():
            return "no_vehicle"
        return None

    def _grant(self, verdict: Verdict, plate: Plate, frame: Frame) -> Verdict:
        assert verdict.entry
        if self._grants:
            if self._grants.before_restart(plate_key(plate.text)):
                return Verdict("just_opened", verdict.entry)
            self._grants.record(plate_key(plate.text))
        if self._open_gate:
            self._open_gate(verdict.entry, frame)
        return verdict


def _comes_in(attempt: _Try, motion: Motion, axis: Axis, zoom: "Zoom | None", frame: Frame) -> bool:
    """Whether the car drives the zone's way, or was already standing there when first seen, as after a restart.

    There is a `zoom` where the way is towards or away from the camera.
    """
    if zoom:
        steps = zoom.steps * axis[2]
        if not 0 <= steps < ZOOM_STEPS:
            return steps > 0
        if motion.heading > 0 and not steps:  # it had stopped before it was read, or its box has jumped
            return frame.at - zoom.since >= PATIENCE_S or _stands(attempt, motion, frame)
    if motion.heading > 0:
        return True
    settled = not motion.heading or motion.moved_at - motion.first_at < SETTLING_S
    return settled and shift(motion.first, motion.box) < SETS_OFF and _stands(attempt, motion, frame)


def _stands(attempt: _Try, motion: Motion, frame: Frame) -> bool:
    """The pixels decide: the box of a standing plate can change width, and that of one backing away can keep it."""
    if not (attempt.pin and attempt.pin.holds(frame.luma, NEARLY_ALL)):
        attempt.pin, attempt.pinned_at = Pin(frame.luma, motion.box), frame.at
    return frame.at - attempt.pinned_at >= STANDING_S
