"""The vote over a track's readings, and when it is safe to report."""

import numpy as np

from platecam.engine.recognise import Readers
from platecam.engine.records import SVM
from platecam_kernels.fixed import both_q8, clamp, isqrt, log_q8, softplus_q8, weigh_q8, wide
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.quads import load_quad, row_size
from platecam_kernels.readings import READING
from platecam_kernels.syntax import TEXT, decode, text_signature
from platecam_kernels.voting import harden, merge, temper
from platecam_models.layout import VOTE_CUES

_REMEMBERED = 16
BALLOT = np.dtype(
    [("signatures", "i8", (_REMEMBERED,))]
    + [(name, "i4", (_REMEMBERED,)) for name in ("right_q8", "plate_q8", "share_q8")]
    + [(name, "i4") for name in ("votes", "agreeing", "logit_q8", "held_q8", "size_q8", "safe")]
    + [("cues", "i4", (VOTE_CUES,)), ("tally", READING), ("text", TEXT)],
    align=True,
)
_PLAIN_VOTE_Q8 = 4 * 256  # a format can outweigh one vote, and settles ties
_VOTE_LIMIT_Q8 = 8 * 256  # no single frame can outweigh this
_DOUBTFUL_Q8 = 128  # a reading less likely than this to be right gets no plain vote
SURE_Q8 = 1220  # no more frames are read at this confidence
# Higher: fewer wrong plates, more missed and later ones. Per reader, the confidence needed falls from the first to
# the second as agreeing votes come in.
_SAFE_Q8, _SAFE_AT_LAST_Q8 = np.array([1000, 1200, 1200]), np.array([500, 480, 480])
_PATIENCE = np.array([5, 12, 12])  # votes for the text, beyond those against it
_CONFIDENT_Q8 = 560
_NONE_Q8 = -8 * 256


@kernel
def clear(ballot: Record) -> None:
    ballot.votes = ballot.agreeing = ballot.held_q8 = ballot.safe = ballot.tally.count = ballot.text.length = 0
    ballot.logit_q8, ballot.size_q8 = _NONE_Q8, 0


