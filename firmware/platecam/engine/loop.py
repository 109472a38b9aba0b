"""The frame loop, and its short form for a still picture."""

import numpy as np

from platecam.engine.arena import Buffers
from platecam.engine.attention import last_call, most_worthy, newcomers, read_track
from platecam.engine.findings import READER_PLATE
from platecam.engine.recognise import Readers, check_ends, is_whole, recognise
from platecam.engine.records import (
    CHANGE,
    CUT,
    DYNAMIC,
    KALMAN,
    MAX_CANDIDATES,
    MAX_PLATES,
    NO_PLATE,
    NO_TEXT,
    STATIC,
    THUMBNAIL_OCTAVE,
)
from platecam.engine.report import write_plate, write_tracks
from platecam.engine.search import PROMISING_Q8, Region, confirm, search, take_changes
from platecam.engine.timing import Timer, lap
from platecam.engine.tracks import advance, assign, is_refused, window
from platecam_kernels.fixed import wide
from platecam_kernels.image import Pyramid, octave_image
from platecam_kernels.jit import Record, inline, kernel
from platecam_kernels.quads import Quad, centre, extent, is_small_print, load_quad, overlap, typical_row, whole_picture

_RESCAN_FRAMES = 25  # the whole zone is searched this often, changed or not
# With a plate in view, or nearly all of the zone changing, as in rain. Higher: less work, and a car is noticed later.
_SCAN_FRAMES_WHEN_BUSY = 3
_READS_PER_FRAME, _MACS_BEFORE_SECOND_READ = 2, 12_000_000  # these bound the slowest frame
_STILL_PLATE_Q8 = 400  # lower: fewer plates missed in a picture, more lettering taken for one
_SETTLED_Q8 = np.array([512, 1024, 1024])  # per reader: a plate in a picture is read again until it is this confident
MACS_PER_FRAME = 3_000_000  # the networks' allowance for each passing plate; a quiet lane saves up for the next car
_SAVED_MACS = 100 * MACS_PER_FRAME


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
def step(state: Record, buffers: Buffers, readers: Readers, pyramid: Pyramid, output: Record, timer: Timer) -> int:
    detector = readers.models.detector
    tracks, hits, zone = state.tracks, state.hits, _zone(state.settings)
    plates = advance(tracks, pyramid.frame.width, pyramid.frame.height)
    lap(timer, KALMAN)

    hits.count, region = 0, (0, 0, 0, 0)
    state.until_scan, state.until_rescan = state.until_scan - 1, state.until_rescan - 1
    if state.until_scan <= 0:
        region = take_changes(octave_image(pyramid, THUMBNAIL_OCTAVE), buffers.reference, zone)
        state.until_scan = _SCAN_FRAMES_WHEN_BUSY if plates or 4 * _area(region) > 3 * _area(zone) else 1
    if state.until_rescan <= 0:
        state.until_rescan, region = _RESCAN_FRAMES, zone
    lap(timer, CHANGE)
    search(detector.cascade, pyramid, region, _sizes_px(state.settings), buffers.tables, hits, timer, STATIC)
    for i in range(MAX_PLATES):
        if tracks.items[i].alive and not is_refused(tracks.items[i]):
            near, sizes_px = window(tracks.items[i])
            search(detector.cascade, pyramid, near, sizes_px, buffers.tables, hits, timer, DYNAMIC)
    confirm(detector.verifier, pyramid, hits, readers.work.orientations, timer)
    assign(tracks, hits, zone)
    lap(timer, KALMAN)

    spent, earned = state.finding.macs, MACS_PER_FRAME * max(1, newcomers(tracks))
    state.allowed_macs = min(state.allowed_macs + earned, spent + _SAVED_MACS) if state.allowed_macs else _SAVED_MACS
    for _ in range(_READS_PER_FRAME):
        left = state.allowed_macs - state.finding.macs
        index = most_worthy(tracks, pyramid, plates, 256 * left // _SAVED_MACS)
        if index < 0 or left <= 0 or state.finding.macs - spent > _MACS_BEFORE_SECOND_READ:
            break
        read_track(readers, pyramid, tracks, index, state.finding, timer)
    last_call(tracks, pyramid, readers.choice)
    return write_tracks(tracks, output)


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
