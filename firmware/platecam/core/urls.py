"""Addresses: what kind they are, and how to show one without its secrets."""

import re
from urllib.parse import urlsplit


def is_live(source: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+]*://|/dev/(video|v4l/)", source))


def check_url(url: str, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url)
        good = url.startswith(tuple(f"{scheme}://" for scheme in schemes)) and url.isprintable()
        good = good and bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        good = False
    if not good:
        raise ValueError(
            f"`url` must be {' or '.join(f'{scheme}://' for scheme in schemes)} with a host and a valid port"
        )


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or ""))


def public(url: str) -> str:
    """Scheme, host and port. Passwords and tokens hide in every other part, paths included."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return url
    authority, tail = re.match(r"([^/?#]*)(.*)", rest, re.DOTALL).groups()  # type: ignore[union-attr]
    if "@" in tail:  # an unescaped / in a password, or an @ in the query: either side could be the secret
        return f"{scheme}://..."
    return f"{scheme}://{authority.rpartition('@')[2]}"