@kernel
def cast_vote(ballot: Record, finding: Record, readers: Readers) -> None:
    """The SVM reader's vote is one plain vote per position. The others add their costs, less so when in doubt."""
    if readers.choice == SVM and finding.logit_q8 < _DOUBTFUL_Q8:
        return
    if readers.choice != SVM:
        _supersede(ballot, row_size(load_quad(finding.quad)))
    latest = ballot.votes % _REMEMBERED
    ballot.share_q8[latest] = 256
    ballot.signatures[latest] = text_signature(finding.text, finding.reading.count)
    ballot.right_q8[latest], ballot.plate_q8[latest] = finding.right_q8, finding.plate_q8
    ballot.votes = ballot.votes + 1 if ballot.votes < 1 << 30 else _REMEMBERED + 1
    weight_q8, limit_q8 = 256, _PLAIN_VOTE_Q8
    if readers.choice == SVM:
        harden(finding.reading, finding.text, _PLAIN_VOTE_Q8)
    else:
        weight_q8 = clamp(112 + finding.logit_q8 // 6, 24, 256)
        limit_q8 = _VOTE_LIMIT_Q8 * weight_q8 >> 8
    merge(ballot.tally, ballot.held_q8, finding.reading, weight_q8, limit_q8, readers.work.aligner)
    ballot.held_q8 = min(ballot.held_q8 + limit_q8, 9 * _VOTE_LIMIT_Q8)
    # Frames of one car share their faults, so their sum counts as its root. Else it would drown the formats.
    factor_q8 = 256 if readers.choice == SVM else min(256, 65536 // isqrt((ballot.held_q8 << 16) // _VOTE_LIMIT_Q8))
    temper(ballot.tally, factor_q8, readers.work.second_opinion)
    decode(readers.models.formats, readers.work.second_opinion, readers.work.decoder, ballot.text)
    _judge(ballot, readers)


@inline
def _supersede(ballot: Record, size_q8: int) -> None:
    """The nearer view shows all that the earlier ones did: they fade with the sixth power of the plate's growth."""
    if size_q8 > ballot.size_q8:
        ratio_q8 = 256 * wide(ballot.size_q8) // size_q8
        cube_q8 = ratio_q8 * ratio_q8 * ratio_q8 >> 16
        share_q8 = max(cube_q8 * cube_q8 >> 8, 96)
        temper(ballot.tally, share_q8, ballot.tally)
        ballot.held_q8, ballot.size_q8 = ballot.held_q8 * share_q8 >> 8, size_q8
        for i in range(_REMEMBERED):
            ballot.share_q8[i] = max(ballot.share_q8[i] * share_q8 >> 8, 1)


@inline
def _judge(ballot: Record, readers: Readers) -> None:
    text, cues, votes = ballot.text, ballot.cues, min(ballot.votes, _REMEMBERED)
    winner = text_signature(text, ballot.tally.count) if text.length else -1
    ballot.agreeing, total_q8, mean_q8, plate_q8 = _support(ballot, winner)
    rival_q8 = 0
    for i in range(votes):
        if ballot.signatures[i] != winner:
            rival_q8 = max(rival_q8, _support(ballot, ballot.signatures[i])[1])
    # No cue is a count of votes: only hard plates collect many, and one more that agrees must never count against it.
    cues[0] = 256
    cues[1] = min(text.margin_q8, 12 * 256)
    cues[2] = min(text.margin_q8, 5 * 256)
    cues[3] = mean_q8
    cues[4] = log_q8(256 + total_q8) - log_q8(256)
    cues[5] = log_q8(256 + rival_q8) - log_q8(256)
    cues[6] = max(text.prior_q8, -3 * 256)
    cues[7] = 256 * max(0, 7 - text.length)
    right_q8 = weigh_q8(readers.models.calibration.vote_q12[readers.choice], cues[:])
    ballot.logit_q8 = both_q8(plate_q8, right_q8)  # more frames of the same view do not make a plate any more whole
    lead = clamp(2 * ballot.agreeing - votes - 2, 0, _PATIENCE[readers.choice])
    first_q8, last_q8 = _SAFE_Q8[readers.choice], _SAFE_AT_LAST_Q8[readers.choice]
    needed_q8 = first_q8 - (first_q8 - last_q8) * lead // _PATIENCE[readers.choice]
    ballot.safe = ballot.agreeing >= 2 and ballot.logit_q8 >= needed_q8


@inline
def close(ballot: Record, reader: int) -> None:
    """No more votes will come."""
    ballot.safe = ballot.agreeing >= 2 and ballot.logit_q8 >= _SAFE_AT_LAST_Q8[reader]


@kernel
def _support(ballot: Record, signature: int) -> tuple[int, int, int, int]:
    """Of the recent readings with this text: their count, summed and mean weight, and mean logit of a plate."""
    count = shares_q8 = total_q16 = plate_q16 = 0
    for i in range(min(ballot.votes, _REMEMBERED)):
        if ballot.signatures[i] == signature:
            count, shares_q8 = count + 1, shares_q8 + ballot.share_q8[i]
            total_q16 += softplus_q8(ballot.right_q8[i]) * ballot.share_q8[i]
            plate_q16 += wide(ballot.plate_q8[i]) * ballot.share_q8[i]
    return count, total_q16 >> 8, total_q16 // max(shares_q8, 1), plate_q16 // max(shares_q8, 1)


@kernel
def is_another_plate(ballot: Record, finding: Record) -> bool:
    """Whether a confident reading differs from a safe vote in three places or more, from whichever end one counts."""
    if not ballot.safe or finding.logit_q8 < _CONFIDENT_Q8:
        return False
    a, b = text_signature(ballot.text, ballot.tally.count), text_signature(finding.text, finding.reading.count)
    longest = max(ballot.text.length, finding.text.length)
    from_left = a << 6 * (longest - ballot.text.length) ^ b << 6 * (longest - finding.text.length)
    return min(_characters(a ^ b), _characters(from_left)) >= 3


@inline
def _characters(signature: int) -> int:
    count = 0
    for i in range(10):
        count += signature >> 6 * i & 63 != 0
    return count
