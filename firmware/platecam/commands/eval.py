"""Score the engine on a folder of labelled pictures or clips."""

import argparse
import json
from pathlib import Path

from platecam.commands._options import add_engine_options, engine_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="pictures or clips, and their labels.csv")
    parser.add_argument(
        "--page", type=Path, default=Path("platecam-eval.html"), help="the page of failures (%(default)s)"
    )
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    from platecam_train.evaluation.cases import judge_folder
    from platecam_train.evaluation.summary import as_page, as_text, summarise

    settings = engine_settings(args)
    cases = judge_folder(args.folder, settings)
    summary = summarise(cases)
    args.page.write_text(as_page(f"{args.folder} ({settings.reader})", summary, cases), encoding="utf-8")
    print(json.dumps(summary) if args.json else f"{as_text(summary)}\nThe failures are shown in {args.page}")
    return 0
