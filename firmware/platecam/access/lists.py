"""The lists in force, indexed. Another thread may replace one while the frame loop looks a plate up."""

import threading
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from platecam.access.entries import Entry
from platecam.access.rules import Verdict, judge
from platecam.engine.results import Plate
from platecam.plates import plate_key

Kind = Literal["allow", "block"]
Index = dict[str, tuple[Entry, ...]]


class Lists:
    def __init__(self) -> None:
        self._indexes: dict[tuple[str, Kind], Index] = {}
        self._lock = threading.Lock()

    @property
    def any_set(self) -> bool:
        return bool(self._indexes)

    def replace(self, origin: str, lists: Mapping[Kind, list[Entry]]) -> None:
        """Put these in force together, in place of the earlier ones from `origin`. Empties the given lists."""
        indexes = {(origin, kind): _index(entries) for kind, entries in lists.items()}
        with self._lock:
            old = [self._indexes.get(name, {}) for name in indexes]
            self._indexes.update(indexes)
        for index in old:
            while index:  # freeing 100,000 entries in one go would keep the interpreter from the frame loop
                index.popitem()

    def judge(self, plate: Plate, now: datetime | None) -> Verdict:
        key = plate_key(plate.text)
        found: dict[Kind, list[Entry]] = {"allow": [], "block": []}
        with self._lock:
            for (_, kind), index in self._indexes.items():
                found[kind] += index.get(key, ())
        return judge(plate, found["allow"], found["block"], now)


def _index(entries: list[Entry]) -> Index:
    index: Index = {}
    shared: dict[str, dict[Entry, None]] = {}  # apart, so that one plate listed many times costs no more than many
    entries.reverse()
    while entries:
        entry = entries.pop()
        key = plate_key(entry.plate)
        if key in index:
            shared.setdefault(key, dict.fromkeys(index[key]))[entry] = None
        else:
            index[key] = (entry,)
    index.update((key, tuple(same)) for key, same in shared.items())
    return index
