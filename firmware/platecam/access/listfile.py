"""Allow and block lists as CSV, the way people and spreadsheets really save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from platecam.access.dates import day_comes_first, parse_when
from platecam.access.entries import Cells, Entry, make_entry
from platecam.errors import PlatecamError
from platecam.plates import plate_key

MAX_BYTES = 32 * 2**20
MAX_ENTRIES = 250_000
MAX_LINE_CHARS = 2**16
MAX_WARNINGS = 20
HEADER_WITHIN = 30  # rows

# In the order of make_entry's arguments. A title is compared by its letters alone.
COLUMNS = {
    "plate": "plate plates licenseplate licenceplate numberplate platenumber plateno registration reg kennzeichen",
    "name": "name owner driver holder person label halter",
    "valid_from": "validfrom from start starts startdate begin since notbefore von ab gültigab gültigvon",
    "valid_until": "validuntil validto validtill validthrough until to till end ends enddate expires expiry expirydate "
    "expiration notafter bis gültigbis",
    "schedule": "schedule hours times zeiten",
    "card": "card cardnumber wiegand",
}
_COLUMN_OF = {title: column for column, titles in COLUMNS.items() for title in titles.split()}
_REMARKS = ("note", "comment", "remark", "created", "added", "updated", "modified")
_RESTRICTS = re.compile(
    "valid|expir|until|schedul|days|hours|a[ck]tiv|enabl|disabl|block|allow|status|revok|cancel|suspend|gültig|sperr"
)


class ListError(PlatecamError):
    """The message names the line, the value and the fix."""


@dataclass(frozen=True, slots=True)
class ParsedList:
    entries: list[Entry]
    warnings: list[str]  # worth telling a person, but the list is good


def parse_list(data: bytes | str) -> ParsedList:
    """A table with a `plate` column, or one plate a line. One bad row refuses the whole list, with ListError."""
    if len(data) > MAX_BYTES:
        raise ListError(f"the list is larger than {MAX_BYTES >> 20} MiB")
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ListError(f'line {line}: the file is not UTF-8 text; save it as "CSV UTF-8"') from None
    delimiter, header_line, titles = _find_header(text)
    places, unknown = _columns(titles)
    warnings = [f"column {titles[place]!r} is not used" for place in unknown]

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, row in _rows(text, delimiter):
            if line > header_line and row != titles and not _is_comment(line, row, places["plate"]):
                yield line, row

    dates = [place for column in ("valid_from", "valid_until") if (place := places.get(column)) is not None]
    day_first = day_comes_first(row[p] for _, row in rows() for p in dates if p < len(row)) if dates else None
    order = [places.get(column, -1) for column in COLUMNS]
    maybe_ends = [] if "valid_until" in places else unknown
    entries: list[Entry] = []
    spellings: dict[str, str] = {}
    for line, row in rows():
        try:
            if len(entries) == MAX_ENTRIES:
                raise ValueError(f"the list has more than {MAX_ENTRIES:,} entries")
            if any(row[len(titles) :]):
                raise ValueError(_TOO_MANY_CELLS if header_line else _NO_HEADER)
            row += [""] * (len(titles) + 1 - len(row))
            for place in maybe_ends:
                _refuse_date(titles[place], row[place])
            plate, name, start, end, schedule, card = (row[place] for place in order)
            if not plate:
                warnings.append(f"line {line} has no plate")
            else:
                entries.append(entry := make_entry(plate, name, start, end, schedule, card, day_first))
                if (other := spellings.setdefault(plate_key(entry.plate), entry.plate)) != entry.plate:
                    warnings.append(f"line {line}: {entry.plate} and {other} differ only in gaps, accents or O and 0")
                if not header_line and not any(map(str.isdigit, plate)):
                    warnings.append(f"line {line}: {plate!r} is taken as a plate; if it is a title, begin it with #")
            del warnings[MAX_WARNINGS:]
        except ValueError as error:
            raise ListError(f"line {line}: {error}") from None
    return ParsedList(entries, warnings)


_TOO_MANY_CELLS = "the row has more cells than the header; put quotes around a cell that holds the separator"
_NO_HEADER = "the list has several columns but none is titled `plate`; add a header row"


def format_list(rows: Iterable[Cells]) -> str:
    """The plain form, which parse_list reads back unchanged. For cameras, not spreadsheets: names are not defused."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    writer.writerow(COLUMNS)
    writer.writerows(rows)
    return out.getvalue()


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, with their line numbers."""
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(row) and not row[0].startswith(("sep=", "```")):
                yield reader.line_num, row
    except csv.Error as error:
        raise ListError(f"line {reader.line_num}: {error}; check the quotes") from None


def _lines(text: str) -> Iterator[str]:
    """One at a time, so that the frame loop meets no long pause."""
    for number, match in enumerate(re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text), 1):
        if match.end() - match.start() > MAX_LINE_CHARS:
            raise ListError(f"line {number} is longer than {MAX_LINE_CHARS:,} characters")
        yield match[0]


def _is_comment(line: int, row: list[str], plate_place: int) -> bool:
    """Skipping a row for a flat or a bay called #12 would drop it from a block list unnoticed."""
    if not row[0].startswith("#"):
        return False
    if plate_place and any(row[plate_place : plate_place + 1]) and re.match(r"# ?\d+[A-Za-z]?$", row[0]):
        raise ListError(f"line {line}: {row[0][:40]!r} could be a number or a comment; drop the #, or double it")
    return True


def _letters(title: str) -> str:
    return "".join(filter(str.isalpha, title.casefold()))


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator, the header's line and its titles. Without a header the line is 0."""
    found = []
    for delimiter in ",;\t|":
        try:
            uncommented = (item for item in _rows(text, delimiter) if not re.match("#.", item[1][0]))  # "#" is a title
            for line, row in islice(uncommented, HEADER_WITHIN):
                known = [_COLUMN_OF.get(_letters(cell)) for cell in row if not any(map(str.isdigit, cell))]
                if "plate" in known:  # a title such as "Plates" may stand above the real header
                    found.append((len(row) - row.count(""), len(row), -line, delimiter, row))
        except ListError:  # quotes make sense only with the right separator
            continue
    if found:
        _, _, line, delimiter, row = max(found, key=lambda header: header[:3])
        return delimiter, -line, row
    return max(",;\t|", key=text[:4096].count), 0, ["plate"]


def _columns(titles: list[str]) -> tuple[dict[str, int], list[int]]:
    """Where each known column is, and where the unknown ones are."""
    places: dict[str, int] = {}
    unknown = []
    for place, title in enumerate(titles):
        letters = _letters(title)
        column = _COLUMN_OF.get(letters)
        if column and column not in places:
            places[column] = place
        elif column and column != "name":
            raise ListError(f"columns {titles[places[column]]!r} and {title!r} both mean `{column}`; keep one")
        elif _RESTRICTS.search(letters) and not letters.startswith(_REMARKS):
            raise ListError(f"column {title!r} would be ignored; {_RENAME}")
        elif letters and not letters.startswith(_REMARKS):
            unknown.append(place)
    return places, unknown


_RENAME = "rename it to valid_from, valid_until or schedule, or to note if it limits nothing"


def _refuse_date(title: str, cell: str) -> None:
    """An end date under a title that we do not know would let its car in for ever."""
    if re.match(r"\d{1,4}([./-])\d\d?\1\d{2,4}\b", cell):
        try:
            parse_when(cell, True)
        except ValueError:
            return
        raise ValueError(f"column {title!r} holds dates that would be ignored; {_RENAME}")
