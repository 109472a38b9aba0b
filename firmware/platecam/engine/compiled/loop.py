"""The frame loop, and its short form for a still picture."""

import numpy as np

from platecam.engine.compiled.arena import Buffers
from platecam.engine.compiled.ballot import is_sure
from platecam.engine.compiled.findings import READER_PLATE
from platecam.engine.compiled.follow import close_leaving_votes, locate_track, read_track
from platecam.engine.compiled.recognise import Readers, check_ends, is_whole, recognise
from platecam.engine.compiled.records import (
    CHANGE,
    CUT,
    DYNAMIC,
    FUSED,
    KALMAN,
    MAX_CANDIDATES,
    MAX_PLATES,
    NET,
    NO_PLATE,
    NO_TEXT,
    STATIC,
    SVM,
    THUMBNAIL_OCTAVE,
)
from platecam.engine.compiled.report import write_plate, write_tracks
from platecam.engine.compiled.schedule import (
    TICK_MS,
    count_readers,
    is_due,
    is_due_for_locating,
    needs_search,
    next_to_read,
)
from platecam.engine.compiled.search import PROMISING_Q8, Region, confirm, search, take_changes
from platecam.engine.compiled.timing import Timer, lap
from platecam.engine.compiled.tracks import advance, assign, is_refused, miss, window
from platecam_kernels.fixed import wide
from platecam_kernels.image import Pyramid, octave_image
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.quads import Quad, centre, extent, is_small_print, load_quad, overlap, typical_row, whole_picture

_RESCAN_MS = 1000  # the whole zone is searched this often, changed or not
# With a plate in view, or nearly all of the zone changing, as in rain. Higher: less work, and a car is noticed later.
_BUSY_SCAN_MS = 160
# These bound the slowest frame: a second plate is read only if the first took fewer multiply-adds.
_READS_PER_FRAME, _SECOND_READ_MACS_PER_MS = 2, 300_000
_STILL_PLATE_Q8 = 400  # lower: fewer plates missed in a picture, more lettering taken for one
_SETTLED_Q8 = np.array([512, 1024, 1024])  # per reader: a plate in a picture is read again until it is this confident
MACS_PER_MS = 75_000  # the networks' allowance for each passing plate; a quiet lane saves up for the next car
_RECHECK_MACS_PER_MS = 25_000  # for each other plate
_SAVED_MACS = 4000 * MACS_PER_MS


@inline
def _zone(settings: Record) -> Region:
    return (
        wide(settings.zone[0]),
        wide(settings.zone[1]),
        wide(settings.zone[2]),
        wide(settings.zone[3]),
    )


@inline
def _area(region: Region) -> int:
    return (region[2] - region[0]) * (region[3] - region[1])


@inline
def _sizes_px(settings: Record) -> tuple[int, int]:
    """The window sizes that can frame the characters of the plates asked for."""
    return settings.min_plate_px * 11 // 16, max(settings.max_plate_px, settings.min_plate_px * 15 // 16)


@kernel
def step(
    state: Record, buffers: Buffers, readers: Readers, pyramid: Pyramid, elapsed_ms: int, output: Record, timer: Timer
) -> int:
    detector = readers.models.detector
    tracks, hits, zone = state.tracks, state.hits, _zone(state.settings)
    plates = advance(tracks, elapsed_ms, pyramid.frame.width, pyramid.frame.height)
    lap(timer, KALMAN)
    hits.count, region = 0, _region_to_search(state, buffers, pyramid, elapsed_ms, plates)
    lap(timer, CHANGE)
    search(detector.cascade, pyramid, region, _sizes_px(state.settings), buffers.tables, hits, timer, STATIC)
    _search_near_tracks(state, buffers, readers, pyramid, timer)
    confirm(detector.verifier, pyramid, hits, readers.work.orientations, timer)
    assign(tracks, hits, zone)
    lap(timer, KALMAN)
    _read_tracks(state, readers, pyramid, plates, timer)
    _locate_tracks(state, readers, pyramid, timer)
    close_leaving_votes(tracks, pyramid, readers.choice)
    return write_tracks(tracks, output)


