"""The state folder: what a camera keeps over restarts."""

import fcntl
import os
from pathlib import Path

from platecam.core.errors import PlatecamError
from platecam.core.files import write_whole


def default_state(camera: str) -> Path:
    if from_systemd := os.environ.get("STATE_DIRECTORY"):
        return Path(from_systemd.split(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "platecam" / camera


class State:
    """Held by one process at a time, or two cameras would pulse for one car."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = os.open(folder / "lock", os.O_CREAT | os.O_RDONLY, 0o600)
        except OSError as error:
            raise PlatecamError(f"state folder {folder}: {error.strerror}") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise PlatecamError(f"state folder {folder}: another platecam is using it") from None

    @property
    def identity(self) -> str:
        """Differs between folders, and from an earlier folder of the same name."""
        lock = os.fstat(self._lock)
        return f"{lock.st_dev:x}-{lock.st_ino:x}-{lock.st_mtime_ns:x}"

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes) -> None:
        """All or nothing, also over a power cut. Spares the card when nothing has changed."""
        if self.read(name) != data:
            write_whole(self.folder / name, data, 0o600, durable=True)

    def close(self) -> None:
        os.close(self._lock)
