"""Following plates from frame to frame: which detection belongs to which track, and when a track ends."""

import numpy as np

from platecam.engine.ballot import BALLOT, clear
from platecam.engine.records import MAX_PLATES
from platecam.engine.search import Region
from platecam_kernels.fixed import wide
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.kalman import KALMAN, predict, start, update
from platecam_kernels.quads import Quad, is_small_print, load_quad, overlap, padded, typical_row

# The filter follows the detector's window. `quad` is the plate as last read, when the filter stood at `anchor_q8`.
# A track gets its id once a plate was read on it; until then it may be a grille, and is kept so as not to reread that.
TRACK = np.dtype(
    [("filter", KALMAN), ("ballot", BALLOT), ("quad", "i4", (8,)), ("anchor_q8", "i4", (3,))]
    + [
        (name, "i4")
        for name in ("alive", "id", "age", "unseen", "score_q8", "plate_q8", "wait", "failures", "rows", "inverted")
    ],
    align=True,
)
TRACKS = np.dtype([("items", TRACK, (MAX_PLATES,)), ("last_id", "i4"), ("dropped", "i4")], align=True)
_BRIDGED_FRAMES, _BRIDGED_UNREAD_FRAMES = 25, 3
LONG_OVERDUE = -75  # the least `wait`
_REFUSALS = 3  # after so many, a track is no longer searched for, only remembered


@kernel
def place(track: Record) -> tuple[int, int, int]:
    value_q8 = track.filter.value_q8
    return wide(value_q8[0]), wide(value_q8[1]), max(value_q8[2], 32 << 8)


@inline
def is_refused(track: Record) -> bool:
    return track.id == 0 and track.failures >= _REFUSALS


@inline
def _carried(track: Record, x: int, y: int) -> tuple[int, int]:
    (now_x, now_y, size), anchor = place(track), track.anchor_q8
    return now_x + (x - anchor[0]) * size // anchor[2], now_y + (y - anchor[1]) * size // anchor[2]


@kernel
def outline(track: Record) -> Quad:
    """Where the plate's characters are now."""
    if track.id == 0:
        return typical_row(*place(track))
    q = load_quad(track.quad)
    return (
        _carried(track, q[0], q[1])
        + _carried(track, q[2], q[3])
        + _carried(track, q[4], q[5])
        + _carried(track, q[6], q[7])
    )


@inline
def _reach_q8(track: Record) -> tuple[int, int]:
    """How far from its prediction a track is looked for: further while its speed is unknown or it is lost."""
    size, doubt = place(track)[2], 3 if track.age < 3 else min(track.unseen, 1 if is_refused(track) else 5)
    return size * (4 + doubt) >> 4, size * (2 + doubt) >> 4


@kernel
def window(track: Record) -> tuple[Region, tuple[int, int]]:
    """The region and the sizes in which to search."""
    (x, y, size), (dx, dy) = place(track), _reach_q8(track)
    return (x - dx >> 8, y - dy >> 8, (x + dx >> 8) + 1, (y + dy >> 8) + 1), (size * 3 >> 10, max(size * 11 >> 11, 52))


@kernel
def advance(tracks: Record, width: int, height: int) -> int:
    """Moves every track on by a frame, ends those that are lost or have left, and counts those with a plate."""
    plates = 0
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if track.alive:
            predict(track.filter)
            track.age, track.unseen, track.wait = (
                min(track.age + 1, 1 << 30),
                track.unseen + 1,
                max(track.wait - 1, LONG_OVERDUE),
            )
            x, y, size = place(track)
            inside = -size // 4 < x < (width << 8) + size // 4 and -size // 8 < y < (height << 8) + size // 8
            lost = track.unseen > (_BRIDGED_FRAMES if track.id or is_refused(track) else _BRIDGED_UNREAD_FRAMES)
            track.alive = inside and size < width << 9 and not lost
            plates += track.alive and track.id != 0
    return plates


@kernel
def assign(tracks: Record, hits: Record, zone: Region) -> None:
    """Most confident first, each hit updates the nearest track in reach, or starts one if it lies in the zone."""
    for index in range(hits.count):
        hit = hits.items[index]
        measured = wide(hit.x_q8), wide(hit.y_q8), wide(hit.size_q8)
        nearest, least, taken = -1, 1 << 60, False
        for i in range(MAX_PLATES):
            track = tracks.items[i]
            if not track.alive:
                continue
            (x, y, size), (reach_x, reach_y) = place(track), _reach_q8(track)
            dx, dy = abs(hit.x_q8 - x), abs(hit.y_q8 - y)
            if track.unseen and dx <= reach_x * 3 // 2 and dy <= reach_y * 3 // 2 and size < 2 * hit.size_q8 < 4 * size:
                if dx + 2 * dy < least:
                    nearest, least = i, dx + 2 * dy
            elif track.id and not track.unseen:
                taken |= overlap(padded(outline(track), track.rows, 4, 2), typical_row(*measured))
                taken |= is_small_print(typical_row(*measured), outline(track), track.rows)
        if nearest >= 0:
            track = tracks.items[nearest]
            update(track.filter, measured)
            # Read it soon if it may be another car by now, or looks far better than when it was refused.
            if track.unseen > 3 if track.id else hit.score_q8 > track.score_q8 + 256:
                track.wait, track.failures = LONG_OVERDUE if track.id else 0, min(track.failures, 1)
            track.unseen, track.score_q8 = 0, hit.score_q8 if track.id else max(track.score_q8, hit.score_q8)
        elif not taken and zone[0] <= hit.x_q8 >> 8 < zone[2] and zone[1] <= hit.y_q8 >> 8 < zone[3]:
            _begin(tracks, measured, hit.score_q8)


@kernel
def _begin(tracks: Record, measured: tuple[int, int, int], score_q8: int) -> None:
    """Takes a free place, or that of the least promising track on which no plate was read."""
    slot, least_q8 = -1, score_q8
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        promise_q8 = track.score_q8 - 256 * track.failures if track.alive else -(1 << 30)
        if promise_q8 < least_q8 and not (track.alive and track.id):
            slot, least_q8 = i, promise_q8
    if slot < 0:
        tracks.dropped += 1
        return
    track = tracks.items[slot]
    start(track.filter, measured)
    clear(track.ballot)
    track.alive, track.rows, track.score_q8, track.plate_q8 = 1, 1, score_q8, 2 * 256
    track.id = track.age = track.unseen = track.wait = track.failures = track.inverted = 0