@inline
def _region_to_search(state: Record, buffers: Buffers, pyramid: Pyramid, elapsed_ms: int, plates: int) -> Region:
    """For new plates: what has changed, and now and then the whole zone."""
    zone, region = _zone(state.settings), (0, 0, 0, 0)
    state.until_scan_ms, state.until_rescan_ms = state.until_scan_ms - elapsed_ms, state.until_rescan_ms - elapsed_ms
    if is_due(state.until_scan_ms, elapsed_ms):
        region = take_changes(octave_image(pyramid, THUMBNAIL_OCTAVE), buffers.reference, zone)
        state.until_scan_ms = _BUSY_SCAN_MS if plates or 4 * _area(region) > 3 * _area(zone) else 0
    nearly_all = 4 * _area(region) > 3 * _area(zone)
    if is_due(state.until_rescan_ms - nearly_all * _BUSY_SCAN_MS, elapsed_ms):  # early, if that adds little
        state.until_rescan_ms, region = _RESCAN_MS, zone
    return region


@inline
def _search_near_tracks(state: Record, buffers: Buffers, readers: Readers, pyramid: Pyramid, timer: Timer) -> None:
    cascade, elapsed_ms = readers.models.detector.cascade, state.tracks.elapsed_ms
    for i in range(MAX_PLATES):
        track = state.tracks.items[i]
        wanted = track.alive and needs_search(track, readers.choice, elapsed_ms)
        if wanted:
            near, sizes_px = window(track, elapsed_ms)
            search(cascade, pyramid, near, sizes_px, buffers.tables, state.hits, timer, DYNAMIC)
        if wanted or (track.alive and is_refused(track)):
            miss(track, elapsed_ms)


