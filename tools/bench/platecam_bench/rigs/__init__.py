"""What stands around a camera in the tests and the soak. Every server listens on loopback only."""

import socket
import time
from collections.abc import Callable
from typing import Self, TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], seconds: float = 30, what: str = "", every_s: float = 0.01) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what or condition}")
        time.sleep(every_s)
    return result


class Server:
    """Stops at the end of a `with` block."""

    def stop(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
