"""Follow vehicles in a video file or from a live camera, and work the gate."""

import argparse
import os
import sys
import threading
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import numpy  # noqa: F401  # before msgspec, after which it takes some 5 ms longer to load
from msgspec.structs import replace

from platecam.commands._events import event_output
from platecam.commands._site import add_site_options, site_config
from platecam.core.config import Config
from platecam.core.errors import PlatecamError
from platecam.core.events import Event, Show
from platecam.core.urls import is_live

if TYPE_CHECKING:
    from platecam.camera.site import Watcher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_site_options(parser)
    parser.add_argument(
        "--quiet", action="store_true", help="print only health events, so that no plate ends up in a log"
    )
    parser.add_argument("--annotate", metavar="OUT.mp4", help="write a video with the zone, tracks and votes drawn in")


def main(args: argparse.Namespace) -> int:
    config = site_config(args)
    if args.quiet:
        config = replace(config, access=replace(config.access, quiet=True))
    with suppress(OSError):
        if args.annotate and os.path.samefile(args.annotate, config.source.url):
            raise PlatecamError(f"{args.annotate}: --annotate would overwrite the source")
    with ExitStack() as stack:
        show, watcher = event_output(stack, args, args.quiet)
        if is_live(config.source.url):
            return _live(config, show, watcher, keep_state=args.config is not None)
        return _file(config, show, watcher)


def _file(config: Config, show: Show, watcher: "Watcher | None") -> int:
    from platecam.camera.replay import replay
    from platecam.sources.clip import clip_frames

    source = config.source
    undelivered = replay(config, clip_frames(source.url, source.deinterlace, source.rotate), show, watcher)
    if undelivered and not config.state:
        raise PlatecamError(f"{undelivered} events could not be delivered; with --state they would be kept")
    if undelivered:
        print(f"platecam: {undelivered} events are not delivered yet, and wait in {config.state}", file=sys.stderr)
    return 0


def _live(config: Config, show: Show, watcher: "Watcher | None", keep_state: bool) -> int:
    import signal

    from platecam.camera.service import serve
    from platecam.runtime.state import default_state

    if keep_state and not config.state:
        config = replace(config, state=default_state(config.id))
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())

    def show_if_possible(event: Event) -> None:
        try:
            show(event)
        except BrokenPipeError:  # the reader of the pipe has gone, which ends any command
            raise
        except OSError:  # but a log on a full disk must not stop the gate
            pass

    serve(config, show_if_possible, stop, watcher)
    return 0
