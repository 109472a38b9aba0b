"""CSV for people's spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice


def csv_chunks(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """With a byte order mark, without which Excel misreads umlauts."""
    yield "\ufeff" + ",".join(titles) + "\r\n"
    rest = iter(rows)
    while chunk := list(islice(rest, 2000)):
        out = io.StringIO()
        csv.writer(out).writerows(map(_defused, row) for row in chunk)
        yield out.getvalue()


def _defused(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
