"""Turns the engine's tracks into visits: one for each vehicle, however long it waits and however often it is hidden."""

from dataclasses import dataclass, field
from typing import Literal

from platecam.engine.results import Box, Plate, Track
from platecam.ids import new_id
from platecam.motion import STILL, Motion, distance, shift
from platecam.pin import NEARLY_ALL, Pin
from platecam.plates import alike, part_of, plate_key
from platecam.sources.frame import U8, Frame
from platecam.zone import Zone

BLINK_S = 0.6  # the same text again this soon is the same car, wherever it is
LOST_MOVING_S = 10.0  # longer: fewer split visits behind a lorry, later `left` events where the lane never clears
LOST_STANDING_S = 12 * 3600.0  # a parked car is still the same visit after a night with the lights off
PIN_AFTER_S = 0.6  # of standing
MAX_HIDDEN = 32
SAME_PLACE = 1.0  # plate widths
SURE = 0.97  # two readings this confident that differ are two plates: fleets have consecutive numbers


@dataclass(slots=True)
class _Stand:
    """Where a vehicle last stood, and how it had come there."""

    pin: Pin
    motion: Motion
    held_at: float


@dataclass(eq=False, slots=True)
class Visit:
    plate: Plate  # as last reported, with the best confidence that text has had
    motion: Motion
    track: Track | None  # None while the whole plate is not in sight
    in_zone: bool = True
    id: str = field(default_factory=new_id)
    stand: _Stand | None = None
    first_sight: _Stand | None = None  # becomes its stand if the plate is still there a moment later

    def has_not_moved(self, luma: U8, at: float) -> bool:
        """Asks the pixels. If so, whatever its track has claimed since is forgotten."""
        if not (self.stand and self.stand.pin.holds(luma)):
            return False
        self.stand.held_at = at
        self.motion = self.stand.motion.fork(seen_at=at, returns=self.motion.returns)
        return True

    @property
    def waiting(self) -> _Stand | None:
        """Its stand, unless it has been seen to drive on."""
        return self.stand if self.stand and shift(self.stand.pin.box, self.motion.box) < SAME_PLACE / 2 else None


Change = tuple[Literal["plate", "plate_update", "left"], Visit]


@dataclass(slots=True)
class _Followed:
    motion: Motion  # the track's own, kept apart from its visit's in case it proves to be another car
    visit: Visit | None = None
    joined: bool = False  # it carries on a visit that another track began, and has not yet confirmed the text


class Visits:
    def __init__(self) -> None:
        self.open: list[Visit] = []
        self._zone, self._width, self._height = Zone(), 1, 1
        self._followed: dict[int, _Followed] = {}

    def reframe(self, zone: Zone, width: int, height: int) -> None:
        """Tracks now come from a new engine. Visits carry on, so a waiting car is not reported or let in again."""
        for visit in self.open:
            visit.track = visit.first_sight = None
            if (width, height) != (self._width, self._height):
                visit.stand = None
            for motion in (visit.motion, visit.stand.motion) if visit.stand else (visit.motion,):
                motion.reframe(width / self._width, height / self._height, zone.axis)
        self._zone, self._width, self._height, self._followed = zone, width, height, {}

    def update(self, tracks: list[Track], frame: Frame) -> list[Change]:
        """Take one frame's tracks. Each visit that is in sight then has its `track` set."""
        changes: list[Change] = []
        known, self._followed = self._followed, {}
        for earlier in self.open:
            earlier.track = None
        readable = []
        for track in tracks:
            followed = known.get(track.id) or _Followed(Motion(track.box, frame.at, self._zone.axis))
            self._followed[track.id] = followed
            if track.unseen:
                continue
            followed.motion.see(track.box, frame.at)
            if track.safe and track.plate and not self._is_fragment(track, frame):
                readable.append((track, track.plate, followed))
        # Tracks that have a visit go first, so that a newcomer cannot take it from them.
        for track, plate, followed in sorted(readable, key=lambda item: item[2].visit is None):
            visit = self._assign(track, plate, followed, frame, changes)
            if visit and not visit.track:  # else two tracks are on one plate
                visit.track, visit.in_zone = track, self.covers(track)
                _move(visit, track.box, frame)
                if _improves(visit, plate, followed):
                    changes.append(("plate_update", visit))
        return changes

    def _is_fragment(self, track: Track, frame: Frame) -> bool:
        """Whether the track shows only part of a plate that is known to stand there."""
        assert track.plate
        key = plate_key(track.plate.text)
        return any(
            shift(visit.stand.pin.box, track.box) < SAME_PLACE and visit.has_not_moved(frame.luma, frame.at)
            for visit in self.open
            if visit.stand and part_of(key, plate_key(visit.plate.text))
        )

    def _assign(
        self, track: Track, plate: Plate, followed: _Followed, frame: Frame, changes: list[Change]
    ) -> Visit | None:
        visit = followed.visit
        if visit and (visit not in self.open or _is_another(visit, plate, followed.joined)):
            if not followed.joined:  # the track slid onto another car, whose way here is unknown
                followed.motion = Motion(track.box, frame.at, self._zone.axis)
            visit = None
        if visit is None:
            visit = next((v for v in reversed(self.open) if _resumes(v, plate, followed.motion)), None)
            followed.joined = visit is not None
        if visit is None and self.covers(track):
            key = plate_key(plate.text)
            changes += self._end([v for v in self.open if not v.track and plate_key(v.plate.text) == key])
            visit = Visit(plate, followed.motion.fork(), None)
            visit.first_sight = _Stand(Pin(frame.luma, track.box), visit.motion.fork(), frame.at)
            self.open.append(visit)
            changes.append(("plate", visit))
        followed.visit = visit
        return visit

    def covers(self, track: Track) -> bool:
        return self._zone.covers(track.box, self._width, self._height)

    def look_for_hidden(self, frame: Frame) -> list[Visit]:
        """The visits that are known to be there: in sight, or partly hidden where they stood."""
        return [visit for visit in self.open if visit.track or visit.has_not_moved(frame.luma, frame.at)]

    def expire(self, at: float, emptied_at: float | None, seen_bare: bool) -> list[Change]:
        """End the visits whose vehicle has gone.

        `emptied_at` is when the lane last became empty, if it still is. Unless it was `seen_bare` before, that is a
        guess, and too weak to end the visit of a vehicle that was not seen to move.
        """
        hidden = [visit for visit in self.open if not visit.track]
        gone = hidden[:-MAX_HIDDEN]
        for visit in hidden[-MAX_HIDDEN:]:
            lost_s, waiting = at - visit.motion.seen_at, visit.waiting
            since = visit.motion.seen_at if waiting else visit.motion.first_at
            drove_off = emptied_at is not None and emptied_at >= since and (seen_bare or not waiting)
            if lost_s > (BLINK_S if drove_off else LOST_STANDING_S if waiting else LOST_MOVING_S):
                gone.append(visit)
        return self._end(gone)

    def close(self) -> list[Change]:
        return self._end(list(self.open))

    def _end(self, visits: list[Visit]) -> list[Change]:
        for visit in visits:
            self.open.remove(visit)
        return [("left", visit) for visit in visits]


