"""What is wrong with the camera just now. Each change is one `health` event."""

import threading
from collections.abc import Callable


class Health:
    def __init__(self, announce: Callable[[str, str, str], None]) -> None:
        self._announce = announce
        self._faults: dict[str, str] = {}
        self._lock = threading.Lock()

    @property
    def faults(self) -> dict[str, str]:
        return self._faults.copy()

    def set(self, subject: str, state: str = "ok", detail: str = "") -> None:
        """May be called from any thread and as often as wanted."""
        with self._lock:
            if self._faults.get(subject, "ok") == state:
                return
            if state == "ok":
                del self._faults[subject]
            else:
                self._faults[subject] = state
        self._announce(subject, state, detail)

    def notice(self, subject: str, state: str, detail: str) -> None:
        """Something that happened once, and has no end to report."""
        self._announce(subject, state, detail)
