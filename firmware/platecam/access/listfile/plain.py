"""The plain form of a list, in which the node sends it and a camera keeps it."""

import csv
import io
from collections.abc import Iterable

from platecam.core.entries import Cells

COLUMNS = ("plate", "name", "valid_from", "valid_until", "schedule", "card")  # make_entry's arguments
HEADER = ",".join(COLUMNS) + "\n"


def format_list(rows: Iterable[Cells]) -> str:
    """Text that parse_kept reads back unchanged. For cameras, not spreadsheets: names are not defused."""
    out = io.StringIO()
    out.write(HEADER)
    csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_MINIMAL).writerows(rows)
    return out.getvalue()
