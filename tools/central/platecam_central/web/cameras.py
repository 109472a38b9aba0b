"""Routes for enrolling, watching and aiming cameras, and opening their gates."""

import asyncio
from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from platecam_central.fleet.alerts import Alert, is_online
from platecam_central.fleet.channel import Channel, Transport
from platecam_central.fleet.opening import TICKET_S, Opening
from platecam_central.fleet.registry import UNSET
from platecam_central.node import Node
from platecam_central.profiles import Profile
from platecam_central.values import Form, Label, from_ms
from platecam_central.web.guards import Admin, CameraName, TheNode
from platecam_central.web.people import Secret
from platecam_central.web.structs import HeartbeatField, ViewField, ZoneField

router = APIRouter(tags=["Cameras"])


class CameraState(BaseModel):
    id: str
    profile: Profile
    state: Literal["online", "offline", "new", "revoked"] = Field(description="`new` has never spoken")
    transport: Transport | None
    last_seen: datetime | None
    alerts: list[Alert]
    heartbeat: HeartbeatField | None
    usual_read_rate: float | None
    lists_version: str = Field(description="What it should hold")
    lists_current: bool
    zone: ZoneField | None = Field(description="As drawn here; null leaves the camera's own")
    zone_current: bool


class CameraAlert(Alert):
    camera: str | None = Field(description="Null for the node's own")


class NewCamera(Profile):
    id: Label


class ZoneForm(Form):
    zone: ZoneField | None = Field(description="Null returns to the zone in the camera's configuration")


class LiveView(BaseModel):
    view: ViewField | None = Field(description="Null until the camera has sent one")


class Ticket(Form):
    ticket: Label = Field(description=f"Good for one opening, by the same user, within {TICKET_S:g} s")


@router.get("/cameras")
async def list_cameras(node: TheNode) -> list[CameraState]:
    return [_state(node, channel) for channel in node.exchange.channels.values()]


@router.get("/alerts")
async def list_alerts(node: TheNode) -> list[CameraAlert]:
    """Empty while all is well."""
    channels = node.exchange.channels.items()
    alerts = [CameraAlert(camera=name, **dict(alert)) for name, channel in channels for alert in node.alerts(channel)]
    if node.mqtt and (trouble := node.mqtt.trouble):
        alerts.insert(0, CameraAlert(camera=None, kind="fault", message=f"No broker: {trouble}"))
    return alerts


@router.post("/cameras", status_code=201)
async def add_a_camera(form: NewCamera, node: TheNode, actor: Admin) -> Secret:
    profile = Profile(**form.model_dump(exclude={"id"}))
    return Secret(token=await node.change(lambda: node.registry.add(actor, form.id, profile)))


@router.get("/cameras/{camera}")
async def get_a_camera(camera: CameraName, node: TheNode) -> CameraState:
    return _state(node, node.exchange.channel(camera))


@router.put("/cameras/{camera}")
async def change_a_camera(camera: CameraName, profile: Profile, node: TheNode, actor: Admin) -> CameraState:
    await node.change(lambda: node.registry.set_profile(actor, camera, profile))
    return await get_a_camera(camera, node)


@router.delete("/cameras/{camera}", status_code=204)
async def remove_a_camera(camera: CameraName, node: TheNode, actor: Admin) -> None:
    """Its visits stay until they expire, and the camera keeps the lists that it has."""
    node.exchange.channel(camera)
    await node.change(lambda: node.registry.remove(actor, camera))


@router.post("/cameras/{camera}/token", status_code=201)
async def replace_its_token(camera: CameraName, node: TheNode, actor: Admin) -> Secret:
    """The old one stops working at once."""
    return Secret(token=await node.change(lambda: node.registry.renew_token(actor, camera)))


@router.delete("/cameras/{camera}/token", status_code=204)
async def revoke_its_token(camera: CameraName, node: TheNode, actor: Admin) -> None:
    await node.change(lambda: node.registry.revoke_token(actor, camera))


@router.get("/cameras/{camera}/events")
async def list_its_health_events(camera: CameraName, node: TheNode) -> list[dict[str, Any]]:
    """The newest 200 events that belong to no visit."""
    node.exchange.channel(camera)
    return await asyncio.to_thread(node.book.health_events, camera)


@router.get("/cameras/{camera}/view")
async def get_its_live_picture(camera: CameraName, node: TheNode) -> LiveView:
    """The camera sends pictures for as long as somebody keeps asking. They are not stored."""
    return LiveView(view=node.exchange.live_view(node.exchange.channel(camera)))


@router.put("/cameras/{camera}/zone")
async def set_its_zone(camera: CameraName, form: ZoneForm, node: TheNode, actor: Admin) -> CameraState:
    await node.change(lambda: node.registry.set_zone(actor, camera, form.zone))
    return await get_a_camera(camera, node)


@router.post("/cameras/{camera}/ticket", status_code=201)
async def get_a_ticket_to_open(camera: CameraName, node: TheNode, actor: Admin) -> Ticket:
    return Ticket(ticket=node.opener.ticket(actor, camera))


@router.post("/cameras/{camera}/open")
async def open_its_gate(camera: CameraName, form: Ticket, node: TheNode, actor: Admin) -> Opening:
    """One pulse, within 5 s or never. A used ticket gets 409, and a camera that is not connected 503."""
    return await node.opener.open(actor, camera, form.ticket)


def _state(node: Node, channel: Channel) -> CameraState:
    camera, status, wanted = channel.camera, channel.status, node.exchange.lists_version(channel)
    speaking: Any = "online" if is_online(channel) else "offline" if channel.last_seen else "new"
    return CameraState(
        id=camera.id,
        profile=camera.profile,
        state=speaking if camera.token_hash else "revoked",
        transport=channel.transport,
        last_seen=from_ms(channel.last_seen) if channel.last_seen else None,
        alerts=node.alerts(channel),
        heartbeat=channel.heartbeat,
        usual_read_rate=channel.usual_read_rate,
        lists_version=wanted,
        lists_current=status is not None and (status.lists_version or UNSET) == wanted,
        zone=camera.zone,
        zone_current=status is not None and (status.zone_version or UNSET) == camera.zone_version,
    )
