"""The board's releases, and switching between them so that the gate is never left with one that does not run.

In /opt/platecam, `current` is the release in use and `previous` the one before it. `fallback` exists only while a
switch is unproven, and names the release to return to.
"""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import InstallError
from .release import try_out, unpack

SERVICE = "platecam.service"
_UNITS = SERVICE, "platecam-recover.service"


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise InstallError(f"{' '.join(map(str, command))}: {' '.join(done.stderr.split()) or 'failed'}")
    return done.stdout


def _point(link: Path, target: Path) -> None:
    """Atomic, and on the card when it returns."""
    link.parent.mkdir(parents=True, exist_ok=True)
    draft = link.with_name(f".{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(os.path.relpath(target, link.parent))
    os.sync()
    draft.replace(link)
    os.sync()


def _copy(source: Path, target: Path) -> None:
    if not (target.exists() and target.read_bytes() == source.read_bytes()):
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = shutil.copyfile(source, target.with_name(f".{target.name}.new"))
        os.sync()
        draft.replace(target)


class Board:
    def __init__(self, root: Path, systemctl: str, probation_s: float) -> None:
        self._root, self._systemctl, self._probation_s = root, systemctl, probation_s
        self._home, self.config = root / "opt/platecam", root / "etc/platecam/site.toml"

    def release(self, link: str) -> Path | None:
        return (self._home / link).resolve() if (self._home / link).exists() else None

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self._home.mkdir(parents=True, exist_ok=True)
        with open(self._home / ".lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InstallError("another installation is under way") from None
            try:
                yield
            finally:
                kept = {self.release(link) for link in ("current", "previous", "fallback")}
                for release in set(self._home.resolve().glob("releases/*")) - kept:
                    shutil.rmtree(release.rename(release.with_name(f".{release.name}")))  # never half a release

    def install(self, bundle: Path) -> Path:
        with self._alone():
            try:
                release = unpack(bundle, self._home.resolve() / "releases")
                try_out(release, self.config)
            except InstallError as error:
                raise InstallError(f"{error}; nothing was changed") from None
            self._switch(release)
        return release

    def roll_back(self) -> Path:
        with self._alone():
            if not (release := self.release("fallback") or self.release("previous")):
                raise InstallError("there is no earlier release")
            self._switch(release)
        return release

    def recover(self) -> None:
        """At boot, before the service starts."""
        with self._alone():
            if fallback := self.release("fallback"):
                self._activate(fallback)
                self._end_trial()

    def _switch(self, release: Path) -> None:
        good = self.release("fallback") or self.release("current")
        if good == release or not good:
            self._activate(release)
            self._end_trial()
            self._prove()
            return
        _point(self._home / "fallback", good)
        try:
            self._activate(release)
            self._prove()
        except (InstallError, OSError, KeyboardInterrupt) as error:
            self._activate(good)
            self._end_trial()
            with suppress(InstallError):  # if this fails too, systemd goes on trying
                _run(self._systemctl, "restart", SERVICE)
            cause = str(error) or "interrupted"
            raise InstallError(f"{release.name} did not come up ({cause}); rolled back to {good.name}") from None
        _point(self._home / "previous", good)
        self._end_trial()

    def _end_trial(self) -> None:
        (self._home / "fallback").unlink(missing_ok=True)
        os.sync()

    def _activate(self, release: Path) -> None:
        for source in filter(Path.is_file, (release / "system").rglob("*")):
            _copy(source, self._root / source.relative_to(release / "system"))
        _run("systemd-sysusers", f"--root={self._root}", self._root / "etc/sysusers.d/platecam.conf")
        _run("systemd-tmpfiles", f"--root={self._root}", "--create", self._root / "etc/tmpfiles.d/platecam.conf")
        _copy(release / "site.example.toml", self.config.with_name("site.example.toml"))
        _point(self._home / "current", release)
        for name in ("platecam", "platecam-admin"):
            _point(self._root / "usr/local/bin" / name, self._home / "current/bin" / name)
        _run("systemctl", f"--root={self._root}", "enable", *_UNITS)
        _run(self._systemctl, "daemon-reload")

    def _prove(self) -> None:
        """`restart` returns once the service has reported ready. Then it has to outlast its watchdog."""
        if not self.config.exists():
            return
        _run(self._systemctl, "restart", SERVICE)
        show = self._systemctl, "show", "--property=ActiveState,InvocationID,NRestarts", SERVICE
        first, deadline = _run(*show), time.monotonic() + self._probation_s
        while "ActiveState=active\n" in first and _run(*show) == first:
            if time.monotonic() > deadline:
                return
            time.sleep(0.5)
        raise InstallError("the service stopped soon after its start; see journalctl --namespace=platecam")
