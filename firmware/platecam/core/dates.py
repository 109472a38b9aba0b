"""Dates as people and spreadsheets write them. An ambiguous one is never guessed."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from functools import lru_cache
from typing import Literal

When = date | datetime  # a datetime without an offset is in the site's local time
DateOrder = Literal["dmy", "mdy", "ymd"]

OLDEST_START_YEAR = 1970  # a start in "70" to "99" is in that century; an end never is

MONTHS = (
    "jan january januar jän jänner",
    "feb february februar",
    "mar march mär mrz märz",
    "apr april",
    "may mai",
    "jun june juni",
    "jul july juli",
    "aug august",
    "sep sept september",
    "oct october okt oktober",
    "nov november",
    "dec december dez dezember",
)
_MONTH_OF = {name: month for month, names in enumerate(MONTHS, 1) for name in names.split()}
_NUMERIC = re.compile(r"(?<![\d:])(\d{1,2})([./ -]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})([./ -]) ?(\d{1,2}|[^\W\d]{3,9})\2 ?(\d{1,2})(?![\d:])")
_DAY_MONTH = re.compile(
    r"(?<![\d:])(\d{1,2})(?:st|nd|rd|th)?[-./ ]*(?:of )?([^\W\d]{3,9})[-./, ]*(\d{4}|\d\d)(?![\d:])"
)
_MONTH_DAY = re.compile(r"([^\W\d]{3,9})[-./ ]*(\d{1,2})(?:st|nd|rd|th)?[-./, ]+(\d{4}|\d\d)(?![\d:])")
_BESIDE_DATE = re.compile(r"[a-z,. -]*(?:\d\d?(?:[:h]\d\d|\s?[ap]m).*)?")
_STAMP = re.compile(r"[0-3]\d-\d\d-[0-3]\d \d\d:\d\d:\d\d")  # machines put the year first here, and people last
_NO_LIMIT = r"[-–—]+|n/?a|none|keine?s?|always|immer"
_NO_START = re.compile(rf"{_NO_LIMIT}|(ab )?sofort|now|immediately", re.I)
_NO_END = re.compile(
    rf"{_NO_LIMIT}|never( expires)?|no (end|expiry|limit)( date)?|unlimited|indefinite(ly)?|permanent(ly)?|forever"
    "|open([- ]ended)?|ongoing|until further notice|∞|unbefr(istet|\\.)|unbegrenzt|unbestimmt|dauerhaft|offen"
    "|nie(mals)?|laufend|ohne ende|bis auf (weiteres|widerruf)",
    re.I,
)


class UnclearOrder(ValueError):
    """The date could be read if the order of its parts were known."""


def shown_order(texts: Iterable[str]) -> DateOrder | None:
    """What a file's own dates show about 01/02/2027: some 31/01 or 01/31 among them settles it."""
    found = (match for text in texts if (match := _NUMERIC.match(text)) and not _STAMP.match(text))
    day_first = {int(match[1]) > 12 for match in found if max(int(match[1]), int(match[3])) > 12}
    return ("dmy" if day_first.pop() else "mdy") if len(day_first) == 1 else None


@lru_cache(maxsize=4096)
def parse_when(text: str, is_end: bool, order: DateOrder | None = None) -> When | None:
    """A day, or a moment if the text has a time other than the 00:00 that spreadsheets add.

    None for words that set no limit, such as "never" as an end. Raises ValueError.
    """
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if (_NO_END if is_end else _NO_START).fullmatch(text):
            return None
        moment = _parse_loosely(text, is_end, order)
    if moment.year < 1900:
        raise _not_a_date(text)
    return moment.date() if moment.time() == time() and not moment.tzinfo else moment


def _parse_loosely(text: str, is_end: bool, order: DateOrder | None) -> datetime:
    if (match := _YEAR_FIRST.search(text)) and (match[3].isdecimal() or match[3].lower() in _MONTH_OF):
        year, month, day = match[1], _MONTH_OF.get(match[3].lower()) or int(match[3]), int(match[4])
    elif match := _NUMERIC.search(text):
        year, month, day = _ordered(text, match, order)
    elif (match := _DAY_MONTH.search(text)) and match[2].lower() in _MONTH_OF:
        year, month, day = match[3], _MONTH_OF[match[2].lower()], int(match[1])
    elif (match := _MONTH_DAY.search(text)) and match[1].lower() in _MONTH_OF:
        year, month, day = match[3], _MONTH_OF[match[1].lower()], int(match[2])
    else:
        raise _not_a_date(text)
    try:
        midnight = datetime(_full_year(year, is_end or (month, day, year) == (12, 31, "99")), month, day)
        rest = f"{text[: match.start()]} {text[match.end() :]}".lower().removesuffix("uhr").strip(" ,.")
        return _with_time(midnight, rest) if rest else midnight
    except (ValueError, ArithmeticError):
        raise _not_a_date(text) from None


def _ordered(text: str, match: re.Match[str], order: DateOrder | None) -> tuple[str, int, int]:
    """The year as written, the month and the day."""
    first, second, last = int(match[1]), int(match[3]), match[4]
    if order == "ymd" and len(last) <= 2:
        return match[1], second, int(last)
    if order in (None, "ymd"):
        is_dotted = match[2] == "." and second <= 12
        if _STAMP.match(text) or not (is_dotted or first == second):
            ways = "year-month-day or day-month-year" if _STAMP.match(text) else "day/month or month/day"
            raise UnclearOrder(f"{text!r} could be {ways}; set the date order, or write it like 2027-01-31")
    return (last, first, second) if order == "mdy" else (last, second, first)


def _full_year(written: str, looks_ahead: bool) -> int:
    year = int(written)
    if len(written) == 4:
        return year
    return 2000 + year if looks_ahead or 1900 + year < OLDEST_START_YEAR else 1900 + year


def _with_time(midnight: datetime, rest: str) -> datetime:
    """`rest` is what stood around the date: a time of day, an offset, a weekday."""
    from dateutil import parser

    if not _BESIDE_DATE.fullmatch(rest):
        raise ValueError("no time of day")
    moment = parser.parse(f"{midnight:%Y-%m-%d} {rest.upper()}", tzinfos=_offset_only)
    if moment.date() != midnight.date() or re.fullmatch(r"\d\d?:\d\d ?- ?\d\d?:\d\d", rest):
        raise ValueError("two dates, or a span of hours that would pass for an offset")
    return moment


def _offset_only(name: str | None, offset: int | None) -> int | None:
    if (name and offset is None) or abs(offset or 0) >= 86400:
        raise ValueError("zone names are ambiguous")
    return offset


def _not_a_date(text: str) -> ValueError:
    return ValueError(f"{text[:60]!r} is not a date; write it like 2027-01-31")
