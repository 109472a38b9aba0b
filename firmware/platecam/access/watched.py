"""A list file on the camera, reloaded when it changes. A broken file never replaces a good list."""

import sys
from contextlib import suppress
from pathlib import Path

from platecam.access.listfile import MAX_BYTES, ListError, ParsedList, parse_list
from platecam.access.lists import Kind, Lists, make_index
from platecam.health import Health
from platecam.state import State

POLL_S = 0.4


def read_list(path: Path) -> tuple[bytes, ParsedList]:
    try:
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
        return data, parse_list(data)
    except OSError as error:
        raise ListError(f"{path}: {error.strerror}") from None
    except ListError as error:
        raise ListError(f"{path}: {error}") from None


class WatchedList:
    def __init__(self, kind: Kind, path: Path, lists: Lists, health: Health, state: State | None) -> None:
        """Raises ListError if the file is broken and `state` has no good copy from an earlier run."""
        self._kind, self._path, self._lists, self._health, self._state = kind, path, lists, health, state
        self._copy_name = f"{kind}.last-good.csv"
        self._unsaved: bytes | None = None
        self._loaded = self._seen = self._stamp()
        try:
            self._load()
        except ListError as error:
            copy = state.read(self._copy_name) if state else None
            if copy is None:
                raise
            lists.replace("file", {kind: [make_index(parse_list(copy).entries)]})
            self._complain(error)

    def poll(self) -> None:
        """Call every POLL_S. A file is read only once it has held still, so never half-written."""
        before, self._seen = self._seen, self._stamp()
        if self._seen == before != self._loaded:
            self._loaded = self._seen
            try:
                self._load()
            except ListError as error:
                self._complain(error)

    def save(self) -> None:
        """Keep a copy of the last good list, for a restart that finds the file broken."""
        if self._state and (data := self._unsaved) is not None:
            with suppress(OSError):  # a full disk: try again next time
                self._state.write(self._copy_name, data)
                if self._unsaved is data:
                    self._unsaved = None

    def _load(self) -> None:
        data, parsed = read_list(self._path)
        self._lists.replace("file", {self._kind: [make_index(parsed.entries)]})
        self._unsaved = data if self._state else None
        self._health.set(f"{self._kind}_list")
        for warning in parsed.warnings:
            print(f"platecam: {self._path}: {warning}", file=sys.stderr)

    def _complain(self, error: ListError) -> None:
        self._health.set(f"{self._kind}_list", "broken", f"{error}; the last good list stays in force")

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
