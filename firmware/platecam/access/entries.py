"""One line of an allow or block list, checked."""

import re
import unicodedata
from datetime import date, datetime, time

import msgspec

from platecam.access.dates import When, parse_when
from platecam.access.schedule import parse_schedule
from platecam.plates import plate_key

MAX_PLATE_CHARS = 12
MAX_NAME_CHARS = 200

Cells = tuple[str, ...]  # in the order of make_entry's arguments

_SPELLING = re.compile(r"[A-Z0-9\u0300-\u036f\s.:_/·•‐‑‒–—−-]{1,40}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # a name ends up on terminals and in databases
_CARD = re.compile(r"(?:(\d{1,3})\s*[:/ -]\s*)?(\d{1,8})")


class Entry(msgspec.Struct, frozen=True, gc=False):
    plate: str  # upper case, with the gaps and accents it was typed with
    name: str = ""
    valid_from: When | None = None
    valid_until: When | None = None  # a day counts to its end
    schedule: str = ""  # empty is always
    card: int | None = None  # Wiegand: facility << 16 | number


def make_entry(
    plate: str,
    name: str = "",
    valid_from: str = "",
    valid_until: str = "",
    schedule: str = "",
    card: str = "",
    day_first: bool | None = None,
) -> Entry:
    """An entry from what a person typed. Raises ValueError with a message for that person."""
    spelled = unicodedata.normalize("NFKD", plate).upper().strip()
    if not _SPELLING.fullmatch(spelled) or not 0 < len(plate_key(spelled)) <= MAX_PLATE_CHARS:
        raise ValueError(
            f"{plate[:40]!r} is not a plate: 1 to {MAX_PLATE_CHARS} Latin letters and digits, no wildcards"
        )
    if len(name) > MAX_NAME_CHARS:
        raise ValueError(f"the name is longer than {MAX_NAME_CHARS} characters")
    start = parse_when(valid_from, day_first) if valid_from else None
    end = parse_when(valid_until, day_first) if valid_until else None
    if start and end and moment(end, time.max).replace(tzinfo=None) < moment(start, time.min).replace(tzinfo=None):
        raise ValueError(f"the entry ends ({end}) before it begins ({start})")
    if schedule:
        schedule = _CONTROL.sub(" ", schedule.replace("\n", "; "))
        parse_schedule(schedule)
    plate = unicodedata.normalize("NFC", " ".join(spelled.split()))
    return Entry(plate, " ".join(_CONTROL.sub(" ", name).split()), start, end, schedule, _card(card) if card else None)


def moment(when: date, of_day: time) -> datetime:
    return when if isinstance(when, datetime) else datetime.combine(when, of_day)


def _card(text: str) -> int:
    match = _CARD.fullmatch(text)
    if match:
        facility, number = int(match[1] or 0), int(match[2])
        if facility < 256 and number < (1 << 16 if match[1] else 1 << 24):
            return facility << 16 | number
    raise ValueError(f"{text[:40]!r} is not a Wiegand 26 card; write facility:number, up to 255:65535")


def cells_of(entry: Entry) -> Cells:
    """The entry as plain texts, from which make_entry gives it again."""
    card = "" if entry.card is None else f"{entry.card >> 16}:{entry.card & 0xFFFF}"
    return entry.plate, entry.name, str(entry.valid_from or ""), str(entry.valid_until or ""), entry.schedule, card
