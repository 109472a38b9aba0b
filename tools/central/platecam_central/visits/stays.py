"""Entries paired with exits, and counts over time.

Nothing here is stored. It is worked out from the catalogue when asked for, so a late event, a correction or a
change of a camera's role is right at once, for the past as well.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from platecam_central.profiles import Profile
from platecam_central.values import to_ms
from platecam_central.visits.catalogue import DIRECTIONS, OUTCOMES, Catalogue, Filter
from platecam_central.visits.matching import to_numbers

Times = NDArray[np.int64]
Step = Literal["hour", "day"]

NEVER = np.iinfo(np.int64).max
SAME_PASSAGE_MS = 120_000  # two entries this close are one car seen twice, by two cameras or on a second try


@dataclass(frozen=True, slots=True)
class Stays:
    """One element for each entry."""

    entry: NDArray[np.int64]  # the visit
    exit: NDArray[np.int64]  # the visit, or 0 if no camera saw it leave
    start: Times
    end: Times  # NEVER while inside

    def inside_at(self, times: Times) -> NDArray[np.intp]:
        return np.searchsorted(np.sort(self.start), times, "right") - np.searchsorted(np.sort(self.end), times, "right")


def pair(catalogue: Catalogue, cameras: Mapping[str, Profile]) -> Stays:
    """The stays at one site, given its cameras.

    A stay ends at the plate's next passage. If that is another entry, the exit was missed.
    """
    counting = [name for name, camera in cameras.items() if camera.role != "none"]
    seen = catalogue.extract(
        Filter(cameras=counting), ("id", "at", "camera", "direction", "passed", "checked_out", "key")
    )
    profiles = [cameras.get(name) or Profile() for name in catalogue.camera_numbers()]
    is_exit = np.array([profile.role == "exit" for profile in profiles], bool).take(seen["camera"])
    barrier = np.array([profile.barrier for profile in profiles], bool).take(seen["camera"])
    outward = np.array([DIRECTIONS.get(profile.outward or "", -1) for profile in profiles], int).take(seen["camera"])
    leaves = is_exit | (seen["direction"] == outward)
    plate = to_numbers(seen["key"])

    order = np.flatnonzero((plate != 0) & (leaves | seen["passed"] | ~barrier))
    order = order[np.argsort(seen["at"][order], kind="stable")]
    order = order[np.argsort(plate[order], kind="stable")]
    at, out = seen["at"][order], leaves[order]
    again = (np.diff(plate[order]) == 0) & ~out[1:] & ~out[:-1] & (np.diff(at) < SAME_PASSAGE_MS)
    order = np.delete(order, np.flatnonzero(again) + 1)

    this, following = order[~leaves[order]], np.roll(order, -1)[~leaves[order]]
    ended = (plate[following] == plate[this]) & (this != order[-1:])
    end = np.where(ended, seen["at"][following], NEVER)
    by_hand = seen["checked_out"][this]
    end = np.where(by_hand > 0, np.minimum(end, by_hand), end)
    exits = np.where(ended & leaves[following], seen["id"][following], 0)
    return Stays(seen["id"][this], exits, seen["at"][this], end)


def edges(now: datetime, step: Step, count: int, zone: tzinfo) -> Times:
    """The bounds of the last `count` hours or days on the clock of `zone`; the last is still running."""
    local = now.astimezone(zone)
    if step == "hour":
        hour = local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        bounds = [hour + timedelta(hours=n) for n in range(1 - count, 2)]
    else:
        bounds = [datetime.combine(local.date() + timedelta(days=n), time(), zone) for n in range(1 - count, 2)]
    return np.array([to_ms(bound) for bound in bounds])


def traffic(catalogue: Catalogue, cameras: Collection[str], bounds: Times) -> dict[str, list[int]]:
    """For each outcome, the visits between each two bounds."""
    seen = catalogue.extract(Filter(since=int(bounds[0]), until=int(bounds[-1]), cameras=cameras), ("at", "outcome"))
    return {
        name: np.histogram(seen["at"][seen["outcome"] == code], bounds)[0].tolist() for name, code in OUTCOMES.items()
    }


def peaks(stays: Stays, bounds: Times) -> list[int]:
    """The most cars inside at once between each two bounds."""
    most = stays.inside_at(bounds[:-1])
    starts = np.sort(stays.start[(stays.start >= bounds[0]) & (stays.start < bounds[-1])])
    np.maximum.at(most, np.searchsorted(bounds, starts, "right") - 1, stays.inside_at(starts))
    return most.tolist()
