"""`platecam central` as a process of its own, which can be killed and started again at the same address."""

import os
import subprocess
from pathlib import Path

from platecam.core.errors import PlatecamError
from platecam_bench.programs import PLATECAM


class NodeProcess:
    def __init__(self, state: Path, *options: str) -> None:
        self._command = [*PLATECAM, "central", "--state", str(state), *options]
        self.url = ""
        self.start()

    def start(self) -> None:
        """Returns once it answers."""
        port = self.url.rpartition(":")[2] or "0"
        own = {name: value for name, value in os.environ.items() if not name.startswith("PLATECAM_CENTRAL_")}
        self.process = subprocess.Popen([*self._command, "--port", port], stdout=subprocess.PIPE, text=True, env=own)
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise PlatecamError(f"the node ended with status {self.process.wait()}")
        self.url = line.split()[-1]

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()
