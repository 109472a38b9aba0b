"""A suite's rows as a Markdown table, which reads well on a terminal and can be pasted into the manual."""

from typing import Any

Row = dict[str, Any]  # None is an empty cell

_TITLES = {"p999_ms": "slowest in 1,000, ms", "percent_over": "% over", "percent_right": "% right", "percent": "%"}
_UNITS = {
    "_ms": " ms",
    "_us": " µs",
    "_kib": " KiB",
    "_mib": " MiB",
    "jit": "JIT",
    "cpu": "CPU",
    "jpeg": "JPEG",
    "_": " ",
}


def rounded(row: Row) -> Row:
    return {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in row.items()}


def table(rows: list[Row]) -> str:
    if len(rows) == 1 and "met" in rows[0]:  # a long verdict reads better downwards
        rows = [{"figure": _title(key), "value": _cell(value)} for key, value in rows[0].items()]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    lines = [[_title(key) for key in keys], *([_cell(row.get(key)) for key in keys] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    words = [any(isinstance(row.get(key), str) for row in rows) for key in keys]
    lines.insert(1, ["-" * (width - 1) + ("-" if left else ":") for width, left in zip(widths, words, strict=True)])
    padded = (
        [
            cell.ljust(width) if left else cell.rjust(width)
            for cell, width, left in zip(line, widths, words, strict=True)
        ]
        for line in lines
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def _title(key: str) -> str:
    title = _TITLES.get(key, key)
    for suffix, unit in _UNITS.items():
        title = title.replace(suffix, unit)
    return title


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {each}" for key, each in value.items())
    if isinstance(value, float):
        return f"{value:.{3 if value < 1 else 2 if value < 10 else 1 if value < 100 else 0}f}"
    return "" if value is None else str(value)
