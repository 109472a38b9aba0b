"""Fills the caller's plate records."""

from platecam.engine.records import MAX_PLATES
from platecam.engine.tracks import outline
from platecam_kernels.jit import Record, kernel
from platecam_kernels.quads import Quad, bounds, padded, store_quad
from platecam_kernels.readings import ABSENT


@kernel
def write_plate(plate: Record, quad: Quad, rows: int, reading: Record, text: Record, logit_q8: int) -> None:
    rim = padded(quad, rows, 8, 4)
    store_quad(plate.corners_q8, rim)
    plate.box_q8[0], plate.box_q8[1], plate.box_q8[2], plate.box_q8[3] = bounds(rim)
    plate.rows, plate.logit_q8, plate.pattern, plate.length = rows, logit_q8, text.pattern, 0
    for i in range(reading.count if text.length else 0):
        if text.labels[i] != ABSENT:
            n, slot = plate.length, reading.slots[i]
            plate.labels[n], plate.margins_q8[n] = text.labels[i], text.margins_q8[i]
            plate.gaps_q8[n], plate.marks_q8[n] = slot.gap_q8, slot.mark_q8
            plate.length += 1


@kernel
def write_tracks(tracks: Record, output: Record) -> int:
    count = 0
    for i in range(MAX_PLATES):
        track = tracks.items[i]
        if track.alive and track.id:
            plate, ballot = output.plates[count], track.ballot
            write_plate(plate, outline(track), track.rows, ballot.tally, ballot.text, ballot.logit_q8)
            plate.id, plate.age, plate.unseen, plate.votes, plate.safe = (
                track.id,
                track.age,
                track.unseen,
                ballot.votes,
                ballot.safe,
            )
            for axis in range(3):
                plate.velocity_q8[axis] = track.filter.velocity_q8[axis]
            count += 1
    return count
