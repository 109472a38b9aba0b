"""Dates as people and spreadsheets write them. An ambiguous one is never guessed."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from functools import lru_cache

When = date | datetime  # a datetime without an offset is in the site's local time

_NUMERIC = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b")
_HAS_YEAR = re.compile(r"\d{4}|\d[-./ ]+\w+[-./ ]+\d\d")


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What a file's own dates show about 01/02/2027: some 31/01 or 01/31 among them settles it."""
    found = (match for text in texts if (match := _NUMERIC.match(text)))
    orders = {int(match[1]) > 12 for match in found if max(int(match[1]), int(match[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=4096)
def parse_when(text: str, day_first: bool | None = None) -> When:
    """A day, or a moment if the text has a time other than the 00:00 that spreadsheets add. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_loosely(text, day_first)
    if not 1900 <= moment.year <= 9999:
        raise ValueError(f"{text!r} is not a date; write it like 2027-01-31")
    return moment.date() if moment.time() == time() and not moment.tzinfo else moment


def _parse_loosely(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    numeric = _NUMERIC.match(text)
    if numeric:
        first, second = int(numeric[1]), int(numeric[3])
        if numeric[2] == "." and day_first is None:
            day_first = True
        if day_first is None and (first != second or max(first, second) > 12):
            raise ValueError(f"{text!r} could be day/month or month/day; write it like 2027-01-31")
    try:
        # Two defaults show whether the parser had to make up the day, month or year.
        readings = {
            parser.parse(text, default=default, dayfirst=bool(numeric and day_first), tzinfos=_offset_only)
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 2))
            if len(text) < 60 and _HAS_YEAR.search(text)
        }
    except (ValueError, ArithmeticError):
        readings = set()
    if len(readings) != 1:
        raise ValueError(f"{text!r} is not a date; write it like 2027-01-31")
    return readings.pop()


def _offset_only(name: str | None, offset: int | None) -> int | None:
    if (name and offset is None) or abs(offset or 0) >= 86400:
        raise ValueError("zone names are ambiguous")
    return offset
