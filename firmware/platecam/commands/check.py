"""Try a site's source, lists, relay and links, and say what is wrong with the camera's aim."""

import argparse
import json
from dataclasses import asdict

from platecam.commands._site import add_site_options, site_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_site_options(parser)
    parser.add_argument("--seconds", type=float, default=6.0, help="how long to watch a live source (default: 6)")
    parser.add_argument("--pulse", action="store_true", help="open the gate once, to test the wiring")


def main(args: argparse.Namespace) -> int:
    from platecam.camera.check import check_site

    failed = False
    for finding in check_site(site_config(args), args.seconds, args.pulse):
        failed |= finding.level == "failed"
        print(
            json.dumps(asdict(finding)) if args.json else f"{finding.level:8}{finding.part:10} {finding.detail}",
            flush=True,
        )
    return int(failed)
