"""One column that may say no: it is understood, or it is harmless, or it stops the file."""

import re
from functools import lru_cache
from typing import get_args

from platecam.access.listfile.titles import Meaning, legend
from platecam.access.listfile.words import YES_OR_NO, Standing, may_refuse, refuses, simplified, standing_of
from platecam.core.dates import MONTHS
from platecam.core.entries import Role

UNMARKED, ALLOWED, INACTIVE, BLOCKED = Standing
FEW_VALUES = 3  # a column with no more than these may be a set of ticks

_YES_NO_EMPTY: dict[Meaning, tuple[Standing, Standing, Standing]] = {
    "allowed": (ALLOWED, BLOCKED, INACTIVE),
    "blocked": (BLOCKED, ALLOWED, UNMARKED),
    "active": (UNMARKED, INACTIVE, INACTIVE),
    "inactive": (INACTIVE, UNMARKED, UNMARKED),
}
_COLOURS = {"black": BLOCKED, "schwarz": BLOCKED, "white": ALLOWED, "weiss": ALLOWED}
_MONTH = "(?:{})".format("|".join(" ".join(MONTHS).split()))
_DAY = "(?:mon?|tue?|wed?|thu?|fri?|sat?|sun?|di|mi|do|so)"
_DATE_OR_TIME = re.compile(
    r"(?<![\d./+-])(?:(?:19|20|99)\d\d([./-]) ?[01]?\d(?:\1 ?[0-3]?\d)?"
    r"|[0-3]?\d([./-]) ?[0-3]?\d\2 ?(?:\d\d|(?:19|20|99)\d\d)"
    r"|[01]?\d[./-]20\d\d|20\d\d[01]\d[0-3]\d|[0-3]?\d\.[01]?\d\.)(?![./]?\d)"
    rf"|\d(?:st|nd|rd|th)?[-./ ]*{_MONTH}\b|\b{_MONTH}[-./ ]*(?:\d\d?|20\d\d)(?:st|nd|rd|th)?\b"
    r"|\b[012]?\d(?::[0-5]\d| ?(?:[ap]m|uhr)\b|h\d\d\b)|\d[-–] ?\d\d? ?h\b|\d\.\d\d ?[-–] ?\d\d?\.\d\d"
    rf"|\b{_DAY}\.? ?[-–,/+] ?{_DAY}\b|\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?|weekends?|werktags"
    r"|wochenende|wochentags|(?:mon|diens|donners|frei|sams|sonn)tags?|mittwochs?)\b"
)
_MAP_IT = f"map it to one of {', '.join(get_args(Role)[2:-1])}, or to ignore if it limits nothing"
_ZEROED = str.maketrans("123456789", "000000000")
_DATE_SIGNS = re.compile(rf"0[./:h–-]|0{{8}}|0 ?[-ap]|uhr|{_MONTH}|\b{_DAY}\b|day|tag|woch|week")


def _has_date(cell: str) -> bool:
    return bool(_DATE_OR_TIME.search(cell.lower()))


@lru_cache(maxsize=1024)
def _is_harmless(zeroed: str) -> bool:
    """A quick first test, of a cell with 0 for each digit: like that, the cells of a long list repeat."""
    lower = zeroed.lower()
    return not (_DATE_SIGNS.search(lower) or (len(lower) > 1 and lower in YES_OR_NO) or may_refuse(zeroed))


class Column:
    def __init__(self, place: int, title: str, meaning: Meaning, doubts_stop: bool) -> None:
        """In a block list a column that is passed over opens no gate, so there `doubts_stop` is false."""
        self.place, self.meaning, self._doubts_stop = place, meaning, doubts_stop
        self.label = f"column {place + 1}" + (f" ({title[:60]!r})" if title else "")
        self.is_used = False
        self._codes = {} if meaning == "ignore" else legend(title)
        self._is_list = "list" in simplified(title)
        self._values: set[str] = set()
        self.marks_rows = bool(self._codes) or meaning in (*_YES_NO_EMPTY, "status")

    def judge_text(self, cell: str) -> Standing:
        """For a name or a note, in which only words of refusal count."""
        if not (may_refuse(cell) and refuses(cell)):
            return UNMARKED
        return standing_of(cell) or self._doubt(cell, "has words of refusal")

    def judge(self, cell: str) -> Standing:
        """Raises ValueError."""
        if self.marks_rows:
            return self._mark(cell)
        if len(self._values) <= FEW_VALUES:
            self._values.add(cell.lower())
        if not cell or (self.meaning == "unknown" and not self._is_list and _is_harmless(cell.translate(_ZEROED))):
            return UNMARKED
        if (standing := self._word(cell)) is not None:
            self.is_used = True
            return standing
        if self.meaning == "limiting":
            return self._doubt(cell, "may limit the entry")
        if len(cell) > 1 and cell.lower() in YES_OR_NO:
            return self._doubt(cell, "says yes or no")
        if self._is_list and cell.isdigit():
            return self._doubt(cell, "may be the code of a block list")
        if _has_date(cell):
            return self._doubt(cell, "is a date or a time")
        return self.judge_text(cell)

    def judge_aside(self, text: str) -> Standing:
        """For words that have no column of their own, and so no title to say that they are harmless."""
        if (len(text) > 1 and text.lower() in YES_OR_NO) or _has_date(text):
            return self._doubt(text, "may limit the entry")
        return (may_refuse(text) and standing_of(text)) or self.judge_text(text)

    def finish(self) -> None:
        """One x or 0 may be a bay or a floor. A column of nothing else is yes and no."""
        filled = self._values - {""}
        if filled and self._values != {"1"} and all(len(value) == 1 and value in YES_OR_NO for value in filled):
            self._doubt(min(filled), "says yes or no")
        elif self.meaning == "unknown" and "black" in filled and filled <= {"black", "white"}:
            self._doubt("black", "may mean a black list")

    def _word(self, cell: str) -> Standing | None:
        if self.meaning == "group" and (colour := _COLOURS.get(simplified(cell))):
            return colour
        standing = standing_of(cell)
        return standing if self.meaning == "group" or (standing or UNMARKED) >= INACTIVE else None

    def _mark(self, cell: str) -> Standing:
        self.is_used = True
        if cell in self._codes:
            return self._codes[cell]
        if answers := _YES_NO_EMPTY.get(self.meaning):
            if not cell.strip("-–—"):
                return answers[2]
            if (yes := YES_OR_NO.get(cell.lower())) is not None:
                return answers[0 if yes else 1]
        elif not cell:
            return INACTIVE if self._codes else UNMARKED
        if (standing := standing_of(cell)) is None:
            return self._doubt(cell, "is not clearly yes or no")
        return standing

    def _doubt(self, cell: str, why: str) -> Standing:
        if self._doubts_stop:
            raise ValueError(f"{self.label} is not understood: {cell[:40]!r} {why}; {_MAP_IT}")
        return UNMARKED
