"""Measure the gate camera under faults. Everything runs on loopback. The exit status is 1 if a target is missed."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from platecam_bench.soak import endurance, faults, footprint, latency, openings, sources

SCENARIOS = {
    "latency": latency.run,
    "faults": faults.run,
    "endurance": endurance.run,
    "sources": sources.run,
    "footprint": footprint.run,
    "openings": openings.run,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m soak", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"default: all of {', '.join(SCENARIOS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full counts, for a quick run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--passes", type=Path, metavar="DIR", help="for openings: a clip of passing cars and labels.csv"
    )
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is called {unknown.pop()}")
    missed = False
    for name in args.scenarios or SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            for row in SCENARIOS[name](Path(folder), args):
                missed |= row.get("met") is False
                print(json.dumps({"scenario": name, **row}), flush=True)
    return int(missed)


sys.exit(main())
