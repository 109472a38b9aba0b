"""Carries out the central node's commands, and keeps its lists and zone over restarts."""

import math
import threading
import time
from contextlib import suppress

import msgspec

from platecam.access.listfile import MAX_ENTRIES, ListError, parse_kept
from platecam.access.lists import Index, Kind, Lists, make_index
from platecam.core import protocol
from platecam.core.errors import PlatecamError
from platecam.core.ids import new_id
from platecam.core.protocol import Open, Result, SetLists, SetZone, StartView, Status
from platecam.core.zone import Zone
from platecam.report.links import OpenGate
from platecam.runtime.state import State

LISTS_FILE, ZONE_FILE = "central-lists.json", "central-zone.json"

Part = tuple[Index, Index]  # a text's entries, and the blocks among an allow list's rows


class _Named(msgspec.Struct):
    id: protocol.Id


class RemoteControl:
    def __init__(self, lists: Lists, state: State | None, open_gate: OpenGate | None) -> None:
        self.zone: Zone | None = None  # the node's, which overrides the configured one
        self.session = new_id()
        self._lists, self._state, self.open_gate = lists, state, open_gate
        self._lists_version: str | None = None
        self._zone_version: str | None = None
        self._broken_lists: str | None = None
        self._parts: dict[tuple[Kind, str], Part] = {}  # of the lists in force, by their text
        self._view_until = self._view_period_s = self._next_view = 0.0
        self._opened: dict[str, int] = {}  # command id: when it lapses
        self._unsaved: dict[str, protocol.Command] = {}
        self._lock, self._open_lock = threading.Lock(), threading.Lock()
        for name in (LISTS_FILE, ZONE_FILE):
            with suppress(protocol.ProtocolError):  # a damaged copy reports no version, so the node sends it again
                for raw in protocol.decode_downlink((state and state.read(name)) or b"").commands:
                    if isinstance(command := protocol.decode_command(raw), SetLists | SetZone):
                        self._obey(msgspec.structs.replace(command, replaces=None))
        self._unsaved.clear()

    def status(self) -> Status:
        return Status(self.session, _clock_ms(), self._lists_version, self._zone_version)

    def obey(self, raw: msgspec.Raw) -> Result | None:
        """May be called from any thread. None where an answer would only bring the same command again."""
        try:
            return self._obey(protocol.decode_command(raw))
        except protocol.ProtocolError as error:
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                return Result(msgspec.json.decode(raw, type=_Named).id, False, str(error)[:200])
            return None

    def _obey(self, command: protocol.Command) -> Result | None:
        try:
            match command:
                case SetLists():
                    with self._lock:
                        if command.lists_version != self._lists_version:
                            if command.replaces != self._lists_version or command.lists_version == self._broken_lists:
                                return None
                            self._set_lists(command)
                case SetZone():
                    if self._zone_version not in (command.replaces, command.zone_version):
                        return None
                    self.zone, self._zone_version = command.zone, command.zone_version
                    self._unsaved[ZONE_FILE] = command
                case StartView():
                    self._view_until, self._view_period_s = time.monotonic() + command.seconds, 1 / command.fps
                    self._next_view = 0.0
                case Open():
                    with self._open_lock:
                        self._open(command)
        except PlatecamError as error:
            return Result(command.id, False, str(error))
        return Result(command.id, True)

    def _set_lists(self, command: SetLists) -> None:
        parts: dict[tuple[Kind, str], Part] = {}
        try:
            allow, block = self._indexed("allow", command.allow, parts), self._indexed("block", command.block, parts)
        except ListError:
            self._broken_lists = command.lists_version
            raise
        block += (blocks for _, blocks in parts.values() if blocks)
        self._lists.replace("central", {"allow": allow, "block": block})
        self._parts, self._lists_version, self._unsaved[LISTS_FILE] = parts, command.lists_version, command

    def _indexed(self, kind: Kind, texts: list[str], parts: dict[tuple[Kind, str], Part]) -> list[Index]:
        """One list's parts, which are also added to `parts`."""
        indexes, plates = [], 0
        for text in texts:
            if not (part := parts.get((kind, text)) or self._parts.get((kind, text))):
                parsed = parse_kept(text, kind)
                part = make_index(parsed.entries), make_index(parsed.blocks)
            parts[kind, text] = part
            indexes.append(part[0])
            if (plates := plates + max(sum(map(len, part)), 1)) > MAX_ENTRIES:
                raise ListError(f"the list has more than {MAX_ENTRIES:,} entries")
        return indexes

    def _open(self, command: Open) -> None:
        now_ms = _clock_ms()
        self._opened = {name: lapses for name, lapses in self._opened.items() if lapses >= now_ms}
        if command.session != self.session:
            raise PlatecamError("the camera has restarted since")
        if not now_ms <= command.expires_ms <= now_ms + protocol.MAX_OPEN_MS:
            raise PlatecamError("expired" if command.expires_ms < now_ms else "valid for too long")
        if command.id in self._opened:
            raise PlatecamError("this command was received before")
        self._opened[command.id] = now_ms + 40 * protocol.MAX_OPEN_MS
        if not self.open_gate:
            raise PlatecamError("this camera is not live")
        self.open_gate(command.by, command.id)

    def view_due(self) -> bool:
        now = time.monotonic()
        if not self._next_view <= now < self._view_until:
            return False
        self._next_view = now + self._view_period_s
        return True

    def save(self) -> None:
        """Call now and then: a slow or full disk then holds up no command."""
        for name in list(self._unsaved) if self._state else ():
            command = self._unsaved.pop(name)
            try:
                assert self._state
                self._state.write(name, protocol.encode(protocol.downlink(commands=[command])))
            except OSError:
                self._unsaved.setdefault(name, command)


def _clock_ms() -> int:
    return math.floor(time.monotonic() * 1000)