def _move(visit: Visit, box: Box, frame: Frame) -> None:
    if (first := visit.first_sight) and frame.at - first.held_at >= PIN_AFTER_S:
        # The box of a standing plate can flip between two widths for good, and so never seem to rest.
        if not visit.stand and first.pin.holds(frame.luma, NEARLY_ALL):
            visit.stand = first
        visit.first_sight = None
    stand, motion = visit.stand, visit.motion
    in_place = stand and motion.moved_at == stand.motion.moved_at and distance(stand.pin.box, box) <= STILL / 2
    fresh = stand and frame.at - stand.held_at < PIN_AFTER_S
    if (in_place and fresh) or not visit.has_not_moved(frame.luma, frame.at):
        motion.see(box, frame.at)
        if motion.stood_s >= PIN_AFTER_S and not fresh and distance(motion.box, box) <= STILL:
            visit.stand = _Stand(Pin(frame.luma, motion.box), motion.fork(), frame.at)


def _improves(visit: Visit, plate: Plate, followed: _Followed) -> bool:
    """Takes the reading if it is better. Returns whether that changed the text."""
    if plate.text == visit.plate.text:
        followed.joined &= plate.confidence < SURE
        if plate.confidence > visit.plate.confidence:
            visit.plate = plate
        return False
    if plate.confidence < (visit.plate.confidence if followed.joined else min(visit.plate.confidence, SURE)):
        return False
    visit.plate, followed.joined = plate, False
    return True


def _is_another(visit: Visit, plate: Plate, joined: bool) -> bool:
    if plate.text == visit.plate.text or min(plate.confidence, visit.plate.confidence) < SURE:
        return False
    key, known = plate_key(plate.text), plate_key(visit.plate.text)
    return key != known if joined else not alike(key, known)


def _resumes(visit: Visit, plate: Plate, new: Motion) -> bool:
    """Whether a track that has just become readable is this visit's vehicle again."""
    if _is_another(visit, plate, joined=True) or not alike(plate_key(plate.text), plate_key(visit.plate.text)):
        return False
    if visit.track:  # one text in two places at once is one car, and a track that has strayed
        return plate.text == visit.plate.text or shift(visit.track.box, new.box) < SAME_PLACE
    old = visit.motion
    if visit.waiting and shift(visit.waiting.pin.box, new.first) < SAME_PLACE / 2:
        return True
    lost_s, jump = new.first_at - old.seen_at, distance(old.box, new.first)
    # A car that comes a second time starts over where it first appeared; a hidden one carries on from where it was.
    carries_on = jump < SAME_PLACE or jump < 2 * distance(old.first, new.first)
    return lost_s <= BLINK_S or (lost_s <= LOST_MOVING_S and carries_on)
