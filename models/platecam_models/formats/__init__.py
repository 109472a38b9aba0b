"""Plate syntax, one TOML file per country in this folder (docs/architecture.md has the file format)."""

import itertools
import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FORMAT_VERSION = 1
ALPHABET = "0123456789ABCDEFGHIJKLMNPQRSTUVWXYZ"  # O is read as 0; the format tells them apart
SEPARATORS = " -*"  # gap, dash, emblem


@dataclass(frozen=True, slots=True)
class Pattern:
    """One layout of fixed length."""

    country: str
    allowed: tuple[str, ...]  # per position, the characters that may stand there
    separators: tuple[str, ...]  # per position, what comes before it, or ""
    share: float  # of the country's plates


@dataclass(frozen=True, slots=True)
class Country:
    patterns: tuple[Pattern, ...]
    marked_districts: tuple[str, ...]  # district codes that carry an umlaut or caron


def fold(text: str) -> str:
    """`text` in the readers' alphabet: no case, separators or diacritics, and O as 0."""
    return re.sub("[^A-Z0-9]", "", unicodedata.normalize("NFKD", text).upper()).replace("O", "0")


@cache
def countries() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in Path(__file__).parent.glob("*.toml")))


@cache
def country(code: str) -> Country:
    table = tomllib.loads((Path(__file__).parent / f"{code}.toml").read_text(encoding="utf-8"))
    if table["format_version"] != FORMAT_VERSION:
        raise ValueError(f"{code}.toml has format version {table['format_version']}, not {FORMAT_VERSION}")
    classes = {"9": "0123456789", **table["classes"]}
    total = sum(table["patterns"].values())
    patterns = []
    for text, weight in table["patterns"].items():
        layouts = [layout for layout in _expand(text) if len(layout) <= table.get("max_length", len(layout))]
        districts = table["districts"] if text.startswith("@") else {"": 1}
        for layout, (district, count) in itertools.product(layouts, districts.items()):
            lead = (district[0], district[1:]) if district else ()
            allowed = (*lead, *(classes[name] for _, name in layout))
            separators = ("",) * len(lead) + tuple(separator for separator, _ in layout)
            share = weight / total / len(layouts) * count / sum(districts.values())
            patterns.append(Pattern(code, allowed, separators, share))
    return Country(tuple(patterns), tuple(table.get("marked_districts", ())))


def _expand(text: str) -> list[list[tuple[str, str]]]:
    """Every fixed-length layout of a pattern such as "L{1,3} 99", as (separator, class name) pairs."""
    choices = []
    for separator, name, least, most in re.findall(rf"([{re.escape(SEPARATORS)}]?)(\w)(?:\{{(\d),(\d)\}})?", text):
        counts = range(int(least or 1), int(most or 1) + 1)
        choices.append([[(separator if i == 0 else "", name) for i in range(count)] for count in counts])
    return [list(itertools.chain(*parts)) for parts in itertools.product(*choices)]
