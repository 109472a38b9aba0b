"""Watch an allowed car open a simulated gate, and a stranger be refused, on a rendered clip."""

import argparse
import json
import sys
from contextlib import ExitStack
from pathlib import Path

from platecam.commands._options import add_engine_options
from platecam.core.events import Event, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the events as JSON lines")
    parser.add_argument("--annotate", metavar="OUT.mp4", help="write the clip with the zone, tracks and votes drawn in")
    parser.add_argument("--web", action="store_true", help="keep cars coming, and show them on the central node's page")
    parser.add_argument("--port", type=int, default=8080, help="with --web: the page's port (default: 8080)")
    parser.add_argument("--state", type=Path, metavar="DIR", help="with --web: keep the data here")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    if args.web:
        return _web(args)
    from platecam.camera import demo
    from platecam.camera.annotate import Annotator
    from platecam.commands._site import with_engine_options
    from platecam.core.config import Config

    plates = with_engine_options(Config(), args).plates
    actions = []

    def say(line: str) -> None:
        (sys.stderr if args.json else sys.stdout).write(f">>> {line}\n")

    with ExitStack() as stack:
        annotator = Annotator(args.annotate) if args.annotate else None
        if annotator:
            stack.callback(annotator.close)

        def show(event: Event) -> None:
            actions.append(event.get("action"))
            if annotator:
                annotator.note(event)
            sys.stdout.write((json.dumps if args.json else describe)(event) + "\n")
            sys.stdout.flush()

        say(f"two cars drive up; on the allow list are {', '.join(demo.ALLOWED)}")
        demo.run_once(plates, show, say, annotator.watch if annotator else None)
    opened, refused = actions.count("open"), actions.count("refuse")
    say(f"{opened} let in, {refused} refused")
    return 0 if (opened, refused) == (1, 1) else 1


def _web(args: argparse.Namespace) -> int:
    from platecam.commands.central import central_extra

    with central_extra():
        from platecam_central.demo import main as web_demo
    return int(web_demo(args))
