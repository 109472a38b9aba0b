"""Finds and runs other programs."""

import os
import shutil
import subprocess
import sys

from platecam.core.errors import PlatecamError

PLATECAM = sys.executable, "-m", "platecam"
# Debian's packages, by the start of the program's name.
_PACKAGES = {"cc": "gcc", "ld.lld": "lld", "llvm": "llvm", "qemu": "qemu-user", "systemd": "systemd"}
_PACKAGES |= {"mosquitto": "mosquitto", "unshare": "util-linux", "initdb": "postgresql"}


class MissingTool(PlatecamError):
    pass


def tool(name: str) -> str:
    """The program's path; of Debian's numbered LLVM tools, the newest. Raises MissingTool."""
    path = os.pathsep.join([os.environ["PATH"], os.path.dirname(sys.executable), "/usr/sbin"])
    for each in (*(f"{name}-{version}" for version in range(30, 13, -1)), name):
        if found := shutil.which(each, path=path):
            return found
    package = next((package for start, package in _PACKAGES.items() if name.startswith(start)), name)
    remedy = "conda-forge has it" if name == "mediamtx" else f"apt install {package}"
    raise MissingTool(f"{name} is not installed: {remedy}")


def output_of(*command: object, stdin: bytes = b"") -> bytes:
    """Raises PlatecamError with the command's last words if it fails, and the rest as a note."""
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip() or f"{command[0]} ended with status {done.returncode}"
        error = PlatecamError(said.splitlines()[-1])
        error.add_note(said)
        raise error
    return done.stdout
