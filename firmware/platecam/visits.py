"""Turns the engine's tracks into visits: one for each vehicle, however long it waits and however often it is hidden."""

from dataclasses import dataclass, field
from typing import Literal

from platecam.engine.results import Plate, Track
from platecam.ids import new_id
from platecam.motion import STANDING_S, Motion, distance
from platecam.plates import alike, plate_key
from platecam.zone import Zone

BLINK_S = 0.6  # the same text again this soon is the same car, wherever it is
LOST_MOVING_S = 10.0  # longer: fewer split visits behind a lorry, later `left` events where the lane never clears
LOST_STANDING_S = 12 * 3600.0  # a parked car is still the same visit after a night with the lights off
MAX_HIDDEN = 32
SAME_PLACE = 1.0  # plate widths
SURE = 0.99  # two readings this confident that differ are two plates: fleets have consecutive numbers


@dataclass(eq=False, slots=True)
class Visit:
    plate: Plate  # as last reported, with the best confidence that text has had
    motion: Motion
    track: Track | None  # None while the plate is out of sight
    in_zone: bool = True
    id: str = field(default_factory=new_id)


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
            visit.track = None
            visit.motion.reframe(width / self._width, height / self._height, zone.axis)
        self._zone, self._width, self._height, self._followed = zone, width, height, {}

    def update(self, tracks: list[Track], at: float) -> list[Change]:
        """Take one frame's tracks. Each visit that is in sight then has its `track` set."""
        changes: list[Change] = []
        known, self._followed = self._followed, {}
        for visit in self.open:
            visit.track = None
        readable = []
        for track in tracks:
            followed = known.get(track.id) or _Followed(Motion(track.box, at, self._zone.axis))
            self._followed[track.id] = followed
            if track.unseen:
                continue
            followed.motion.see(track.box, at)
            if track.safe and track.plate:
                readable.append((track, track.plate, followed))
        # Tracks that have a visit go first, so that a newcomer cannot take it from them.
        for track, plate, followed in sorted(readable, key=lambda item: item[2].visit is None):
            self._follow(track, plate, followed, at, changes)
        return changes

    def _follow(self, track: Track, plate: Plate, followed: _Followed, at: float, changes: list[Change]) -> None:
        visit, in_zone = followed.visit, self.covers(track)
        if visit and (visit not in self.open or _is_another(visit, plate, followed.joined)):
            if not followed.joined:  # the track slid onto another car, whose way here is unknown
                followed.motion = Motion(track.box, at, self._zone.axis)
            visit = followed.visit = None
        if visit is None:
            visit = next((v for v in reversed(self.open) if _resumes(v, plate, followed.motion)), None)
            followed.visit, followed.joined = visit, visit is not None
        if visit is None:
            if in_zone:
                key = plate_key(plate.text)
                changes += self._end([v for v in self.open if not v.track and plate_key(v.plate.text) == key])
                followed.visit = Visit(plate, followed.motion.fork(), track)
                self.open.append(followed.visit)
                changes.append(("plate", followed.visit))
            return
        if visit.track:  # two tracks on one plate
            return
        visit.track, visit.in_zone = track, in_zone
        visit.motion.see(track.box, at)
        if plate.text == visit.plate.text:
            followed.joined &= plate.confidence < SURE
            if plate.confidence > visit.plate.confidence:
                visit.plate = plate
        elif plate.confidence >= (visit.plate.confidence if followed.joined else min(visit.plate.confidence, SURE)):
            visit.plate, followed.joined = plate, False
            changes.append(("plate_update", visit))

    def covers(self, track: Track) -> bool:
        x, y, width, height = track.box
        return self._zone.covers((x + width / 2) / self._width, (y + height / 2) / self._height)

    def expire(self, at: float, emptied_at: float | None) -> list[Change]:
        """End the visits whose vehicle has gone. `emptied_at` is when the lane last became empty, if it still is."""
        hidden = [visit for visit in self.open if not visit.track]
        gone = hidden[:-MAX_HIDDEN]
        for visit in hidden[-MAX_HIDDEN:]:
            motion = visit.motion
            lost_s = at - motion.seen_at
            drove_off = emptied_at is not None and emptied_at >= motion.first_at and lost_s > BLINK_S
            if drove_off or lost_s > (LOST_STANDING_S if motion.stood_s >= STANDING_S else LOST_MOVING_S):
                gone.append(visit)
        return self._end(gone)

    def close(self) -> list[Change]:
        return self._end(list(self.open))

    def _end(self, visits: list[Visit]) -> list[Change]:
        for visit in visits:
            self.open.remove(visit)
        return [("left", visit) for visit in visits]


def _is_another(visit: Visit, plate: Plate, joined: bool) -> bool:
    if plate.text == visit.plate.text:
        return False
    key, known = plate_key(plate.text), plate_key(visit.plate.text)
    if min(plate.confidence, visit.plate.confidence) < SURE:
        return False
    return key != known if joined else not alike(key, known)


def _resumes(visit: Visit, plate: Plate, new: Motion) -> bool:
    """Whether a track that has just become readable is this visit's vehicle again."""
    if _is_another(visit, plate, joined=True) or not alike(plate_key(plate.text), plate_key(visit.plate.text)):
        return False
    old = visit.motion
    if visit.track:
        return distance(visit.track.box, new.box) < SAME_PLACE
    lost_s, jump = new.first_at - old.seen_at, distance(old.box, new.first)
    if lost_s > LOST_MOVING_S:
        return jump < SAME_PLACE / 2
    # A car that comes a second time starts over where it first appeared; a hidden one carries on from where it was.
    return lost_s <= BLINK_S or jump < SAME_PLACE or jump < 2 * distance(old.first, new.first)
