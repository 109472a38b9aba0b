"""Reads a labels.csv (docs/training.md has the format), however a spreadsheet saved it."""

import csv
import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from platecam.core.errors import PlatecamError
from platecam.core.results import Box
from platecam_models.formats import fold

MAX_BYTES = 64 << 20
_HEADER_WITHIN = 20  # lines


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    text: str  # in the readers' alphabet; empty for no plate or, with a box, an illegible one
    box: Box | None
    rows: int  # 0 where the label does not say
    frames: tuple[int, int] | None  # in a clip, the first and last that show the plate
    complete: bool  # every plate of the file is labelled


def read_labels(folder: Path) -> list[Row]:
    path = folder / "labels.csv"
    if not path.is_file():
        raise PlatecamError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise PlatecamError(f"{path}: larger than {MAX_BYTES >> 20} MiB")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise PlatecamError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from None
    try:
        for delimiter in ",;\t|":
            table = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for cells in islice(table, _HEADER_WITHIN):
                titles = [cell.strip().lower() for cell in cells]
                if "file" in titles and "text" in titles:
                    body = ([cell.strip() for cell in cells] for cells in table)
                    filled = (row for row in body if any(row) and [cell.lower() for cell in row] != titles)
                    if rows := [_row(titles, row, folder) for row in filled]:
                        return rows
                    raise ValueError("there is no row below the header")
    except (ValueError, csv.Error) as error:
        raise PlatecamError(f"{path}: line {table.line_num}: {error}") from None
    raise PlatecamError(f"{path}: no header row with the columns `file` and `text`")


def _row(titles: list[str], row: list[str], folder: Path) -> Row:
    if any(row[len(titles) :]):
        raise ValueError("the row has more cells than the header")
    cells = dict(zip(titles, row, strict=False))

    def numbers(*names: str) -> tuple[int, ...] | None:
        if not any(cells.get(name) for name in names):
            return None
        if doubtful := [cells[name] for name in names if re.fullmatch(r"\d{1,3}[.,]\d{3}", cells.get(name, ""))]:
            raise ValueError(f"{doubtful[0]} may have a thousands separator or decimals; write a whole number")
        try:
            values = tuple(round(float(cells.get(name, "").replace(",", "."))) for name in names)
        except (ValueError, OverflowError):
            raise ValueError(f"{', '.join(names)} must be {'numbers' if len(names) > 1 else 'a number'}") from None
        if max(map(abs, values)) > 10**8:
            raise ValueError(f"{', '.join(names)}: too large")
        return values

    typed = cells.get("file", "").replace("\\", "/")
    spellings = typed, normalize("NFC", typed), normalize("NFD", typed)  # macOS takes accents apart
    file = next((name for name in spellings if os.path.isfile(folder / name)), None)
    if file is None:
        raise ValueError(f"there is no file {typed[:200]!r}")
    box, rows = numbers("x", "y", "w", "h"), numbers("rows") or (0,)
    if box and min(box[2:]) < 1:
        raise ValueError("w and h must be 1 or more")
    if rows[0] not in (0, 1, 2):
        raise ValueError("rows must be 1 or 2")
    if any(character.isalpha() and not fold(character) for character in cells.get("text", "")):
        raise ValueError("the text has letters that are not Latin")
    complete = cells.get("complete", "").lower() not in ("0", "0.0", "0,0", "false", "no")
    return Row(file, fold(cells.get("text", "")), box, rows[0], numbers("first", "last"), complete)  # type: ignore[arg-type]
