"""Totals over the cases, as data, as text and as a page."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from html import escape
from typing import Any

from platecam_models import formats
from platecam_train.evaluation.cases import RIGHT, Case

_SHOWN = 1000  # failures on the page
_STYLE = """body{font:15px system-ui,sans-serif;margin:1.5rem;color:#222}table{border-collapse:collapse}
td,th{border:1px solid #ddd;padding:2px 7px;text-align:right}td.miss{background:#fcc}
.cases{display:flex;flex-wrap:wrap;gap:1rem}figure{margin:0;width:260px;overflow-wrap:anywhere}
img{width:260px;height:170px;object-fit:contain;background:#111}code{font-size:1.15em}"""


def summarise(cases: Sequence[Case]) -> dict[str, Any]:
    """`confusion[true character][character read]` counts over the answers of the right length."""
    total, right = sum(case.counted for case in cases), sum(case.verdict == RIGHT for case in cases)
    confusion: dict[str, Counter[str]] = {}
    for case in cases:
        if len(case.truth) == len(case.answer):
            for true, read in zip(case.truth, case.answer, strict=True):
                confusion.setdefault(true, Counter())[read] += 1
    return {
        "total": total,
        "right": right,
        "percent": round(100 * right / total, 1) if total else None,
        "errors": dict(Counter(case.verdict for case in cases if case.verdict != RIGHT).most_common()),
        "by_length": _grouped(cases, lambda text: [len(text)]),
        "by_country": _grouped(cases, _countries),
        "confusion": dict(sorted(confusion.items())),
    }


def _grouped(cases: Sequence[Case], groups_of: Callable[[str], Sequence[Any]]) -> dict[Any, dict[str, int]]:
    groups: dict[Any, dict[str, int]] = {}
    for case in cases:
        for key in groups_of(case.truth) if case.truth else ():
            group = groups.setdefault(key, {"total": 0, "right": 0})
            group["total"] += case.counted
            group["right"] += case.verdict == RIGHT
    return dict(sorted(groups.items()))


def _countries(text: str) -> list[str]:
    """Labels name no country, so a plate counts for each one whose format its text fits."""
    return [code for code in formats.countries() if _format(code).fullmatch(text)] or ["other"]


@cache
def _format(code: str) -> re.Pattern[str]:
    layouts = formats.country(code).patterns
    return re.compile("|".join("".join(f"[{formats.fold(each)}]" for each in layout.allowed) for layout in layouts))


def as_text(summary: dict[str, Any]) -> str:
    lines = [
        f"{summary['right']} of {summary['total']} right" + (f" ({summary['percent']}%)" if summary["total"] else "")
    ]
    lines += [f"{count:6}  {stage}" for stage, count in summary["errors"].items()]
    for kind, title in (("by_length", "length"), ("by_country", "country, each that the text fits")):
        if groups := [f"{key}: {each['right']}/{each['total']}" for key, each in summary[kind].items()]:
            lines.append(f"Right by {title}: {', '.join(groups)}")
    slips = Counter({(a, b): n for a, row in summary["confusion"].items() for b, n in row.items() if a != b})
    if slips:
        lines.append("Most confused: " + ", ".join(f"{a} as {b} ({n})" for (a, b), n in slips.most_common(8)))
    return "\n".join(lines)


def as_page(title: str, summary: dict[str, Any], cases: Sequence[Case]) -> str:
    """One HTML file that loads nothing else."""
    confusion = summary["confusion"]
    characters = sorted({*confusion, *(read for row in confusion.values() for read in row)})
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>',
        f"<h1>{escape(title)}</h1><pre>{escape(as_text(summary))}</pre>",
    ]
    failures = [case for case in cases if case.verdict != RIGHT][:_SHOWN]
    for stage in summary["errors"]:
        figures = "".join(_figure(case) for case in failures if case.verdict == stage)
        parts.append(f'<h2>{escape(stage)}</h2><div class="cases">{figures}</div>')
    parts.append("<h2>Confusion matrix</h2><p>Rows are labelled, columns were read.</p><table><tr><th>")
    parts += [f"<th>{character}" for character in characters]
    for true, row in confusion.items():
        cells = "".join(f"<td{' class=miss' * bool(row[c] and c != true)}>{row[c] or ''}" for c in characters)
        parts.append(f"<tr><th>{true}{cells}")
    return "\n".join([*parts, "</table></html>\n"])


def _figure(case: Case) -> str:
    picture = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(case.jpeg).decode()}">' if case.jpeg else ""
    answer = f"<code>{escape(case.answer)}</code>" if case.answer else "nothing"
    confidence = f" ({case.confidence:.2f})" if case.confidence else ""
    caption = f"<code>{escape(case.truth) or 'no plate'}</code> read as {answer}{confidence}<br>{escape(case.file)}"
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"
