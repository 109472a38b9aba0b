"""Gathers the events of all cameras into shared commits, since a commit costs far more than an event."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from platecam_central.errors import Unavailable
from platecam_central.visits.arrival import Arrival

BATCH_EVENTS = 512
COMMIT_EVERY_S = 0.03  # at most; longer: less processor time under load, later acknowledgements
MAX_WAITING_BYTES = 256 * 2**20
MAX_WAITING_BYTES_A_CAMERA = 16 * 2**20

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, commit: Callable[[Sequence[Arrival]], list[int]], changed: Callable[[list[int]], None]) -> None:
        self._commit, self._changed = commit, changed
        self._queue: deque[tuple[list[Arrival], asyncio.Future[bool]]] = deque()
        self._work = asyncio.Event()
        self._waiting: Counter[str] = Counter()
        self._waiting_bytes = 0
        self._failing = False

    async def store(self, arrivals: list[Arrival]) -> None:
        """Returns once one camera's events are committed. Raises Unavailable if they may not be."""
        camera, size = arrivals[0].camera, sum(arrival.size for arrival in arrivals)
        if self._waiting_bytes > MAX_WAITING_BYTES or self._waiting[camera] > MAX_WAITING_BYTES_A_CAMERA:
            raise Unavailable("too many events are waiting to be stored")
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._queue.append((arrivals, done))
        self._work.set()
        self._waiting[camera] += size
        self._waiting_bytes += size
        try:
            if not await done:
                raise Unavailable("the database cannot store events now")
        finally:
            self._waiting[camera] -= size
            self._waiting_bytes -= size

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1, "intake") as writer:  # its own thread: busy pages must not starve it
            while await self._work.wait():
                next_commit = loop.time() + COMMIT_EVERY_S
                batch: list[Arrival] = []
                callers = []
                while self._queue and len(batch) < BATCH_EVENTS:
                    arrivals, done = self._queue.popleft()
                    batch += arrivals
                    callers.append(done)
                visits = await loop.run_in_executor(writer, self._try, batch)
                for done in callers:
                    if not done.cancelled():
                        done.set_result(visits is not None)
                self._changed(visits or [])
                if len(batch) < BATCH_EVENTS:
                    await asyncio.sleep(next_commit - loop.time())
                if not self._queue:
                    self._work.clear()

    def _try(self, batch: list[Arrival]) -> list[int] | None:
        try:
            visits = self._commit(batch)
        except Exception as error:  # whatever it was, the cameras keep their events and send them again
            if not self._failing:
                log.error("events cannot be stored: %s", str(error).partition("\n")[0])
            self._failing = True
            return None
        if self._failing:
            log.info("events are being stored again")
        self._failing = False
        return visits
