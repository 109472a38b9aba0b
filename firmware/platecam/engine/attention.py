"""Which tracks are worth reading in this frame, and what a reading does to its track."""

from platecam.engine.ballot import SURE_Q8, cast_vote, clear, close, is_another_plate
from platecam.engine.recognise import Readers, find, is_clear_of_edges, is_whole, read_found
from platecam.engine.records import MAX_PLATES, SVM, VOTE
from platecam.engine.search import PROMISING_Q8
from platecam.engine.timing import Timer, lap
from platecam.engine.tracks import LONG_OVERDUE, outline, place
from platecam_kernels.fixed import clamp
from platecam_kernels.image import Pyramid
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.kalman import update
from platecam_kernels.quads import centre, load_quad, overlap, padded, part, store_quad, typical_row

_FIRST_FRAMES, _LAST_FRAMES, _PASS_FRAMES = 5, 4, 75
_LIKELY_Q8 = 384
_MOST_FAILURES = 8
_RECHECK_FRAMES = 20  # a plate that is known is read this often, in case another car has taken its place


@kernel
def most_worthy(tracks: Record, pyramid: Pyramid, plates: int, savings_q8: int) -> int:
    """The track that has waited longest and is in full view, with a head start for plates; or -1.

    As the networks' savings (256 when full) run down, first what scores low or was refused as a plate must wait, then
    the rechecking of known plates. With `plates` in view, most other candidates are parts of their cars, and have to
    score higher.
    """
    best, best_claim = -1, -(1 << 30)
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        due = track.wait <= 0 and (track.unseen == 0 or (track.id and track.unseen % 3 == 2))
        adrift = track.id and track.unseen == 1 and track.age < _FIRST_FRAMES and not track.failures  # speed unknown
        if track.alive and (due or adrift):
            claim = -256 * track.wait + min(track.score_q8, 1024) + (1024 if track.id else -256 * track.failures)
            quad = outline(track) if track.id else part(outline(track), 800, 0, 3296, 4096)  # of unknown length
            overdue = track.id != 0 and track.wait <= -2  # its outline is only an estimate
            unlikely = track.id == 0 and (
                track.failures > 1 or track.score_q8 < PROMISING_Q8 + (PROMISING_Q8 if plates else 0)
            )
            if (
                claim > best_claim
                and not (unlikely and (savings_q8 < 230 or track.age < 2))
                and not (_is_known(track) and savings_q8 < 128 and track.wait > LONG_OVERDUE)
                and (overdue or is_clear_of_edges(pyramid, quad, track.rows))
            ):
                best, best_claim = i, claim
    return best


@kernel
def last_call(tracks: Record, pyramid: Pyramid, reader: int) -> None:
    """Closes the vote on each plate that is about to leave the picture."""
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if track.alive and track.id and _is_moving(track):
            (x, y, _), velocity_q8 = place(track), track.filter.velocity_q8
            x, y = x + _LAST_FRAMES * velocity_q8[0], y + _LAST_FRAMES * velocity_q8[1]
            if not (0 < x < pyramid.frame.width << 8 and 0 < y < pyramid.frame.height << 8):
                close(track.ballot, reader)


@kernel
def newcomers(tracks: Record) -> int:
    """The plates that have come lately and are not yet known, and the likely ones that wait for their first reading."""
    count = 0
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        wanted = not _is_known(track) if track.id else track.failures == 0 and track.score_q8 >= 2 * PROMISING_Q8
        count += track.alive != 0 and track.age < _PASS_FRAMES and wanted
    return count


@inline
def _is_known(track: Record) -> bool:
    return track.ballot.safe and track.ballot.logit_q8 >= SURE_Q8


