"""Time the engine, the commands and other plate readers, on rendered input or on your own."""

import argparse
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from platecam.commands._options import add_engine_options, engine_settings
from platecam.core.errors import PlatecamError

# Each suite's module and function. They are imported when they run, so that `platecam --help` stays quick.
SUITES = {
    "stages": "frames.stages",
    "scenes": "frames.scenery",
    "sizes": "frames.sizes",
    "start": "interfaces.start",
    "read": "interfaces.read",
    "run": "interfaces.run",
    "api": "interfaces.api",
    "eval": "interfaces.evaluation",
    "events": "events.events",
    "train": "training.training",
    "peers": "peers.readers",
    "svm": "classifier.classifiers",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from platecam_bench.environments import INSTALLS

    parser.add_argument(
        "what",
        nargs="*",
        metavar="SUITE|FILE",
        help=f"{', '.join(SUITES)} or all (default: stages); and videos, pictures or folders in place of rendered ones",
    )
    parser.add_argument("--effort", type=float, default=1.0, help="scales the frames and pictures, from 0.001 to 10")
    parser.add_argument(
        "--install", action="append", default=[], choices=[*INSTALLS, "all"], help="fetch this peer if it is missing"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON line for each row")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    from platecam.engine.wrapper import Engine
    from platecam_bench.inputs import Inputs, own_source
    from platecam_bench.table import rounded, table

    if not 0.001 <= args.effort <= 10:
        raise PlatecamError("--effort must be between 0.001 and 10")
    names = [name for name in SUITES if name in args.what or "all" in args.what] or ["stages"]
    own = [own_source(word) for word in args.what if word not in (*SUITES, "all")]
    settings, status = engine_settings(args), 0
    Engine(352, 288, settings)  # compiled and loaded before any clock runs
    with tempfile.TemporaryDirectory(prefix="platecam-bench-") as folder:
        inputs = Inputs(Path(folder), settings, args.effort, own, args.install)
        for name in names:
            module, function = SUITES[name].split(".")
            suite, rows = getattr(import_module(f"platecam_bench.{module}"), function), []
            if not args.json:
                print(f"{name}: {suite.__doc__}\n", flush=True)
            for row in suite(inputs):
                rows.append(row)
                if args.json:
                    print(json.dumps({"suite": name, "reader": settings.reader} | rounded(row)), flush=True)
            if not rows:
                print(f"platecam: none of the files is of a kind that `{name}` takes", file=sys.stderr)
                status = int("all" not in args.what)
            elif not args.json:
                print(table(rows), end="\n\n", flush=True)
    return status
