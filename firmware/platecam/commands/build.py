"""Compile the engine ahead of time, for this machine or a board."""

import argparse
from pathlib import Path

from platecam.commands._options import add_engine_options, engine_settings
from platecam.core.errors import PlatecamError
from platecam.engine.build.targets import TARGETS, host_targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=TARGETS, metavar="T", help=f"{', '.join(TARGETS)} (default: this machine)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the object, library, models and C header here")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    from platecam.engine.build import cache

    own = host_targets()
    target = TARGETS[args.target] if args.target else next(iter(own), None)
    if not target:
        raise PlatecamError("no target fits this machine, which will use Numba's JIT; name a --target")
    if not args.out and (target not in own or args.models or args.country or args.reader):
        raise PlatecamError("name a folder with --out: this build is not one for the firmware on this machine")
    try:
        from platecam.engine.build.kit import shared_library, write_kit
    except ModuleNotFoundError as error:
        raise PlatecamError(f"building needs {error.name}, which is not installed here") from None
    if args.out:
        write_kit(target, engine_settings(args), args.out)
    else:
        shared_library(target)
    print(f"built the engine for {target.name} in {args.out or cache.folder()}")
    return 0