@inline
def _frames_to_a_new_view(track: Record) -> int:
    """The next frame of a video repeats this one's faults. Three on, or half a plate further, it tells more."""
    return clamp(place(track)[2] // (2 * _speed_q8(track) + 1), 1, 3 if track.ballot.votes > 1 else 2)


@inline
def _speed_q8(track: Record) -> int:
    return abs(track.filter.velocity_q8[0]) + abs(track.filter.velocity_q8[1])


@inline
def _is_moving(track: Record) -> bool:
    return _speed_q8(track) > place(track)[2] >> 6


@kernel
def read_track(readers: Readers, pyramid: Pyramid, tracks: Record, index: int, finding: Record, timer: Timer) -> None:
    track = tracks.items[index]
    finding.followed, finding.inverted = track.id != 0, track.inverted
    afresh = track.id == 0 or (track.failures & 1 and track.unseen == 0)  # a wrong outline would repeat itself
    quad = typical_row(*place(track)) if afresh else outline(track)
    found = find(readers, pyramid, quad, 1 if afresh else track.rows, finding, timer)
    if found and track.id == 0 and readers.choice != SVM:  # spare the reader network where it cannot add a vote
        if _is_followed_already(tracks, index, finding):
            track.alive = 0
            return
        if not is_clear_of_edges(pyramid, load_quad(finding.quad), finding.rows):
            track.wait = 2 if _is_moving(track) or track.age < _FIRST_FRAMES else _RECHECK_FRAMES // 2
            return
    found = found and read_found(readers, pyramid, finding, timer)
    if found:  # a running mean, or a covered plate would pass on its luckiest frames
        track.plate_q8 = (max(track.plate_q8, -4 * 256) + finding.plate_q8) >> 1
    garbled = track.ballot.agreeing >= 2 and finding.plate_q8 < _LIKELY_Q8
    if not found or finding.plate_q8 < 0 or garbled:
        _put_off(track)
        return
    if _is_followed_already(tracks, index, finding):
        track.alive = 0
        return
    for i in range(MAX_PLATES):  # whichever other track lies here is younger, or has lost its plate
        if i != index and _lies_on(tracks.items[i], finding):
            tracks.items[i].alive = 0
    if track.unseen:  # the detector missed it, so the reading is the measurement
        (x, y, size), before, now = place(track), centre(quad), centre(load_quad(finding.quad))
        update(track.filter, (x + now[0] - before[0], y + now[1] - before[1], size))
    track.unseen, track.failures, track.wait = 0, 0, 2
    track.rows, track.inverted = finding.rows, finding.inverted
    store_quad(track.quad, load_quad(finding.quad))
    track.anchor_q8[0], track.anchor_q8[1], track.anchor_q8[2] = place(track)
    whole, ballot = is_whole(pyramid, finding), track.ballot
    if track.id == 0 or (whole and is_another_plate(ballot, finding)):
        tracks.last_id = tracks.last_id % (1 << 30) + 1
        track.id, track.age = tracks.last_id, 0 if track.id else track.age
        clear(ballot)
    if not whole and not _is_moving(track):
        track.wait = _RECHECK_FRAMES // 2
    if whole and track.plate_q8 >= _LIKELY_Q8:
        cast_vote(ballot, finding, readers)
        known = _is_known(track) and finding.logit_q8 > 0
        pause = 1 if readers.choice == SVM else _frames_to_a_new_view(track)
        track.wait = (
            _RECHECK_FRAMES if known else min(pause + ballot.votes // 12 + 3 * ballot.safe, _RECHECK_FRAMES // 2)
        )
        if known and _is_moving(track):  # no other car can slip into a moving one's place unnoticed
            track.wait *= 2
    lap(timer, VOTE)


@inline
def _put_off(track: Record) -> None:
    """After a failed reading. A plate that cannot be read for a second is ended, or it might lend its text."""
    track.failures = min(track.failures + 1, _MOST_FAILURES)
    unlikely = track.id == 0 and track.score_q8 < 2 * PROMISING_Q8
    longest = 4 if track.id else 8 if _is_moving(track) and not unlikely else 64
    track.wait = min(1 << track.failures - 1 + 3 * unlikely, longest)
    track.alive = track.id == 0 or track.failures < _MOST_FAILURES


@inline
def _lies_on(track: Record, finding: Record) -> bool:
    quad = padded(load_quad(finding.quad), finding.rows, 0, 2)
    return track.alive != 0 and track.id != 0 and overlap(outline(track), quad)


@kernel
def _is_followed_already(tracks: Record, index: int, finding: Record) -> bool:
    """Whether an older track is on the plate just found, and has not lost it."""
    own = tracks.items[index]
    for i in range(MAX_PLATES):
        other = tracks.items[i]
        if other.unseen <= 2 and (own.id == 0 or other.id < own.id) and _lies_on(other, finding):
            return True
    return False
