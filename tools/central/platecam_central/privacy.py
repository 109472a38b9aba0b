"""Forgetting: by age, and everything about one plate."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Table, delete, exists, func, select, update

from platecam.core.plates import plate_key
from platecam_central import audit, lists
from platecam_central.audit import Actor
from platecam_central.errors import Invalid
from platecam_central.store import schema
from platecam_central.store.ages import age_clock_ms
from platecam_central.store.database import Database, get_setting, put_setting
from platecam_central.store.schema import entries, events, pictures, visits
from platecam_central.values import DAY_MS, Form
from platecam_central.visits.catalogue import Catalogue

BITE = 100  # rows deleted in one transaction, so that the cameras' events get their turn in between


class Retention(Form):
    """Counted from when the node received a thing, since a camera's clock may be wrong."""

    pictures_days: float = Field(
        default=7, ge=0, le=3650, description="Those of a corrected visit last as long as the visit"
    )
    visits_days: float = Field(default=30, gt=0, le=3650)
    audit_days: float = Field(default=365, ge=1, le=3650)


class Erased(BaseModel):
    visits: int
    pictures: int
    list_entries: int
    audit_lines: int = Field(description="Lines that stay, without their detail")


class Privacy:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._database, self._catalogue = database, catalogue

    def retention(self) -> Retention:
        with self._database.read() as connection:
            return Retention(**get_setting(connection, "retention"))

    def set_retention(self, actor: Actor, retention: Retention) -> None:
        with self._database.write() as connection:
            put_setting(connection, "retention", retention.model_dump())
            detail = ", ".join(f"{name} {days:g}" for name, days in retention)
            audit.record(connection, actor, "retention.change", detail)

    def expire_some(self) -> bool:
        """Delete a bite of what is too old. Returns whether there was any."""
        with self._database.read() as connection:
            now = age_clock_ms(connection)
        limits = {name: int(now - days * DAY_MS) for name, days in self.retention()}
        corrected = exists().where(visits.c.id == pictures.c.visit, visits.c.correction.is_not(None))
        if self._delete(pictures, pictures.c.received, limits["pictures_days"], ~corrected):
            return True
        with self._database.turn:
            if ids := self._delete(visits, visits.c.received, limits["visits_days"]):
                self._catalogue.drop(ids)
                return True
        return bool(
            self._delete(events, events.c.received, limits["visits_days"])
            or self._delete(schema.audit, schema.audit.c.received, limits["audit_days"])
        )

    def erase(self, actor: Actor, plate: str) -> Erased:
        """Every visit ever read as this plate or corrected to it, its list entries, and its traces in the audit log."""
        if not (key := plate_key(plate)):
            raise Invalid("give the plate to erase")
        with self._database.turn:
            with self._database.write() as connection:
                ids = connection.scalars(select(visits.c.id).where(visits.c.all_keys.contains(f" {key} "))).all()
                shown = 0
                for start in range(0, len(ids), BITE):
                    bite = ids[start : start + BITE]
                    shown += connection.execute(select(func.count()).where(pictures.c.visit.in_(bite))).scalar_one()
                    connection.execute(update(events).where(events.c.visit.in_(bite)).values(visit=None, body=None))
                    connection.execute(delete(visits).where(visits.c.id.in_(bite)))
                sites = connection.scalars(delete(entries).where(entries.c.key == key).returning(entries.c.site)).all()
                if sites:
                    lists.bump(connection, sites)
                blank = update(schema.audit).where(schema.audit.c.key == key).values(key=None, detail="(erased)")
                lines = connection.execute(blank).rowcount
                erased = Erased(visits=len(ids), pictures=shown, list_entries=len(sites), audit_lines=lines)
                detail = f"{erased.visits} visits, {erased.list_entries} list entries"
                audit.record(connection, actor, "plate.erase", detail)
            self._catalogue.drop(ids)
            self._database.drop_traces()
        return erased

    def _delete(self, table: Table, time: ColumnElement[int], before: int, *more: ColumnElement[bool]) -> Sequence[int]:
        with self._database.read() as connection:
            ids = connection.scalars(select(table.c.id).where(time < before, *more).order_by(time).limit(BITE)).all()
        if ids:
            with self._database.write() as connection:
                connection.execute(delete(table).where(table.c.id.in_(ids), time < before))
        return ids
