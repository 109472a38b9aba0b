"""Allow and block lists, the way people, spreadsheets and other cameras really save them."""

from dataclasses import replace

from platecam.access.listfile.errors import ListError, without_cells
from platecam.access.listfile.header import Layout
from platecam.access.listfile.limits import MAX_BYTES, MAX_ENTRIES
from platecam.access.listfile.plain import COLUMNS, HEADER, format_list
from platecam.access.listfile.reader import OrderFound, ParsedList, Reader
from platecam.access.listfile.sheets import read_sheets
from platecam.core.entries import Kind

__all__ = [
    "COLUMNS",
    "MAX_BYTES",
    "MAX_ENTRIES",
    "Layout",
    "ListError",
    "ParsedList",
    "format_list",
    "parse_kept",
    "parse_list",
    "without_cells",
]


def parse_list(data: bytes | str, kind: Kind = "allow", layout: Layout | None = None) -> ParsedList:
    """A file that a person gave as this kind of list. One bad row refuses all of it, with ListError."""
    return _parse(data, kind, layout or Layout())


def parse_kept(data: bytes | str, kind: Kind, salvage: bool = False) -> ParsedList:
    """A list that was checked before. In the plain form, its plates and names are taken as they stand."""
    is_plain = data.startswith(HEADER) if isinstance(data, str) else data.startswith(HEADER.encode())
    return _parse(data, kind, Layout(), is_plain, salvage)


def _parse(data: bytes | str, kind: Kind, layout: Layout, verbatim: bool = False, salvage: bool = False) -> ParsedList:
    sheets = read_sheets(data)
    try:
        return Reader(kind, layout, verbatim, salvage).read(sheets)
    except OrderFound as found:
        return Reader(kind, replace(layout, date_order=found.order), verbatim, salvage).read(sheets)
