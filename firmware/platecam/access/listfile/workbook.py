"""A program that turns the workbook on its input into CSV texts: `workbook.py MEMORY_BYTES TEXT_CHARS`.

A few kilobytes of workbook can unpack to gigabytes, or name a cell that far away. So it is opened in a process of
its own with a cap on its memory, which also keeps the library and its long calls out of the camera.
"""

import csv
import errno
import io
import json
import resource
import sys
from datetime import timedelta
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def main(memory_bytes: int, text_chars: int) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not 0 <= resource.getrlimit(resource.RLIMIT_DATA)[0] < memory_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    sheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                text = _as_csv(book.get_sheet_by_name(about.name, load_merged_cells=True), text_chars)
                text_chars -= len(text)
                sheets.append((about.name, about.visible != SheetVisibleEnum.Visible, text))
    except CalamineError:
        return errno.EINVAL
    except MemoryError:
        return errno.ENOMEM
    json.dump(sheets, sys.stdout)
    return 0


def _as_csv(sheet: Any, most_chars: int) -> str:
    """One line for each row. A cell merged down several rows, such as an end date, holds for each of them."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in rows:
        writer.writerow(map(_text, row))
        if out.tell() > most_chars:
            raise MemoryError
    return out.getvalue()


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return "; ".join(cell.strip().splitlines())
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, timedelta):
        return "{:02}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    return str(getattr(cell, "value", cell))  # a failed formula stays #N/A, and is not taken for an empty cell


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
