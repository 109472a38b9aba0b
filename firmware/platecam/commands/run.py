"""Follow vehicles in a video file or from a live camera, and work the gate."""

import argparse
import json

from platecam.commands._options import add_engine_options, engine_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a video file")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    from platecam.camera import Camera
    from platecam.events import describe
    from platecam.sources.clip import clip_frames
    from platecam.zone import Zone

    show = json.dumps if args.json else describe
    camera = Camera("camera", engine_settings(args), Zone(), lambda event, _: print(show(event), flush=True))
    for frame in clip_frames(args.source):
        camera.step(frame)
    return 0
