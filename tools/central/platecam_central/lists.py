"""The allow and block lists. An entry holds at one site, or at all of them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from platecam.access.listfile import COLUMNS, MAX_ENTRIES, Layout, ListError, parse_list
from platecam.core.entries import Cells, Entry, cells_of, make_entry
from platecam.core.plates import plate_key
from platecam_central import audit
from platecam_central.audit import Actor
from platecam_central.errors import Conflict, Invalid, NotFound
from platecam_central.spreadsheet import csv_chunks
from platecam_central.store.database import Database, get_setting, put_setting
from platecam_central.store.schema import entries
from platecam_central.values import Form, Label, Line

Kind = Literal["allow", "block"]
EVERY_SITE = ""
PREVIEW_ROWS = 100

CELLS = [entries.c[name] for name in COLUMNS]


class EntryForm(Form):
    plate: Line
    name: Line = ""
    valid_from: Line = Field(
        default="", description="A day or a moment, in the site's local time unless it has an offset"
    )
    valid_until: Line = Field(default="", description="A day counts to its end")
    schedule: Line = Field(default="", examples=["Mon-Fri 07:00-19:00; Sat 22:00-02:00"])
    card: Line = Field(default="", description="Wiegand 26, as facility:number")
    site: Label = Field(default=EVERY_SITE, description="Empty is every site")


class ListEntry(BaseModel):
    id: int | None = Field(default=None, description="Null in a preview")
    plate: str
    name: str
    valid_from: str
    valid_until: str
    schedule: str
    card: str
    site: str


class EntryPage(BaseModel):
    entries: list[ListEntry]
    total: int
    revision: int = Field(description="Rises with every change to either list")


class Import(BaseModel):
    """A changed entry counts as one removed and one added."""

    applied: bool
    revision: int
    added: int
    removed: int
    unchanged: int
    blocked: int = Field(description="Rows that an allow list marks as blocked, and that are new to the block list")
    first_added: list[ListEntry]
    first_removed: list[ListEntry]
    first_blocked: list[ListEntry]
    warnings: list[str]


class Lists:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, kind: Kind, text: str, offset: int, limit: int) -> EntryPage:
        """`text` is part of a plate or a name."""
        where = entries.c.kind == kind
        if text:
            named = entries.c.name.icontains(text, autoescape=True)
            where &= (named | entries.c.key.contains(key)) if (key := plate_key(text)) else named
        query = select(entries).where(where).order_by(entries.c.key, entries.c.id).offset(offset).limit(limit)
        with self._database.read() as connection:
            found = [ListEntry(**row._asdict()) for row in connection.execute(query)]
            total = connection.execute(select(func.count()).where(where)).scalar_one()
            return EntryPage(entries=found, total=total, revision=_revision(connection))

    def as_csv(self, kind: Kind, site: str) -> Iterator[str]:
        with self._database.read() as connection:
            query = select(*CELLS).where(entries.c.kind == kind, entries.c.site == site).order_by(entries.c.key)
            return csv_chunks(list(COLUMNS), connection.execute(query).all())

    def add(self, actor: Actor, kind: Kind, form: EntryForm) -> ListEntry:
        """Adding what is there already changes nothing, so a double click is harmless."""
        row = _row(kind, form.site, _checked(form))
        with self._database.write() as connection:
            number = connection.scalar(select(entries.c.id).filter_by(**row))
            if number is None:
                number = connection.scalar(insert(entries).values(row).returning(entries.c.id))
                _check_length(connection, kind)
                _record(connection, actor, "add", row)
        return ListEntry(id=number, **row)

    def allow_as_seen(self, actor: Actor, plate: str, site: str, name: str) -> ListEntry:
        blocks = (entries.c.kind == "block") & (entries.c.key == plate_key(plate))
        with self._database.read() as connection:
            if connection.scalar(select(entries.c.id).where(blocks, entries.c.site.in_([site, EVERY_SITE]))):
                raise Conflict(f"{plate} is on the block list, and a block wins; change it there")
        return self.add(actor, "allow", EntryForm(plate=plate, site=site, name=name))

    def change(self, actor: Actor, kind: Kind, number: int, form: EntryForm) -> ListEntry:
        row = _row(kind, form.site, _checked(form))
        with self._database.write() as connection:
            _record(connection, actor, "change_from", _stored(connection, kind, number))
            connection.execute(update(entries).where(entries.c.id == number).values(row))
            _record(connection, actor, "change_to", row)
        return ListEntry(id=number, **row)

    def remove(self, actor: Actor, kind: Kind, number: int) -> None:
        with self._database.write() as connection:
            _record(connection, actor, "remove", _stored(connection, kind, number))
            connection.execute(delete(entries).where(entries.c.id == number))

    def take_file(
        self, actor: Actor, kind: Kind, site: str, data: bytes, layout: Layout, replace: bool, revision: int | None
    ) -> Import:
        """Only previews, unless given the `revision` that the preview showed.

        The file's plates get the file's entries, which for a blocked or inactive row are none. The site's other plates
        stay, or with `replace` go. An allow list's blocked rows are added to the block list, and never leave it here.
        """
        try:
            parsed = parse_list(data, kind, layout)
        except ListError as error:
            raise Invalid(str(error)) from None
        if not (parsed.entries or parsed.blocks or parsed.inactive):
            raise Invalid(f"the file holds no plate to {kind}")
        wanted, blocks = _keyed(parsed.entries), _keyed(parsed.blocks)
        keys = {*wanted.values(), *blocks.values(), *_keyed(parsed.inactive).values()}
        with self._database.read() if revision is None else self._database.write() as connection:
            current = _revision(connection)
            if revision not in (None, current):
                raise Conflict("the lists have changed since the preview; preview the file again")
            held = _held(connection, kind, site, None if replace else keys)
            going = {number: cells for number, cells in held.items() if cells not in wanted}
            coming = _lacking(wanted, held)
            blocking = _lacking(blocks, _held(connection, "block", site, set(blocks.values()))) if blocks else []
            _check_length(connection, kind, len(coming) - len(going))
            if blocking:
                _check_length(connection, "block", len(blocking))
            if revision is not None and (coming or going or blocking):
                if going:
                    by_id = delete(entries).where(entries.c.id == bindparam("number"))
                    connection.execute(by_id, [{"number": number} for number in going])
                rows = [_row(kind, site, cells, wanted[cells]) for cells in coming]
                if rows := rows + [_row("block", site, cells, blocks[cells]) for cells in blocking]:
                    connection.execute(insert(entries), rows)
                current = bump(connection, [site])
                counts = f"{len(coming)} added, {len(going)} removed"
                counts += f", {len(blocking)} blocked" if blocking else ""
                detail = f"{counts}, at {site or 'every site'}; revision {current}"
                audit.record(connection, actor, f"{kind}.import", detail)

        def first(kind: Kind, rows: Iterable[Cells]) -> list[ListEntry]:
            return [ListEntry(**_row(kind, site, cells)) for cells in islice(rows, PREVIEW_ROWS)]

        return Import(
            applied=revision is not None,
            revision=current,
            added=len(coming),
            removed=len(going),
            unchanged=len(wanted) - len(coming),
            blocked=len(blocking),
            first_added=first(kind, coming),
            first_removed=first(kind, going.values()),
            first_blocked=first("block", blocking),
            warnings=parsed.warnings,
        )


def _keyed(found: list[Entry]) -> dict[Cells, str]:
    return {cells_of(entry): plate_key(entry.plate) for entry in found}


def _held(connection: Connection, kind: Kind, site: str, keys: set[str] | None) -> dict[int, Cells]:
    """By id, a site's entries: those with these keys, or all."""
    scope = select(entries.c.id, entries.c.key, *CELLS).where(entries.c.kind == kind, entries.c.site == site)
    return {row[0]: tuple(row[2:]) for row in connection.execute(scope) if keys is None or row[1] in keys}


