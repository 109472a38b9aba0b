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

if TYPE_CHECKING:
    from platecam.access.grants import Grants

SETTLING_S = 0.6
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

    def decide(self, visits: list[Visit], frame: Frame, one_way: bool) -> list[Decision]:
        """Opens the gate where that is due, and returns the decisions to report."""
        if not self._lists.any_set:
            return []
        decisions = (self._consider(visit, frame, one_way) for visit in visits if visit.track and visit.in_zone)
        return [decision for decision in decisions if decision]

    def forget(self, visit: Visit) -> Decision | None:
        """The visit has ended. Returns its refusal, if that is still owed."""
        attempt = self._tries.pop(visit, None)
        return attempt.doubt if attempt and attempt.opened_at is None and not attempt.refused else None

    def _consider(self, visit: Visit, frame: Frame, one_way: bool) -> Decision | None:
        assert visit.track and visit.track.plate
        plate, motion = visit.track.plate, visit.motion
        attempt = self._current_try(visit, frame.at)
        if attempt.opened_at is not None or self._is_parked(attempt, motion):
            return None
        verdict = self._lists.judge(plate, self._clock.local(frame.wall))
        sure = plate.confidence >= self._config.open_confidence
        final = sure and not verdict.opens
        right_way = not one_way or motion.heading > 0 or _is_waiting(attempt, motion, frame)
        if verdict.opens and (objection := self._objection(sure, right_way, frame)):
            verdict, final = Verdict(objection, verdict.entry), one_way and motion.heading < 0
        if verdict.opens:
            attempt.opened_at = frame.at
            return Decision(visit, plate, self._grant(verdict, plate, frame))
        attempt.doubt = Decision(visit, plate, verdict)
        news = not attempt.refused or verdict.reason == "blocked" != attempt.refused
        if news and (final or motion.stood_s >= PATIENCE_S):
            attempt.refused = verdict.reason
            return attempt.doubt
        return None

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


def _is_waiting(attempt: _Try, motion: Motion, frame: Frame) -> bool:
    """A car that was already standing there when first seen, as after a restart, counts as waiting to come in.

    The pixels decide whether it stands: the box of a standing plate can change width, and that of one slowly
    backing away can keep it.
    """
    settled = not motion.heading or motion.moved_at - motion.first_at < SETTLING_S
    if not settled or shift(motion.first, motion.box) >= SETS_OFF:
        return False
    if not (attempt.pin and attempt.pin.holds(frame.luma, NEARLY_ALL)):
        attempt.pin, attempt.pinned_at = Pin(frame.luma, motion.box), frame.at
    return frame.at - attempt.pinned_at >= STANDING_S
