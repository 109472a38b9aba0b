"""Finds a sheet's separator and its first header."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from platecam.access.listfile.errors import ListError
from platecam.access.listfile.plates import holds_plate
from platecam.access.listfile.sheets import Sheet, rows
from platecam.access.listfile.titles import is_numbered, meaning_in_block_list
from platecam.access.listfile.words import heading, simplified
from platecam.core.dates import DateOrder
from platecam.core.entries import Role

HEADER_WITHIN_ROWS = 30
SAMPLE_CHARS = 4096
DELIMITERS = ",;\t|"


@dataclass(frozen=True, slots=True)
class Layout:
    """What a person has said about a file."""

    columns: Mapping[str, Role] = field(default_factory=dict)  # by title, or by number from 1 where there is none
    date_order: DateOrder | None = None

    def key_for(self, title: str) -> str | None:
        return next((key for key in self.columns if (simplified(key) or key) == (simplified(title) or title)), None)


def plate_title(row: list[str], layout: Layout) -> int | None:
    """The place of the title that makes this row a header."""
    for place, cell in enumerate(row):
        if (key := layout.key_for(cell)) is not None and not key.isdigit():
            if layout.columns[key] == "plate":
                return place
        elif _titles_plates(cell):
            return place
    return None


def _titles_plates(cell: str) -> bool:
    """REG 1 is a plate, and "Blocked plates" stands above a table."""
    is_word = is_numbered(cell) or not re.search(r"\d", cell)
    return is_word and meaning_in_block_list(cell) == "plate" and not heading(cell)


def find_header(sheet: Sheet, layout: Layout) -> tuple[str, int]:
    """The separator, and the header's line or 0."""
    found = []
    delimiters = "," if sheet.name else DELIMITERS
    for delimiter in delimiters:
        place = None
        try:
            uncommented = (item for item in rows(sheet.text, delimiter) if not re.match("#.", item[1][0]))
            for line, row in islice(uncommented, HEADER_WITHIN_ROWS):
                if place is not None and any(map(holds_plate, row[place : place + 1])):
                    break
                if (titled := plate_title(row, layout)) is not None:  # "Plates" may stand above the real header
                    place = titled
                    found.append((len(row) - row.count(""), len(row), -line, delimiter))
        except ListError:  # quotes make sense only with the right separator
            continue
    if found:
        _, _, line, delimiter = max(found, key=lambda header: header[:3])
        return delimiter, -line
    sample = re.sub("(?m)^#.*", "", sheet.text[:SAMPLE_CHARS]).splitlines()
    # The one that most lines have first: "B-MW 555;Berg, Anna".
    firsts = [match[0] for line in sample if (match := re.search(f"[{delimiters}]", line))]
    return max(delimiters, key=firsts.count), 0
