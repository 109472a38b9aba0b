"""The two routes that cameras call (docs/messages.md)."""

from typing import Any

from fastapi import APIRouter, Request, Response

from platecam.core import protocol
from platecam_central.fleet.channel import Channel
from platecam_central.fleet.exchange import Exchange
from platecam_central.web.guards import unauthorised
from platecam_central.web.structs import reference

router = APIRouter(tags=["For cameras"], max_body_size=protocol.MAX_UPLINK_BYTES)

SECURITY_SCHEMES = {"CameraToken": {"type": "http", "scheme": "bearer", "description": "From `POST /api/v1/cameras`"}}
_SCHEMA: dict[str, Any] = {
    "security": [{"CameraToken": []}],
    "requestBody": {"required": True, "content": {"application/json": {"schema": reference(protocol.Uplink)}}},
    "responses": {"200": {"content": {"application/json": {"schema": reference(protocol.Downlink)}}}},
}


@router.post(protocol.REPORT_PATH, openapi_extra=_SCHEMA)
async def report(request: Request) -> Response:
    """Answers once the events are committed."""
    exchange, channel = _caller(request)
    return _answer(await exchange.receive(channel, await request.body(), "http"))


@router.post(protocol.POLL_PATH, openapi_extra=_SCHEMA)
async def poll(request: Request) -> Response:
    """Answers when there is a command, or after 20 s."""
    exchange, channel = _caller(request)
    return _answer(await exchange.hold_poll(channel, await request.body()))


def _caller(request: Request) -> tuple[Exchange, Channel]:
    """Called before the body is read, and by hand: resolving dependencies costs as much as the rest of a report."""
    exchange: Exchange = request.app.state.node.exchange
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (channel := exchange.holder_of(token)):
        return exchange, channel
    raise unauthorised("the camera's token is unknown or revoked")


def _answer(downlink: protocol.Downlink) -> Response:
    return Response(protocol.encode(downlink), media_type="application/json")
