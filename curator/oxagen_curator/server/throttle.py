"""Rate limits, counted by each server process for itself."""

import math
import time

from limits import RateLimitItem, RateLimitItemPerMinute, RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from oxagen_curator.server.failures import TooMany
from oxagen_steering.settings import ServerSettings

# Long enough to allow a burst, and short enough that a client waits it out by itself.
_WINDOW_SECONDS = 5


class Throttle:
    def __init__(self, settings: ServerSettings) -> None:
        self._counter = FixedWindowRateLimiter(MemoryStorage())
        self._requests = RateLimitItemPerSecond(settings.requests_per_second * _WINDOW_SECONDS, _WINDOW_SECONDS)
        self._failures = RateLimitItemPerMinute(settings.failed_sign_ins_per_minute)

    def count_request(self, token_id: str) -> None:
        self._count(self._requests, token_id, "This token has made too many requests.")

    def count_failed_sign_in(self, address: str) -> None:
        """A good token is never held to this: a whole office may share the address."""
        self._count(self._failures, address, "Too many sign-ins from this address have failed.")

    def _count(self, limit: RateLimitItem, key: str, cause: str) -> None:
        if not self._counter.hit(limit, key):
            wait = self._counter.get_window_stats(limit, key).reset_time - time.time()
            raise TooMany(cause, seconds=max(1, math.ceil(wait)))
