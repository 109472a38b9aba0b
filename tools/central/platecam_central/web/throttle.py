"""Slows down the guessing of passwords."""

import math
import time

from fastapi import HTTPException
from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from platecam_central.audit import Actor

# The limit for a name alone is high, so that a stranger at one address cannot lock its owner out.
NAME_AT_ADDRESS, ADDRESS, NAME = parse("5 per 5 minutes"), parse("20 per minute"), parse("100 per hour")


class Throttle:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def attempt(self, actor: Actor) -> None:
        """Counts before the password is checked, so that guesses made in parallel gain nothing."""
        counts = (ADDRESS, [actor.address]), (NAME_AT_ADDRESS, [actor.address, actor.name]), (NAME, [actor.name])
        for limit, who in counts:
            if not self._limiter.hit(limit, *who):
                wait_s = math.ceil(self._limiter.get_window_stats(limit, *who).reset_time - time.time())
                raise HTTPException(429, f"too many attempts; try again in {wait_s} s", {"Retry-After": str(wait_s)})

    def succeeded(self, actor: Actor) -> None:
        self._limiter.clear(NAME_AT_ADDRESS, actor.address, actor.name)
        self._limiter.clear(NAME, actor.name)
