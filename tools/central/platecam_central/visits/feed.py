"""Tells open pages about changed visits, as server-sent events."""

import asyncio
import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from pydantic import TypeAdapter
from sqlalchemy.exc import DBAPIError

from platecam_central.visits.book import Visit

MAX_VISITS = 50  # in one message: the newest, as on a page
PAUSE_S = 0.02  # between messages
MAX_UNSENT = 50  # messages to one listener, who is then told to start afresh

RESET = b"event: reset\ndata: {}\n\n"
END = b""

_encode = TypeAdapter(list[Visit]).dump_json


class Feed:
    def __init__(self, fetch: Callable[[Sequence[int]], list[Visit]]) -> None:
        self._fetch = fetch
        self._listeners: set[asyncio.Queue[bytes]] = set()
        self._changed: set[int] = set()
        self._work = asyncio.Event()

    @contextmanager
    def listen(self) -> Iterator[asyncio.Queue[bytes]]:
        messages: asyncio.Queue[bytes] = asyncio.Queue()
        messages.put_nowait(RESET)
        self._listeners.add(messages)
        try:
            yield messages
        finally:
            self._listeners.discard(messages)

    def changed(self, ids: Iterable[int]) -> None:
        if self._listeners:
            self._changed.update(ids)
            self._work.set()

    def send(self, message: bytes) -> None:
        for messages in self._listeners:
            if messages.qsize() >= MAX_UNSENT:
                while not messages.empty():
                    messages.get_nowait()
                messages.put_nowait(RESET)
            messages.put_nowait(message)

    async def run(self) -> None:
        while await self._work.wait():
            self._work.clear()
            ids, self._changed = self._changed, set()
            try:
                if visits := await asyncio.to_thread(self._fetch, heapq.nlargest(MAX_VISITS, ids)):
                    self.send(b"event: visits\ndata: " + _encode(visits) + b"\n\n")
            except DBAPIError:
                self.send(RESET)
            if len(ids) > MAX_VISITS:
                self.send(RESET)
            await asyncio.sleep(PAUSE_S)
