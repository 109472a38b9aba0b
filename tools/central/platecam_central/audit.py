"""Who did what. A line is written in the transaction of the change that it records."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, insert, select

from platecam_central.store.ages import age_clock_ms
from platecam_central.store.database import Database
from platecam_central.store.schema import audit
from platecam_central.values import from_ms, now_ms


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    address: str = ""


COMMAND_LINE = Actor("(command line)")


class AuditLine(BaseModel):
    id: int
    time: datetime
    user: str
    address: str
    action: str
    detail: str


def record(connection: Connection, actor: Actor, action: str, detail: str = "", key: str | None = None) -> None:
    """A `detail` that names a plate needs that plate's `key`, so that erasing the plate finds it."""
    line = {"at": now_ms(), "user": actor.name, "address": actor.address, "action": action, "detail": detail}
    connection.execute(insert(audit), {**line, "key": key, "received": age_clock_ms(connection)})


def note(database: Database, actor: Actor, action: str, detail: str = "") -> None:
    """For an act that changes nothing in the database."""
    with database.write() as connection:
        record(connection, actor, action, detail)


def lines(database: Database, before: int | None, limit: int) -> list[AuditLine]:
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    with database.read() as connection:
        rows = connection.execute(query.where(audit.c.id < before) if before else query)
        return [AuditLine(time=from_ms(row.at), **row._asdict()) for row in rows]
