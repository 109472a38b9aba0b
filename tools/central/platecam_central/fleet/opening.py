"""Opening a gate by hand.

A request needs a ticket, good once and for seconds, so neither a retry nor a recording of it opens again.
The command is sent once, and the camera itself refuses it late or twice (protocol.open_command).
"""

import asyncio
import time
from typing import Literal

from pydantic import BaseModel, Field

from platecam.core.ids import new_id
from platecam.core.protocol import open_command
from platecam_central import audit
from platecam_central.audit import Actor
from platecam_central.errors import Conflict, Unavailable
from platecam_central.fleet.alerts import is_online
from platecam_central.fleet.exchange import Exchange
from platecam_central.store.database import Database
from platecam_central.tokens import new_token

TICKET_S = 5.0
VALID_S = 5.0
ANSWER_S = VALID_S + 1


class Opening(BaseModel):
    result: Literal["opened", "refused", "unconfirmed"] = Field(
        description="`unconfirmed`: no answer came. The gate may have opened, but will not open later"
    )
    detail: str = ""
    command: str = Field(description="Also in the camera's `gate` event and the audit log")


class Opener:
    def __init__(self, database: Database, exchange: Exchange) -> None:
        self._database, self._exchange = database, exchange
        self._tickets: dict[tuple[str, str, str], float] = {}

    def ticket(self, actor: Actor, camera: str) -> str:
        self._exchange.channel(camera)
        now, ticket = time.monotonic(), new_token()
        self._tickets = {key: expires for key, expires in self._tickets.items() if expires > now}
        self._tickets[ticket, actor.name, camera] = now + TICKET_S
        return ticket

    async def open(self, actor: Actor, camera: str, ticket: str) -> Opening:
        channel, asked_at, command_id = self._exchange.channel(camera), time.monotonic(), new_id()
        if self._tickets.pop((ticket, actor.name, camera), 0) < asked_at:
            raise Conflict("the ticket is used, lapsed or unknown")
        if not (channel.status and is_online(channel)):
            await self._note(actor, "gate.not_sent", f"{camera}: not connected")
            raise Unavailable("the camera is not connected, and an opening is never kept for later")
        await self._note(actor, "gate.open", f"{camera}, command {command_id}")  # first: none goes out unlogged
        now = time.monotonic()
        left_s = VALID_S - (now - asked_at)  # a slow disk shortens its life rather than delays its end
        command = open_command(command_id, channel.status, now - channel.status_at, actor.name, left_s)
        channel.order(command, left_s)
        self._exchange.nudge(channel)
        answer = await channel.result_of(command, ANSWER_S)
        if answer is None:
            opening = Opening(result="unconfirmed", detail="the camera did not answer", command=command_id)
        else:
            detail = "".join(filter(str.isprintable, answer.detail[:200]))
            opening = Opening(result="opened" if answer.ok else "refused", detail=detail, command=command_id)
        await self._note(actor, f"gate.{opening.result}", f"{camera}, command {command_id} {opening.detail}".strip())
        return opening

    async def _note(self, actor: Actor, action: str, detail: str) -> None:
        await asyncio.to_thread(audit.note, self._database, actor, action, detail)
