"""Rows without a header: a plate, then perhaps a name."""

import re
from collections.abc import Iterable
from datetime import date

from platecam.access.listfile.header import Layout
from platecam.access.listfile.plates import SHORT_PLATE_CHARS, looks_like_plate, same_layout
from platecam.access.listfile.sheets import Row
from platecam.access.listfile.table import MAX_COLUMNS, Table
from platecam.core.entries import Kind

_AXIS_DATE = re.compile(r"(0[1-9]|1[0-2])-([0-3]\d)-(20\d\d)")
_LETTER_AND_DIGIT = re.compile(r"(?=\D*\d)[\W\d]*[^\W\d]")
_NO_HEADER = "the list has several columns but none is titled `plate`; add a header row, or map the column"


def headerless_table(rows: Iterable[Row], kind: Kind, layout: Layout) -> tuple[Table, bool]:
    """The table for these rows, and whether they are Axis's: plate, month-day-year and description.

    A date that is still to come could be an end, and then the rows are not taken for Axis's.
    """
    width, dates, today = 1, set(), f"{date.today():%Y%m%d}"
    for _, row in rows:
        if len(row) > 1 and not row[0].startswith("#"):
            width = max(width, len(row))
            if row[1]:
                match = _AXIS_DATE.fullmatch(row[1])
                dates.add(bool(match and len(row) == 3 and match.expand(r"\3\1\2") <= today))
    titles = [""] * min(width, MAX_COLUMNS)
    if width == 3 and False not in dates:
        return Table(titles, kind, layout, ["plate", "ignore", "name"]), bool(dates) and "2" not in layout.columns
    return Table(titles, kind, layout, ["plate", "name"]), False


def gather_plates(row: list[str]) -> bool:
    """Moves any further plates of a row into its first cell. Raises ValueError if that is not clearly the plate."""
    if not _LETTER_AND_DIGIT.match(row[0]):
        raise ValueError(_NO_HEADER)
    first = row[0]
    for place, cell in enumerate(row[1:], 1):
        if cell.isupper() != first.isupper() or not looks_like_plate(cell, SHORT_PLATE_CHARS):
            break
        if not same_layout(first, cell):
            raise ValueError(f"{cell!r} could be a second plate or a name; add a header row")
        row[0], row[place] = f"{row[0]}, {cell}", ""
    return row[0] != first
