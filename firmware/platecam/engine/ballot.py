"""The vote over a track's readings, and when it is safe to report."""

import numpy as np

from platecam.engine.recognise import Readers
from platecam.engine.records import SVM
from platecam_kernels.fixed import clamp, log_q8, softplus_q8
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.readings import READING
from platecam_kernels.syntax import TEXT, decode, text_signature
from platecam_kernels.voting import harden, merge

_REMEMBERED = 16
BALLOT = np.dtype(
    [("signatures", "i8", (_REMEMBERED,)), ("logits_q8", "i4", (_REMEMBERED,))]
    + [(name, "i4") for name in ("votes", "agreeing", "logit_q8", "held_q8", "safe")]
    + [("tally", READING), ("text", TEXT)],
    align=True,
)
_PLAIN_VOTE_Q8 = 6 * 256  # more than any format's worth, so that formats only break ties
_VOTE_LIMIT_Q8 = 8 * 256  # no single frame can outweigh this
SURE_Q8 = 7 * 256  # no more frames are read at this confidence
_SAFE_Q8, _SAFE_AT_LAST_Q8 = 1000, 560  # higher: fewer wrong plates, more missed and later ones
_PATIENCE = 8  # votes over which the first falls to the second


@kernel
def clear(ballot: Record) -> None:
    ballot.votes = ballot.agreeing = ballot.held_q8 = ballot.safe = ballot.tally.count = ballot.text.length = 0
    ballot.logit_q8 = -16 * 256


@kernel
def cast_vote(ballot: Record, finding: Record, readers: Readers) -> None:
    """The SVM reader's vote is one plain vote per position. The others add their costs, less so when in doubt."""
    ballot.signatures[ballot.votes % _REMEMBERED] = text_signature(finding.text, finding.reading.count)
    ballot.logits_q8[ballot.votes % _REMEMBERED] = finding.logit_q8
    ballot.votes += 1
    weight_q8, limit_q8 = 256, _PLAIN_VOTE_Q8
    if readers.choice == SVM:
        harden(finding.reading, finding.text, _PLAIN_VOTE_Q8)
    else:
        weight_q8 = clamp(160 + finding.logit_q8 // 8, 64, 256)
        limit_q8 = _VOTE_LIMIT_Q8 * weight_q8 >> 8
    merge(ballot.tally, ballot.held_q8, finding.reading, weight_q8, limit_q8, readers.work.aligner)
    ballot.held_q8 = min(ballot.held_q8 + limit_q8, 1 << 20)
    decode(readers.models.formats, ballot.tally, readers.work.decoder, ballot.text)
    _judge(ballot)


@inline
def _judge(ballot: Record) -> None:
    """Frames of one car share their faults, so agreement adds only the logarithm of its count to the best frame."""
    winner = text_signature(ballot.text, ballot.tally.count) if ballot.text.length else -1
    for_q8, ballot.agreeing = _support(ballot, winner)
    against_q8 = -16 * 256
    for i in range(min(ballot.votes, _REMEMBERED)):
        if ballot.signatures[i] != winner:
            against_q8 = max(against_q8, _support(ballot, ballot.signatures[i])[0])
    ballot.logit_q8 = max(-16 * 256, min(for_q8 - softplus_q8(against_q8), ballot.text.margin_q8))
    needed_q8 = _SAFE_Q8 - (_SAFE_Q8 - _SAFE_AT_LAST_Q8) * min(ballot.votes - 2, _PATIENCE) // _PATIENCE
    ballot.safe = ballot.agreeing >= 2 and ballot.logit_q8 >= needed_q8


@kernel
def _support(ballot: Record, signature: int) -> tuple[int, int]:
    best_q8, count = -16 * 256, 0
    for i in range(min(ballot.votes, _REMEMBERED)):
        if ballot.signatures[i] == signature:
            best_q8, count = max(best_q8, ballot.logits_q8[i]), count + 1
    return best_q8 + log_q8(max(1, count)), count


@kernel
def is_another_plate(ballot: Record, finding: Record) -> bool:
    """Whether a confident reading differs from a safe vote in three places or more, from whichever end one counts."""
    if not ballot.safe or finding.logit_q8 < _SAFE_AT_LAST_Q8:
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
