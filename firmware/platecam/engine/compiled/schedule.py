"""When each track is searched for, located and read, and which goes first when they compete for the networks."""

from platecam.engine.compiled.ballot import confirmed_ms_ago, is_sure
from platecam.engine.compiled.motion import is_moving, place, speed_q8
from platecam.engine.compiled.recognise import is_clear_of_edges
from platecam.engine.compiled.records import MAX_PLATES, SVM
from platecam.engine.compiled.search import PROMISING_Q8
from platecam.engine.compiled.tracks import LONG_OVERDUE_MS, LOST_MS, is_credible, is_refused, outline
from platecam_kernels.fixed import clamp
from platecam_kernels.image import Pyramid
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.quads import ONE, part

TICK_MS = 40  # the shortest pause between two looks at a track; closer frames repeat each other's faults
RETRY_MS = 2 * TICK_MS
RECHECK_MS = 720  # a sure plate is read this often. Under a second, or its reading would be too old to open a gate
WAITING_MS = 400  # between readings of a standing plate that is cut, covered or hard to read
NEW_MS = 200  # for this long a track's speed is unknown
_LOCATE_MOVING_MS, _LOCATE_STANDING_MS = 120, 200  # longer: less work, and a plate that brakes is lost more often
_PASS_MS = 3000  # a car that is not known by then is no longer a newcomer
_MOST_FAILURES = 8  # readings in a row, after which a track is ended or it might lend its text
_LETTERING_FAILURES = 2
_LENT_MS = 2000  # a safe track that fails again this long after its text was read is ended, however often it was lost
_LIKELY_SCORE_Q8 = 2 * PROMISING_Q8
# The networks' savings, of 256, below which unlikely candidates must wait, and then plates that will not be read.
_SAVINGS_FOR_UNLIKELY_Q8, _SAVINGS_FOR_STUBBORN_Q8 = 230, 128
_HEAD_START_MS, _MOST_SCORE_Q8 = 160, 1024  # of a plate over a candidate; a score of 256 is worth a tick
_MIDDLE_Q12 = 800  # a candidate's length is unknown, so this much of each end may lie past the picture's edge


@inline
def is_due(wait_ms: int, elapsed_ms: int) -> bool:
    """Whether this frame is the nearest to the time."""
    return 2 * wait_ms < max(elapsed_ms, 1)


@inline
def is_due_for_locating(track: Record, elapsed_ms: int) -> bool:
    motion = track.motion
    settled = motion.locations > 2 and not is_moving(motion)
    period_ms = _LOCATE_STANDING_MS if settled else _LOCATE_MOVING_MS
    return (
        is_credible(track)
        and not (track.unseen or track.read_now)
        and is_due(period_ms - motion.located_ms, elapsed_ms)
    )


@inline
def needs_search(track: Record, reader: int, elapsed_ms: int) -> bool:
    """The locator follows a plate by itself while the prediction is good. Otherwise the cascade must find it first."""
    if not is_credible(track) or reader == SVM or track.adrift or track.motion.locations < 2:
        return not is_refused(track)
    return is_moving(track.motion) and track.motion.located_ms > _LOCATE_MOVING_MS + TICK_MS // 2


@kernel
def next_to_read(tracks: Record, pyramid: Pyramid, plates: int, savings_q8: int) -> int:
    """The track that has waited longest and is in full view, with a head start for plates; or -1."""
    best, best_claim = -1, -(1 << 30)
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if track.alive and _wants_reading(track, tracks.elapsed_ms) and _is_affordable(track, plates, savings_q8):
            claim = _claim_ms(track)
            if claim > best_claim and _is_in_view(track, pyramid):
                best, best_claim = i, claim
    return best


@inline
def _wants_reading(track: Record, elapsed_ms: int) -> bool:
    """A plate that the cascade has missed is read where it should be: once while it is new, else now and then."""
    if track.read_now:
        return False
    if track.id and track.unseen == 1 and track.age_ms < NEW_MS + elapsed_ms and not track.failures:
        return True
    lost_ms = track.unseen_ms + TICK_MS
    now_and_then = track.id != 0 and lost_ms // LOST_MS > (lost_ms - elapsed_ms) // LOST_MS
    return is_due(track.wait_ms, elapsed_ms) and (track.unseen == 0 or now_and_then)


