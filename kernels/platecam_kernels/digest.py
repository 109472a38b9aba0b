"""Tells compiled code from stale code, without importing any compiler."""

import hashlib
import importlib.util
import re
from functools import cache
from pathlib import Path


@cache
def _source(module: str) -> tuple[bytes, tuple[str, ...]]:
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin, module
    source = Path(spec.origin).read_bytes()
    return source, tuple(re.findall(r"\nfrom (platecam[\w.]*) import", source.decode()))


def source_modules(*roots: str) -> list[str]:
    """The modules and, through `from platecam... import`, all that they are compiled from."""
    modules = list(roots)
    for name in modules:  # the list grows as imports are found
        modules += [other for other in dict.fromkeys(_source(name)[1]) if other not in modules]
    return modules


@cache
def source_digest(*roots: str) -> str:
    return hashlib.sha256(b"".join(_source(name)[0] for name in source_modules(*roots))).hexdigest()
