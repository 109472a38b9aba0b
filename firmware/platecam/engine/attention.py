"""Which tracks are worth reading in this frame, and what a reading does to its track."""

from platecam.engine.ballot import SURE_Q8, cast_vote, clear, is_another_plate
from platecam.engine.recognise import Readers, is_clear_of_edges, is_whole, recognise
from platecam.engine.records import MAX_PLATES, SVM, VOTE
from platecam.engine.timing import Timer, lap
from platecam.engine.tracks import outline, place
from platecam_kernels.image import Pyramid
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.kalman import update
from platecam_kernels.quads import centre, load_quad, overlap, padded, part, store_quad, typical_row

_RECHECK_FRAMES = 20  # a plate that is known is read this often, in case another car has taken its place


@kernel
def most_worthy(tracks: Record, pyramid: Pyramid, thrifty: bool) -> int:
    """The track that has waited longest and is in full view, with a head start for known plates; or -1.

    When `thrifty`, what has been refused as a plate before must wait.
    """
    best, best_claim = -1, -(1 << 30)
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if track.alive and track.wait <= 0 and (track.unseen == 0 or (track.id and track.unseen % 3 == 2)):
            claim = -256 * track.wait + min(track.score_q8, 1024) + (1024 if track.id else -256 * track.failures)
            quad = outline(track) if track.id else part(outline(track), 800, 0, 3296, 4096)  # of unknown length
            if (
                claim > best_claim
                and not (thrifty and track.failures > 1 and track.id == 0)
                and is_clear_of_edges(pyramid, quad, track.rows)
            ):
                best, best_claim = i, claim
    return best


@kernel
def read_track(readers: Readers, pyramid: Pyramid, tracks: Record, index: int, finding: Record, timer: Timer) -> None:
    track = tracks.items[index]
    finding.followed, finding.inverted = track.id != 0, track.inverted
    quad = outline(track) if track.id else typical_row(*place(track))
    if not recognise(readers, pyramid, quad, track.rows, finding, timer) or finding.plate_q8 < 0:
        track.failures = min(track.failures + 1, 8)
        velocity_q8 = track.filter.velocity_q8
        moving = abs(velocity_q8[0]) + abs(velocity_q8[1]) > 256
        track.wait = min(1 << track.failures - 1, 4 if track.id else 8 if moving else 64)
        return
    if _is_followed_already(tracks, index, finding):
        track.alive = 0
        return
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
    if whole:
        cast_vote(ballot, finding, readers)
        known = ballot.safe and ballot.logit_q8 >= SURE_Q8 and finding.logit_q8 > 0
        pause = 1 if readers.choice == SVM or finding.logit_q8 > 3 * 256 else 3  # a nearer view will be a better one
        track.wait = (
            _RECHECK_FRAMES if known else min(pause + ballot.votes // 12 + 2 * ballot.safe, _RECHECK_FRAMES // 2)
        )
    lap(timer, VOTE)


@inline
def _is_followed_already(tracks: Record, index: int, finding: Record) -> bool:
    """Whether an older track is on the plate just read. One that has lost it there is ended instead."""
    own, quad = tracks.items[index], padded(load_quad(finding.quad), finding.rows, 0, 2)
    for i in range(MAX_PLATES):
        other = tracks.items[i]
        if i != index and other.alive and other.id and overlap(outline(other), quad):
            if other.unseen <= 2 and (own.id == 0 or other.id < own.id):
                return True
            other.alive = 0
    return False