@inline
def _is_affordable(track: Record, plates: int, savings_q8: int) -> bool:
    """With `plates` in view, most other candidates are parts of their cars, and have to score higher."""
    if track.id and track.ballot.safe:
        return True
    if savings_q8 <= 0:
        return False
    if track.id:
        hopeful = is_credible(track) or (track.age_ms < _PASS_MS and _is_promising(track))
        return hopeful or savings_q8 >= _SAVINGS_FOR_STUBBORN_Q8 or track.wait_ms <= LONG_OVERDUE_MS
    likely = track.failures <= 1 and track.score_q8 >= (_LIKELY_SCORE_Q8 if plates else PROMISING_Q8)
    return likely or (savings_q8 >= _SAVINGS_FOR_UNLIKELY_Q8 and track.age_ms >= RETRY_MS)


@inline
def _is_promising(track: Record) -> bool:
    """A plate, or something just read that may be one. Lettering must not crowd out the candidates."""
    return is_credible(track) or (track.id != 0 and track.failures < _LETTERING_FAILURES)


@inline
def _claim_ms(track: Record) -> int:
    promise_ms = min(track.score_q8, _MOST_SCORE_Q8) * TICK_MS >> 8
    return promise_ms - track.wait_ms + (_HEAD_START_MS if _is_promising(track) else -TICK_MS * track.failures)


@inline
def _is_in_view(track: Record, pyramid: Pyramid) -> bool:
    if track.id == 0:
        return is_clear_of_edges(pyramid, part(outline(track), _MIDDLE_Q12, 0, ONE - _MIDDLE_Q12, ONE), track.rows)
    overdue = track.wait_ms <= -RETRY_MS  # its outline is only an estimate
    return overdue or is_clear_of_edges(pyramid, outline(track), track.rows)


@kernel
def count_readers(tracks: Record) -> tuple[int, int]:
    """Who draws on the networks: newcomers, which are not yet sure or wait for a first reading; and other plates."""
    newcomers = others = 0
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if track.alive:
            wanted = (
                not is_sure(track.ballot) if track.id else not track.failures and track.score_q8 >= _LIKELY_SCORE_Q8
            )
            new = wanted and track.age_ms < _PASS_MS
            newcomers, others = newcomers + new, others + (track.id != 0 and not new)
    return newcomers, others


@inline
def pause_after_vote_ms(track: Record, reader: int, confirmed: bool) -> int:
    """`confirmed`: the reading was likely right and agreed with the vote."""
    ballot = track.ballot
    if is_sure(ballot) and confirmed:
        return 2 * _LOCATE_MOVING_MS if reader == SVM and is_moving(track.motion) else RECHECK_MS  # it has no locator
    pause_ms = TICK_MS if reader == SVM else _time_to_a_new_view_ms(track)
    return min(pause_ms + TICK_MS * (ballot.votes // 12 + 3 * ballot.safe), WAITING_MS)


@inline
def _time_to_a_new_view_ms(track: Record) -> int:
    """The next frame of a video repeats this one's faults. Three ticks on, or half a plate further, it tells more."""
    ticks = 500 * place(track.motion)[2] // (speed_q8(track.motion) + 1) // TICK_MS
    return TICK_MS * clamp(ticks, 1, 3 if track.ballot.votes > 1 else 2)


@inline
def put_off(track: Record) -> None:
    """After a failed reading, each pause is twice the last: up to 0.16 s for a plate, and 2.6 s for a candidate."""
    track.failures = min(track.failures + 1, _MOST_FAILURES)
    unlikely = track.id == 0 and track.score_q8 < _LIKELY_SCORE_Q8
    most_ticks = 4 if track.id else 8 if is_moving(track.motion) and not unlikely else 64
    track.wait_ms = TICK_MS * min(1 << track.failures - 1 + 3 * unlikely, most_ticks)
    unread = track.failures >= _LETTERING_FAILURES and confirmed_ms_ago(track.ballot) > _LENT_MS
    track.alive = track.id == 0 or (track.failures < _MOST_FAILURES and not (track.ballot.safe and unread))
