"""Printing a camera's events, and drawing them into a video."""

import argparse
import json
import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from platecam.core.events import Event, Show, describe

if TYPE_CHECKING:
    from platecam.camera.site import Watcher


def event_output(stack: ExitStack, args: argparse.Namespace, quiet: bool = False) -> tuple[Show, "Watcher | None"]:
    """As `--json` and `--annotate` ask. `quiet` prints only health events."""
    style, annotator = json.dumps if args.json else describe, None
    if args.annotate:
        from platecam.camera.annotate import Annotator

        annotator = stack.enter_context(closing(Annotator(args.annotate)))

    def show(event: Event) -> None:
        if annotator:
            annotator.note(event)
        if event["event"] == "health" or not quiet:
            sys.stdout.write(style(event) + "\n")
            sys.stdout.flush()

    return show, annotator.watch if annotator else None