def _lacking(wanted: Iterable[Cells], held: dict[int, Cells]) -> list[Cells]:
    there = set(held.values())
    return [cells for cells in wanted if cells not in there]


def bump(connection: Connection, sites: Iterable[str]) -> int:
    """Note a change to the entries of these sites, and return the new revision."""
    revision = _revision(connection) + 1
    put_setting(connection, "list_revisions", revisions(connection) | dict.fromkeys(sites, revision))
    return revision


def revisions(connection: Connection) -> dict[str, int]:
    """For each site, the revision of its last change."""
    return get_setting(connection, "list_revisions")


def _revision(connection: Connection) -> int:
    return max(revisions(connection).values(), default=0)


def _checked(form: EntryForm) -> Cells:
    try:
        return cells_of(make_entry(**form.model_dump(exclude={"site"})))
    except ValueError as error:
        raise Invalid(str(error)) from None


def _row(kind: Kind, site: str, cells: Cells, key: str | None = None) -> dict[str, Any]:
    return dict(zip(COLUMNS, cells, strict=True), kind=kind, site=site, key=key or plate_key(cells[0]))


def _stored(connection: Connection, kind: Kind, number: int) -> dict[str, Any]:
    if row := connection.execute(select(entries).where(entries.c.id == number, entries.c.kind == kind)).first():
        return row._asdict()
    raise NotFound("there is no such entry")


def _check_length(connection: Connection, kind: Kind, more: int = 0) -> None:
    if connection.execute(select(func.count()).where(entries.c.kind == kind)).scalar_one() + more > MAX_ENTRIES:
        raise Invalid(f"the {kind} list would have more than the {MAX_ENTRIES:,} entries that a camera takes")


def _record(connection: Connection, actor: Actor, verb: str, row: dict[str, Any]) -> None:
    limits = [f"{name.replace('_', ' ')} {row[name]}" for name in (*list(COLUMNS)[1:], "site") if row[name]]
    detail = f"{', '.join([row['plate'], *limits])}; revision {bump(connection, [row['site']])}"
    audit.record(connection, actor, f"{row['kind']}.{verb}", detail, row["key"])
