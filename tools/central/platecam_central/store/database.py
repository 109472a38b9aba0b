"""Opening the database, bringing it up to date, and taking turns at writing."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import alembic.util
from sqlalchemy import URL, Connection, Engine, create_engine, delete, event, insert, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from platecam.errors import PlatecamError
from platecam_central.store.schema import settings

MIGRATIONS = Path(__file__).parent / "migrations"
SQLITE_FILE = "central.sqlite"
_NODE_LOCK = 0x706C6174
_POOL = {"pool_size": 8, "max_overflow": 48, "hide_parameters": True}  # plates and hashes stay out of error messages
_PRAGMAS = (
    "journal_mode=WAL",
    "journal_size_limit=67108864",
    "synchronous=FULL",  # a camera forgets what we acknowledge, so a commit must outlast a power cut
    "foreign_keys=ON",
    "secure_delete=ON",
)


class Database:
    def __init__(self, state: Path, url: str | None = None) -> None:
        """PostgreSQL at `url`, or else SQLite in the state folder."""
        self.engine = _postgres(url) if url else _sqlite(state / SQLITE_FILE)
        self.is_sqlite = not url
        # One writer at a time on either database. Hold it past a commit to update a copy in memory in the same order.
        self.turn = threading.RLock()
        self._claim: Connection | None = None
        where = self.engine.url.set(query={}).render_as_string(hide_password=True)
        try:
            with self.write() as connection:
                config = alembic.config.Config(attributes={"connection": connection})
                config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                alembic.command.upgrade(config, "head")
        except DBAPIError as error:
            raise PlatecamError(f"database {where}: {str(error.orig).splitlines()[0]}") from None
        except alembic.util.CommandError as error:
            raise PlatecamError(f"database {where} was written by a newer platecam ({error})") from None

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.turn, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would begin only at the first change
            yield connection

    def claim(self) -> None:
        """A node keeps part of the database in memory, so only one may serve it. SQLite has the state folder's lock."""
        if not self.is_sqlite:
            self._claim = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._claim.execute(text("SET lock_timeout = '3s'"))  # a node that was just killed is still letting go
            try:
                self._claim.execute(text("SELECT pg_advisory_lock(:lock)"), {"lock": _NODE_LOCK})
            except DBAPIError:
                raise PlatecamError("another central node is using this database") from None

    def drop_traces(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the rows just deleted."""
        if self.is_sqlite:
            with self.turn, self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._claim:
            self._claim.invalidate()
        self.engine.dispose()


def get_setting(connection: Connection, name: str) -> dict[str, Any]:
    return connection.scalar(select(settings.c.value).where(settings.c.name == name)) or {}


def put_setting(connection: Connection, name: str, value: dict[str, Any]) -> None:
    connection.execute(delete(settings).where(settings.c.name == name))
    connection.execute(insert(settings).values(name=name, value=value))


def _sqlite(path: Path) -> Engine:
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite gives its other files the same mode
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, **_POOL)

    @event.listens_for(engine, "connect")
    def tune(connection: Any, record: Any) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: str) -> Engine:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = URL.create("")
    if address.get_backend_name() not in ("postgres", "postgresql"):
        raise PlatecamError("the database must be given as postgresql://USER:PASSWORD@HOST/NAME")
    address = address.set(drivername="postgresql+psycopg")
    return create_engine(address, pool_pre_ping=True, connect_args={"connect_timeout": 10}, **_POOL)
