"""Identifiers for events, visits and sessions."""

import os
import time


def new_id() -> str:
    """32 hex digits: the time first, so that a database index on them grows at one end, then 80 random bits."""
    return f"{time.time_ns() // 10**6:012x}{os.urandom(10).hex()}"
