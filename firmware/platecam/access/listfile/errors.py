"""What is said about a list. Whatever a message takes from the file is written with !r, so that it can be left out."""

import re

from platecam.core.errors import PlatecamError

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]""")


class ListError(PlatecamError):
    """The message names the line, the value and the fix."""


def without_cells(message: str) -> str:
    """An error or a warning, fit for a log: any cell, title or sheet may hold a plate or a name."""
    return _QUOTED.sub("[...]", message)
