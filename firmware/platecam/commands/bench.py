"""Time each stage of the engine on videos or pictures, or on a rendered gate clip."""

import argparse
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from platecam.commands._options import add_engine_options, engine_settings

if TYPE_CHECKING:
    from platecam.benchmark import Report
    from platecam.sources.frame import Frame

PICTURE_REPEATS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="a video or a picture (default: a rendered clip)")
    parser.add_argument("--json", action="store_true", help="print one JSON line for each file")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    from platecam.benchmark import measure
    from platecam.sources.clip import clip_frames
    from platecam.sources.still import SUFFIXES

    settings = engine_settings(args)
    for file in args.files or [None]:
        if file is None:
            report = measure(_rendered().copy, settings, stills=False, decoded=False)
        elif os.path.splitext(file)[1].lower() in SUFFIXES:
            report = measure(partial(_repeated, file), settings, stills=True, decoded=True)
        else:
            report = measure(partial(clip_frames, file), settings, stills=False, decoded=True)
        name = file or "rendered gate clip"
        print(
            json.dumps({"file": name, "reader": settings.reader, **asdict(report)})
            if args.json
            else _table(name, report)
        )
    return 0


def _rendered() -> "list[Frame]":
    from platecam.demo import ALLOWED, FPS, STRANGERS
    from platecam.sources.frame import Frame
    from platecam_train.synth.clip import gate_clip

    return [Frame(luma, n / FPS, n / FPS) for n, luma in enumerate(gate_clip([*ALLOWED, *STRANGERS], stop_frames=10))]


def _repeated(file: str) -> "Iterator[Frame]":
    from platecam.sources.frame import Frame
    from platecam.sources.still import load_luma

    return (Frame(load_luma(file), 0, 0) for _ in range(PICTURE_REPEATS))


def _table(name: str, report: "Report") -> str:
    total = sum(row.mean_ms for row in report.engine) or 1
    lines = [
        f"{name}: {report.size[0]}x{report.size[1]}, {report.frames} frames, {report.frames_with_plate} with a plate;"
        f" arena {report.arena_bytes >> 10} KiB, models {report.model_bytes >> 10} KiB",
        f"{'ms':<20}{'mean':>9}{'with plate':>12}{'99.9%':>9}{'share':>8}",
    ]
    for rows in (report.engine, report.whole):
        for row in rows:
            with_plate = "" if row.with_plate_ms is None else f"{row.with_plate_ms:.3f}"
            share = f"{row.mean_ms / total:.0%}" if rows is report.engine else ""
            lines.append(f"{row.stage:<20}{row.mean_ms:>9.3f}{with_plate:>12}{row.p999_ms:>9.3f}{share:>8}".rstrip())
        lines.append("")
    return "\n".join(lines)
