"""The outbox's SQLite file. Every method may raise sqlite3.Error, and then has changed nothing."""

import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platecam.protocol import Record

VERSION = 1
JOURNAL_BYTES = (3 * 2**20, 2**18)  # the first that fits; enough to delete one batch
RESERVE_BYTES = 2**18  # free pages for the first results after a disk has filled up
DELETE_AT_ONCE = 50

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, stored REAL NOT NULL,
                     body TEXT NOT NULL);
CREATE INDEX events_by_age ON events (stored);
CREATE TABLE pictures (seq INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, scene BLOB, plate BLOB);
CREATE TABLE links (name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE pending (link TEXT REFERENCES links ON DELETE CASCADE, seq INTEGER REFERENCES events ON DELETE CASCADE,
                      PRIMARY KEY (link, seq)) WITHOUT ROWID;
CREATE INDEX pending_by_event ON pending (seq);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Store:
    """A full disk must not stop deleting. Hence a rollback journal that keeps its space, not a write-ahead log."""

    def __init__(self, path: Path | None, links: Sequence[str]) -> None:
        self._path, self._lock = path, threading.Lock()
        if path and not path.exists():
            path.touch(0o600)
        self._db = db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        try:
            db.executescript(
                "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA foreign_keys = ON; PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY;"
            )
            version = self._one("PRAGMA user_version")
            if version > VERSION:
                raise sqlite3.NotSupportedError(f"written by a newer release (format {version})")
            if not version:
                db.executescript(_SCHEMA)
                if path:
                    self._reserve()
            self._set_links(links)
            self._page_bytes = self._one("PRAGMA page_size")
            self._last_of_earlier_runs = self._one("SELECT coalesce(max(seq), 0) FROM events")
            self.wipe_journal()
        except sqlite3.Error:
            db.close()
            raise

    def _reserve(self) -> None:
        with suppress(sqlite3.Error), self._writing() as db:
            db.execute("INSERT INTO events VALUES (0, '', 0, zeroblob(?))", (RESERVE_BYTES,))
            db.execute("DELETE FROM events")

    def _set_links(self, links: Sequence[str]) -> None:
        """A new link is owed all that is stored, so renaming one loses nothing."""
        with self._writing() as db:
            db.execute("DELETE FROM links WHERE name NOT IN (SELECT value FROM json_each(?))", (json.dumps(links),))
            for link in links:
                if db.execute("INSERT OR IGNORE INTO links VALUES (?)", (link,)).rowcount:
                    db.execute("INSERT INTO pending SELECT ?, seq FROM events", (link,))

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def _one(self, query: str, *values: object) -> int:
        with self._lock:
            return int(self._db.execute(query, values).fetchall()[0][0])

    @property
    def used_bytes(self) -> int:
        return (self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")) * self._page_bytes

    @property
    def backlog(self) -> int:
        return self._one("SELECT count(DISTINCT seq) FROM pending")

    def add(self, records: Sequence[Record], stored: float) -> None:
        with self._writing() as db:
            for record in records:
                event = record.event["id"], stored, json.dumps(record.event)
                added = db.execute("INSERT OR IGNORE INTO events (id, stored, body) VALUES (?, ?, ?)", event)
                if added.rowcount:
                    seq = added.lastrowid
                    db.execute("INSERT INTO pending SELECT name, ? FROM links", (seq,))
                    if record.scene or record.plate:
                        db.execute("INSERT INTO pictures VALUES (?, ?, ?)", (seq, record.scene, record.plate))

    def pending(self, link: str | None, limit: int, limit_bytes: int, skip: Collection[str] = ()) -> list[Record]:
        """The oldest events that `link` has not acknowledged, or with None the oldest of all."""
        owed = "pending JOIN events USING (seq)" if link else "(SELECT ?1 AS link, * FROM events)"
        query = f"""SELECT body, scene, plate FROM {owed} LEFT JOIN pictures USING (seq)
                    WHERE link IS ?1 AND id NOT IN (SELECT value FROM json_each(?2)) ORDER BY seq LIMIT ?3"""
        records: list[Record] = []
        size = 0
        with self._lock:
            rows = self._db.execute(query, (link, json.dumps(list(skip)), limit))
            for body, scene, plate in rows:
                size += len(body) + len(scene or b"") + len(plate or b"")
                if records and size > limit_bytes:
                    break
                records.append(Record(json.loads(body), scene, plate))
            rows.close()
        return records

    def acknowledge(self, link: str, ids: Collection[str]) -> None:
        named = "seq IN (SELECT seq FROM events WHERE id IN (SELECT value FROM json_each(?)))"
        with self._writing() as db:
            listed = json.dumps(list(ids))
            db.execute(f"DELETE FROM pending WHERE link = ? AND {named}", (link, listed))
            owed = "EXISTS (SELECT 1 FROM pending WHERE pending.seq = events.seq)"
            db.execute(f"DELETE FROM events WHERE {named} AND NOT {owed}", (listed,))

    def remove(self, event_id: str) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM events WHERE id = ?", (event_id,))

    def drop_picture(self, before: float = float("inf")) -> bool:
        """Delete the oldest event's pictures, if it was stored before then."""
        oldest = "SELECT seq FROM events WHERE seq = (SELECT min(seq) FROM pictures) AND stored < ?"
        with self._writing() as db:
            return bool(db.execute(f"DELETE FROM pictures WHERE seq = ({oldest})", (before,)).rowcount)

    def drop_events(self, before: float = float("inf")) -> tuple[int, int]:
        """Delete some of the oldest events. Returns how many, and how many of those a link was still owed."""
        oldest = f"seq IN (SELECT seq FROM events WHERE stored < ? ORDER BY stored LIMIT {DELETE_AT_ONCE})"
        with self._writing() as db:
            (owed,) = db.execute(f"SELECT count(DISTINCT seq) FROM pending WHERE {oldest}", (before,)).fetchall()[0]
            return db.execute(f"DELETE FROM events WHERE {oldest}", (before,)).rowcount, owed

    def follow_clock(self, step_s: float) -> None:
        """The time of day has jumped, which makes this run's events neither older nor younger."""
        with self._writing() as db:
            db.execute("UPDATE events SET stored = stored + ? WHERE seq > ?", (step_s, self._last_of_earlier_runs))

    def restamp(self, earliest: float, now: float) -> None:
        """Events stored under a clock that was plainly wrong start their retention now."""
        with self._writing() as db:
            db.execute("UPDATE events SET stored = ?2 WHERE stored < ?1 OR stored > ?2 + 86400", (earliest, now))

    def wipe_journal(self) -> None:
        """The journal holds copies of what was deleted. Overwrite them, without ever giving up its space."""
        if not self._path:
            return
        with self._lock, suppress(OSError):
            descriptor = os.open(f"{self._path}-journal", os.O_CREAT | os.O_RDWR, 0o600)
            with open(descriptor, "r+b", buffering=0) as file:
                if any(file.read(8)):  # a header: SQLite still needs it, to undo a write that failed
                    return
                file.seek(0)
                while block := file.read(2**16):
                    if block != (zeros := bytes(len(block))):
                        os.pwrite(descriptor, zeros, file.tell() - len(block))
                for size in JOURNAL_BYTES if hasattr(os, "posix_fallocate") else ():
                    with suppress(OSError):
                        os.posix_fallocate(descriptor, 0, size)
                        break

    def close(self) -> None:
        with self._lock:
            self._db.close()
