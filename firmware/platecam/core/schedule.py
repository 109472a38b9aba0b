"""Weekly schedules such as "Mon-Fri 07:00-19:00; Sat 22:00-02:00", in the site's local time."""

import re
from datetime import datetime
from functools import lru_cache

DAY, WEEK = 24 * 60, 7 * 24 * 60
MAX_CHARS = 500

Windows = tuple[tuple[int, int], ...]  # first minute of the week, length in minutes

_NAMES = (
    "mo mon monday montag montags",
    "tu tue tues tuesday di dienstag dienstags",
    "we wed wednesday mi mittwoch mittwochs",
    "th thu thur thurs thursday do donnerstag donnerstags",
    "fr fri friday freitag freitags",
    "sa sat saturday samstag samstags",
    "su sun sunday so sonntag sonntags",
)
_DAYS = {name: day for day, names in enumerate(_NAMES) for name in names.split()}
_GROUPS = {
    **dict.fromkeys(("weekdays", "wochentags"), range(5)),
    **dict.fromkeys(("weekend", "weekends", "wochenende"), range(5, 7)),
    **dict.fromkeys(("daily", "always", "anytime", "täglich", "tgl", "immer", "jederzeit"), range(7)),
}
_FILLERS = re.compile(r"(?<![a-zä])(?:uhr|hrs|o'clock|von|from|und|and)(?![a-zä])|(?<=\d) ?h(?![a-z\d])")
_TIME = r"(\d{1,2})(?:[:.h](\d\d)(?::[05][09])?)?\s*([ap]m)?"
_TO = r"\s*(?:[-–—]|to\b|bis\b)\s*"
_PART = re.compile(rf"(?:{_TIME}{_TO}{_TIME}|([a-zä]+)\.?(?:{_TO}([a-z]+)\.?)?)[\s,;&+/|:]*")


@lru_cache(maxsize=1024)
def parse_schedule(text: str) -> Windows:
    """Days followed by their hours; days alone are whole days, hours alone are daily. Raises ValueError.

    Hours that pass midnight belong to the day on which they begin.
    """
    if len(text) > MAX_CHARS:
        raise ValueError(f"the schedule is longer than {MAX_CHARS} characters")
    windows: list[tuple[int, int]] = []
    for clause in re.split(r"[;|\n]", _FILLERS.sub(" ", text.lower().replace("24/7", "always"))):
        days: list[int] = []
        timed, rest = False, clause.strip()
        while rest:
            part = _PART.match(rest)
            if not part:
                raise ValueError(f"cannot read {rest!r} in the schedule; write it like Mon-Fri 07:00-19:00")
            rest = rest[part.end() :]
            if part[7]:
                if timed and not days:
                    raise ValueError("put the days before their hours in the schedule, like Mon-Fri 07:00-19:00")
                days, timed = ([] if timed else days) + _days(part[7], part[8]), False
            else:
                start, end = _minute(*part.group(1, 2, 3)), _minute(*part.group(4, 5, 6))
                if start in (end, DAY) or (part[6] and not part[3]):
                    raise ValueError(f"the hours {part[0].strip()!r} are unclear; write them like 07:00-19:00")
                windows += [(day * DAY + start, (end - start) % DAY or DAY) for day in days or range(7)]
                timed = True
        if not timed:
            windows += [(day * DAY, DAY) for day in days]
    if not windows:
        raise ValueError("the schedule names no day or hours")
    return tuple(windows)


def _days(first: str, last: str | None) -> list[int]:
    if first in _GROUPS and not last:
        return list(_GROUPS[first])
    for name in (first, last or first):
        if name not in _DAYS:
            raise ValueError(f"{name!r} in the schedule is not a day; write it like Mon-Fri 07:00-19:00")
    start = _DAYS[first]
    return [(start + i) % 7 for i in range((_DAYS[last or first] - start) % 7 + 1)]


def _minute(hours: str, minutes: str | None, half: str | None) -> int:
    hour, minute = int(hours), int(minutes or 0)
    if minute > 59 or hour * 60 + minute > DAY or (half and not 1 <= hour <= 12):
        raise ValueError(f"{hour}:{minute:02}{half or ''} in the schedule is not a time of day")
    return ((hour % 12 + 12 * (half == "pm")) if half else hour) * 60 + minute


def within(windows: Windows, local: datetime) -> bool:
    """Goes by the clock on the wall, so 07:00 stays 07:00 when summer time begins or ends."""
    minute = local.weekday() * DAY + local.hour * 60 + local.minute
    return any((minute - start) % WEEK < length for start, length in windows)
