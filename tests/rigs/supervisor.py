"""Stands in for a running systemd in a test root: it starts the real unit's command, and keeps its deadlines."""

import os
import re
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress

_CLIENT = """#!{python} -IS
import socket, sys
with socket.socket(socket.AF_UNIX) as channel:
    channel.connect({address!r})
    channel.sendall(" ".join(sys.argv[1:]).encode() + b"\\n")
    answer = channel.makefile().read()
sys.exit(answer) if answer.startswith("Job") else print(answer)
"""


class Supervisor:
    """`systemctl` is a program for the installer to call. `notes` has what the service sent, and what befell it."""

    def __init__(self, folder):
        self.root, self.systemctl, self.log = folder / "root", folder / "systemctl", folder / "journal"
        self.notes, self.watchdog_s = [], None  # None: the unit's
        self._name, self._process, self._watcher = f"platecam-test-{os.getpid()}-{id(self)}", None, None
        self._active, self._invocation = False, 0
        self.root.mkdir()
        self.systemctl.write_text(_CLIENT.format(python=sys.executable, address="\0" + self._name))
        self.systemctl.chmod(0o755)
        self._server = socketserver.UnixStreamServer("\0" + self._name, self._serve)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def _serve(self, channel, *_):
        verb, answer = channel.makefile().readline().split()[0], ""
        if verb == "restart" and not self.restart():
            answer = "Job for platecam.service failed"
        elif verb == "show":
            answer = f"ActiveState={'active' if self._active else 'failed'}\nInvocationID={self._invocation}"
        channel.sendall(answer.encode())

    def unit(self, name="platecam.service"):
        text = (self.root / "etc/systemd/system" / name).read_text()
        return dict(re.findall(r"^(\w+)=(.*)$", re.sub(r"(?<=[= ])/(opt|etc)/", rf"{self.root}/\1/", text), re.M))

    def restart(self):
        self.stop()
        unit, self._invocation, settled = self.unit(), self._invocation + 1, threading.Event()
        address, period_s = f"{self._name}-{self._invocation}", self.watchdog_s or int(unit["WatchdogSec"])
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        listener.bind("\0" + address)
        environment = {
            "PATH": os.environ["PATH"],
            "NOTIFY_SOCKET": "@" + address,
            "WATCHDOG_USEC": str(period_s * 10**6),
            "STATE_DIRECTORY": str(self.root / "var/lib" / unit["StateDirectory"]),
        }
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                unit["ExecStart"].split(), env=environment, cwd="/", stdout=log, stderr=log, start_new_session=True
            )
        self._watcher = threading.Thread(target=self._watch, args=(listener, period_s, settled), daemon=True)
        self._watcher.start()
        settled.wait()
        return self._active

    def _watch(self, listener, period_s, settled):
        deadline = time.monotonic() + 5 * int(self.unit()["TimeoutStartSec"])  # emulated, or on a busy machine
        listener.settimeout(0.05)
        with listener:
            while True:
                try:
                    self.notes.append(note := listener.recv(99).decode())
                except TimeoutError:
                    if self._process.poll() is not None:
                        break
                    if time.monotonic() > deadline:
                        self.notes.append("killed")
                        os.killpg(self._process.pid, signal.SIGKILL)
                        self._process.wait()
                    continue
                deadline = time.monotonic() + (period_s if note != "STOPPING=1" else 60)
                self._active = note != "STOPPING=1"
                settled.set()
        self._active = False
        self.notes.append(f"status {self._process.returncode}")
        settled.set()

    def stop(self):
        if self._watcher and self._watcher.is_alive():
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGTERM)
            self._watcher.join()

    def admin(self, program, *arguments, python=sys.executable, probation_s=0.5):
        """The command that runs a bundle, or the installed platecam-admin, on this root."""
        start = [python, program] if program else [self.root / "usr/local/bin/platecam-admin"]
        return [*start, "--root", self.root, "--systemctl", self.systemctl, f"--probation={probation_s}", *arguments]

    def close(self):
        self.stop()
        self._server.shutdown()
        self._server.server_close()
