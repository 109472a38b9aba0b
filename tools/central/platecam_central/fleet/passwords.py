"""Mosquitto's password file, so that the broker knows each camera by the token that the node gave it."""

import base64
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from platecam.core.files import write_whole

_ROUNDS = 101  # as mosquitto_passwd; the tokens are random, so more would add nothing


def broker_hash(password: str) -> str:
    salt = os.urandom(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def write_passwords(path: Path, hashes: Mapping[str, str]) -> None:
    """Readable by the folder's group, and replaced in one step, since the broker may reload at any time."""
    text = "".join(f"{user}:{hashed}\n" for user, hashed in hashes.items())
    if not path.exists() or path.read_text() != text:
        write_whole(path, text.encode(), 0o640)
