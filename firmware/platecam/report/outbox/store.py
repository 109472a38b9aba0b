"""The outbox's SQLite file. Every method may raise sqlite3.Error, and then has changed nothing."""

import json
import math
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from platecam.core.ageing import AgeClock
from platecam.core.clock import EARLIEST
from platecam.core.protocol import Record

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
# The clock of `events.stored`, and the newest event when it was saved. It is made when first written and leaves VERSION
# alone, so that an outbox without it opens on a full disk, and one with it opens after a rollback.
_CLOCK_SCHEMA = "CREATE TABLE IF NOT EXISTS clock (id INTEGER PRIMARY KEY, reading BLOB NOT NULL, last_seq INTEGER)"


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
            self._clock, self._clock_saved_s = self._read_clock().now(), -math.inf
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

    def add(self, records: Sequence[Record]) -> None:
        stored = self._now_s()
        with self._writing() as db:
            for record in records:
                event = record.event["id"], stored, json.dumps(record.event)
                added = db.execute("INSERT OR IGNORE INTO events (id, stored, body) VALUES (?, ?, ?)", event)
                if added.rowcount:
                    seq = added.lastrowid
                    db.execute("INSERT INTO pending SELECT name, ? FROM links", (seq,))
                    if record.scene or record.plate:
                        db.execute("INSERT INTO pictures VALUES (?, ?, ?)", (seq, record.scene, record.plate))
            self._write_clock(db)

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

    def drop_picture(self, older_than_s: float = -math.inf) -> bool:
        """Delete the oldest event's pictures, if it is that old."""
        oldest = "SELECT seq FROM events WHERE seq = (SELECT min(seq) FROM pictures) AND stored < ?"
        before = self._now_s() - older_than_s
        with self._writing() as db:
            return bool(db.execute(f"DELETE FROM pictures WHERE seq = ({oldest})", (before,)).rowcount)

    def drop_events(self, older_than_s: float = -math.inf) -> tuple[int, int]:
        """Delete some of the oldest events. Returns how many, and how many of those a link was still owed."""
        oldest = f"seq IN (SELECT seq FROM events WHERE stored < ? ORDER BY stored LIMIT {DELETE_AT_ONCE})"
        before = self._now_s() - older_than_s
        with self._writing() as db:
            (owed,) = db.execute(f"SELECT count(DISTINCT seq) FROM pending WHERE {oldest}", (before,)).fetchall()[0]
            return db.execute(f"DELETE FROM events WHERE {oldest}", (before,)).rowcount, owed

    def save_clock(self, after_s: float = 0.0) -> None:
        """Unless it was saved within `after_s`, or nothing is growing old. A failure only makes things last longer."""
        now_s = self._now_s()
        if now_s - self._clock_saved_s >= after_s and self._one("SELECT EXISTS (SELECT 1 FROM events)"):
            self._clock_saved_s = now_s
            with suppress(sqlite3.Error), self._writing() as db:
                self._write_clock(db)

    def _now_s(self) -> float:
        with self._lock:
            self._clock = self._clock.now()
            return self._clock.time_s

    def _write_clock(self, db: sqlite3.Connection) -> None:
        db.execute(_CLOCK_SCHEMA)
        reading = msgspec.json.encode(self._clock)
        db.execute("REPLACE INTO clock SELECT 1, ?, max(seq) FROM events", (reading,))

    def _read_clock(self) -> AgeClock:
        """Events that came without a reading are from a release that stamped them with the time of day."""
        with self._writing() as db:
            last_seq, newest_s = db.execute("SELECT max(seq), max(stored) FROM events").fetchall()[0]
            if last_seq is None:
                return AgeClock(time.time())  # near the time of day, for such a release after a rollback
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'clock'").fetchall():
                for (reading,) in db.execute("SELECT reading FROM clock WHERE last_seq >= ?", (last_seq,)).fetchall():
                    with suppress(msgspec.DecodeError):
                        return msgspec.json.decode(reading, type=AgeClock)
            start_s = min(newest_s, time.time())  # either may be wrong, and the earlier one deletes nothing early
            db.execute("UPDATE events SET stored = ?1 WHERE stored > ?1 OR stored < ?2", (start_s, EARLIEST))
            return AgeClock(start_s)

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
