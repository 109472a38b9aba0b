"""Background threads. None may die unnoticed, and none may make the frame loop wait."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ThreadGroup:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._failure: BaseException | None = None

    def spawn(self, name: str, work: Callable[[], None], awaited: bool = True) -> None:
        """Run `work`, which returns when `stopping` is set. One that may be inside a long wait is not `awaited`."""

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self._failure = error

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        if awaited:
            self._threads.append(thread)

    def every(self, name: str, period_s: float, work: Callable[[], None]) -> None:
        def repeat() -> None:
            while not self.stopping.wait(period_s):
                work()

        self.spawn(name, repeat)

    def check(self) -> None:
        """Raise what killed a thread: a camera that restarts is better than one that silently does half its job."""
        if self._failure:
            raise self._failure

    def stop(self, patience_s: float = 2.0) -> None:
        self.stopping.set()
        deadline = time.monotonic() + patience_s
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))


_END: Any = object()


class Worker(Generic[T]):
    """Handles items in order on a thread of its own or, with no thread group, at once in the caller's."""

    def __init__(self, threads: ThreadGroup | None, name: str, handle: Callable[[T], None], limit: int) -> None:
        self._handle, self._limit, self._threaded = handle, limit, threads is not None
        self._queue: queue.SimpleQueue[T] = queue.SimpleQueue()
        self._ended = threading.Event()
        if threads:
            threads.spawn(name, self._run, awaited=False)

    @property
    def waiting(self) -> int:
        return self._queue.qsize()

    def offer(self, item: T) -> bool:
        """False if the item was dropped because too many are waiting."""
        if not self._threaded:
            self._handle(item)
        elif self.waiting < self._limit:
            self._queue.put(item)
        else:
            return False
        return True

    def close(self, patience_s: float = 5.0) -> None:
        """Finish what is waiting."""
        if self._threaded:
            self._queue.put(_END)
            self._ended.wait(patience_s)

    def _run(self) -> None:
        try:
            while (item := self._queue.get()) is not _END:
                self._handle(item)
                del item  # it may be a whole frame
        finally:
            self._ended.set()
