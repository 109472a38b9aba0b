"""Random secrets. They are too long to guess, so a fast hash is enough to store them."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_hex(24)


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
