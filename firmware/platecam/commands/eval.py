"""Score the engine on a folder of labelled pictures or clips."""

import argparse
import json
from pathlib import Path

from platecam.commands._options import add_engine_options, engine_settings
from platecam.errors import PlatecamError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="pictures or clips, and their labels.csv")
    parser.add_argument(
        "--page", type=Path, default=Path("platecam-eval.html"), help="the page of failures (%(default)s)"
    )
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from platecam_train.evaluation.cases import judge_file
    from platecam_train.evaluation.summary import as_page, as_text, summarise
    from platecam_train.labels import Row, read_labels

    settings = engine_settings(args)
    by_file: dict[str, list[Row]] = {}
    for row in read_labels(args.folder):
        by_file.setdefault(row.file, []).append(row)
    if not by_file:
        raise PlatecamError(f"{args.folder / 'labels.csv'}: no labels")
    files = tqdm(by_file.values(), unit=" files", disable=None, leave=False)
    cases = [case for rows in files for case in judge_file(args.folder, rows, settings)]
    summary = summarise(cases)
    args.page.write_text(as_page(f"{args.folder} ({settings.reader})", summary, cases), encoding="utf-8")
    print(json.dumps(summary) if args.json else f"{as_text(summary)}\nThe failures are shown in {args.page}")
    return 0
