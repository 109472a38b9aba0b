"""Options shared by every command that runs the engine."""

import argparse
from dataclasses import replace
from pathlib import Path

from platecam.core.results import READERS, Settings


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reader", choices=READERS, help=f"default: {Settings().reader}")
    parser.add_argument("--country", action="append", metavar="CODES", help="formats to favour, for example AT,DE")
    parser.add_argument("--models", type=Path, metavar="DIR", help="a folder written by `platecam train`")


def engine_settings(args: argparse.Namespace, base: Settings | None = None) -> Settings:
    """`base`, or the defaults, with the options that were given on top."""
    base = base or Settings()
    countries = tuple(code for codes in args.country or () for code in codes.upper().replace(",", " ").split())
    return replace(
        base,
        reader=args.reader or base.reader,
        countries=countries or base.countries,
        models=args.models or base.models,
    )
