"""Routes for who is inside, and the charts."""

from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from platecam_central.errors import Invalid, NotFound
from platecam_central.node import Node
from platecam_central.profiles import Profile
from platecam_central.values import Label, from_ms, now_ms
from platecam_central.visits import stays
from platecam_central.visits.book import Visit
from platecam_central.web.guards import TheNode

router = APIRouter(tags=["Occupancy"])


class Site(BaseModel):
    name: str
    cameras: list[str]
    sees_exits: bool = Field(description="Without a camera that does, nobody ever leaves")


class Stay(BaseModel):
    entry: Visit
    exit: Visit | None
    seconds: int | None = Field(description="So far, while inside; null if it left unseen")


class StayPage(BaseModel):
    stays: list[Stay]
    total: int
    inside: int
    median_seconds: int | None = Field(description="Of all the site's stays whose exit was seen")


class Chart(BaseModel):
    """Each list has one number for each hour or day."""

    starts: list[datetime]
    visits: dict[str, list[int]] = Field(description="By outcome")
    entries: list[int]
    exits: list[int]
    most_inside: list[int]


@router.get("/sites")
async def list_sites(node: TheNode) -> list[Site]:
    names = sorted({channel.camera.profile.site for channel in node.exchange.channels.values()})
    return [
        Site(name=name, cameras=list(cameras), sees_exits=any(map(_sees_exits, cameras.values())))
        for name in names
        for cameras in [_cameras(node, name)]
    ]


@router.get("/stays")
def list_stays(
    node: TheNode,
    site: Label = "main",
    state: Literal["inside", "left"] = "inside",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> StayPage:
    """Entries paired with exits, by the latest passage first."""
    paired, now = stays.pair(node.catalogue, _cameras(node, site)), now_ms()
    places = np.flatnonzero((paired.end == stays.NEVER) == (state == "inside"))
    latest = (paired.start if state == "inside" else paired.end)[places]
    shown = places[np.argsort(-latest)[offset : offset + limit]]
    visits = {
        visit.id: visit for visit in node.book.by_ids([*paired.entry[shown].tolist(), *paired.exit[shown].tolist()])
    }
    seconds = (np.where(paired.end == stays.NEVER, now, paired.end) - paired.start).clip(0) // 1000
    whole = seconds[paired.exit > 0]
    found = [
        Stay(
            entry=visits[paired.entry[place]],
            exit=visits.get(paired.exit[place]),
            seconds=seconds[place] if state == "inside" or paired.exit[place] else None,
        )
        for place in shown
        if paired.entry[place] in visits
    ]
    inside, median = int(np.count_nonzero(paired.end == stays.NEVER)), int(np.median(whole)) if len(whole) else None
    return StayPage(stays=found, total=len(places), inside=inside, median_seconds=median)


@router.get("/chart")
def chart_traffic_and_occupancy(
    node: TheNode,
    site: Label = "main",
    step: stays.Step = "hour",
    count: Annotated[int, Query(ge=1, le=1000, description="So many steps, up to now")] = 24,
    timezone: Annotated[Label, Query(description="Where the days begin, such as Europe/Vienna")] = "UTC",
) -> Chart:
    try:
        zone = ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise Invalid(f"{timezone!r} is not a time zone such as Europe/Vienna") from None
    cameras, bounds = _cameras(node, site), stays.edges(from_ms(now_ms()), step, count, zone)
    paired = stays.pair(node.catalogue, cameras)
    return Chart(
        starts=[from_ms(bound) for bound in bounds[:-1].tolist()],
        visits=stays.traffic(node.catalogue, cameras, bounds),
        entries=np.histogram(paired.start, bounds)[0].tolist(),
        exits=np.histogram(paired.end[paired.exit > 0], bounds)[0].tolist(),
        most_inside=stays.peaks(paired, bounds),
    )


def _cameras(node: Node, site: str) -> dict[str, Profile]:
    profiles = {name: channel.camera.profile for name, channel in node.exchange.channels.items()}
    if cameras := {name: profile for name, profile in profiles.items() if profile.site == site}:
        return cameras
    raise NotFound("no camera is at this site")


def _sees_exits(profile: Profile) -> bool:
    return profile.role == "exit" or (profile.role == "entry" and profile.outward is not None)