@inline
def _read_tracks(state: Record, readers: Readers, pyramid: Pyramid, plates: int, timer: Timer) -> None:
    """As many as the networks' allowance and the bound on one frame's work permit."""
    tracks, spent = state.tracks, state.finding.macs
    newcomers, others = count_readers(tracks)
    earned = max(MACS_PER_MS, MACS_PER_MS * newcomers + _RECHECK_MACS_PER_MS * others) * tracks.elapsed_ms
    state.allowed_macs = min(state.allowed_macs + earned, spent + _SAVED_MACS) if state.allowed_macs else _SAVED_MACS
    for _ in range(_READS_PER_FRAME):
        left = state.allowed_macs - state.finding.macs
        index = next_to_read(tracks, pyramid, plates, 256 * left // _SAVED_MACS)
        if index < 0 or state.finding.macs - spent > _bound_macs(tracks.elapsed_ms):
            break
        recheck = readers.choice == FUSED and is_sure(tracks.items[index].ballot)  # the tree has had its say
        chosen = Readers(NET if recheck else readers.choice, readers.models, readers.networks, readers.work)
        read_track(chosen, pyramid, tracks, index, state.finding, timer)


@inline
def _bound_macs(elapsed_ms: int) -> int:
    return _SECOND_READ_MACS_PER_MS * max(elapsed_ms, TICK_MS)


@inline
def _locate_tracks(state: Record, readers: Readers, pyramid: Pyramid, timer: Timer) -> None:
    """This takes the place of searching, so it does not draw on the allowance."""
    tracks, spent = state.tracks, state.finding.macs
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if readers.choice != SVM and track.alive and is_due_for_locating(track, tracks.elapsed_ms):
            locate_track(readers, pyramid, tracks, i, state.finding, timer)
    state.allowed_macs += state.finding.macs - spent


@kernel
def read_still(
    state: Record, buffers: Buffers, readers: Readers, pyramid: Pyramid, output: Record, timer: Timer
) -> int:
    detector = readers.models.detector
    hits, finding, count = state.hits, state.finding, 0
    hits.count = output.refused = 0
    search(
        detector.cascade, pyramid, _zone(state.settings), _sizes_px(state.settings), buffers.tables, hits, timer, STATIC
    )
    confirm(detector.verifier, pyramid, hits, readers.work.orientations, timer)
    for i in range(min(hits.count, MAX_CANDIDATES)):
        hit = hits.items[i]
        quad = typical_row(hit.x_q8, hit.y_q8, hit.size_q8)
        known = _plate_at(output, count, quad)
        if hit.score_q8 < PROMISING_Q8 and (count or i > 2):
            break
        if known == count or output.plates[known].logit_q8 < _SETTLED_Q8[readers.choice]:
            refused = output.refused
            count = _add_plate(readers, pyramid, quad, 1, finding, output, count, timer)
            if (
                refused == output.refused and finding.logit_q8 < _SETTLED_Q8[readers.choice]
            ):  # look again, from where the text was
                count = _add_plate(
                    readers, pyramid, load_quad(finding.quad), finding.rows, finding, output, count, timer
                )
    if count == 0 or (count == 1 and _fills(pyramid, load_quad(output.plates[0].corners_q8))):
        quad, rows = whole_picture(pyramid.frame.width, pyramid.frame.height)
        refused = output.refused
        count = _add_plate(readers, pyramid, quad, rows, finding, output, count, timer)
        output.refused = refused  # this was a guess, and no detection
    return count


@kernel
def _fills(pyramid: Pyramid, quad: Quad) -> bool:
    width, height = extent(quad)
    return 5 * width > 2 * pyramid.frame.width << 8 and 10 * height > 3 * pyramid.frame.height << 8


@inline
def _is_cropped(pyramid: Pyramid, finding: Record) -> bool:
    """Whether the picture shows little but this plate, so that its edges are no sign of anything cut off.

    A row far above or below the middle is one of two, and one far to a side runs out of the picture.
    """
    quad, width_q8, height_q8 = load_quad(finding.quad), pyramid.frame.width << 8, pyramid.frame.height << 8
    x, y = centre(quad)
    return _fills(pyramid, quad) and 3 * abs(2 * x - width_q8) < width_q8 and 3 * abs(2 * y - height_q8) < height_q8


@inline
def _is_fair(finding: Record) -> bool:
    """A crop lacks the surroundings that tell a plate, so the reader's own opinion may make up for low confidence."""
    return finding.logit_q8 + finding.cues[READER_PLATE] // 2 >= -128


@kernel
def _plate_at(output: Record, count: int, quad: Quad) -> int:
    for i in range(count):
        if overlap(load_quad(output.plates[i].corners_q8), quad):
            return i
    return count


@kernel
def _add_plate(
    readers: Readers, pyramid: Pyramid, quad: Quad, rows: int, finding: Record, output: Record, count: int, timer: Timer
) -> int:
    """Reads around `quad`. Of two readings in one place the more confident stays, but a part hardly beats the whole."""
    finding.followed = finding.inverted = 0
    found = recognise(readers, pyramid, quad, rows, finding, timer)
    cropped = found and _is_cropped(pyramid, finding)
    is_plate = _is_fair(finding) if cropped else finding.plate_q8 >= _STILL_PLATE_Q8
    in_view = found and (cropped or is_whole(pyramid, finding))
    if in_view and is_plate and not cropped:
        check_ends(readers, pyramid, finding, timer)
        is_plate = finding.plate_q8 >= _STILL_PLATE_Q8
    if not (in_view and is_plate):
        refusal, (x, y) = output.refusals[output.refused], centre(quad)
        refusal[0], refusal[1] = x >> 8, y >> 8
        refusal[2] = NO_TEXT if not found else CUT if is_plate else NO_PLATE
        output.refused += 1
        return count
    quad = load_quad(finding.quad)
    for i in range(count):
        if is_small_print(quad, load_quad(output.plates[i].corners_q8), output.plates[i].rows):
            return count
    index = _plate_at(output, count, quad)
    if index == MAX_PLATES:
        return count
    plate = output.plates[index]
    if index == count or finding.logit_q8 + 320 * finding.text.length > plate.logit_q8 + 320 * plate.length:
        write_plate(plate, quad, finding.rows, finding.reading, finding.text, finding.logit_q8)
    return max(count, index + 1)
