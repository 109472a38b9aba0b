"""From a file's bytes to rows of cells."""

import csv
import errno
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from platecam.access.listfile.errors import ListError
from platecam.access.listfile.limits import MAX_BYTES, MAX_LINE_CHARS

WORKBOOK_BYTES = 192 * 2**20  # of memory to open one; higher: wider sheets load, but the service has only 384 MiB
WORKBOOK_S = 60

Row = tuple[int, list[str]]  # a line's number, and its cells

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .xls


class Sheet(NamedTuple):
    name: str  # empty for a text file
    hidden: bool
    text: str


def read_sheets(data: bytes | str) -> list[Sheet]:
    if len(data) > MAX_BYTES:
        raise ListError(f"the list is larger than {MAX_BYTES >> 20} MiB")
    if isinstance(data, bytes) and data.startswith(_WORKBOOK_STARTS):
        return _open_workbook(data)
    return [Sheet("", False, data if isinstance(data, str) else _decoded(data))]


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

    if (text := from_bytes(data, cp_isolation=["cp1252", "utf_16"], threshold=float("inf")).best()) is None:
        raise ListError("the file is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")
    return str(text)


def _open_workbook(data: bytes) -> list[Sheet]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook.py")), str(WORKBOOK_BYTES), str(MAX_BYTES)]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=WORKBOOK_S)
    except subprocess.TimeoutExpired:
        raise ListError(f"the workbook did not open in {WORKBOOK_S} s; save the list as CSV") from None
    if done.returncode == errno.ENOMEM or done.returncode < 0:  # the library aborts when it gets no memory
        raise ListError(
            f"the workbook unpacks to more than {MAX_BYTES >> 20} MiB of text or {WORKBOOK_BYTES >> 20} MiB of cells; "
            "save the list as CSV"
        )
    if done.returncode:
        raise ListError("the workbook is damaged, too large, has a password, or is not .xlsx or .xls")
    return msgspec.json.decode(done.stdout, type=list[Sheet])


def rows(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that hold something."""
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
