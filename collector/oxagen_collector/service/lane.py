"""Jobs that take turns in one worker. All times are monotonic, so that setting the clock changes nothing."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from oxagen_collector.service.outcome import Outcome
from oxagen_collector.service.worker import Worker

_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 900

log = logging.getLogger(__name__)


class Failure(NamedTuple):
    cause: str
    tries: int


def retry_delay(tries: int) -> float:
    """Jittered, so that a team's hosts do not all return to a curator at once."""
    longest = min(_FIRST_RETRY_SECONDS << min(tries - 1, 16), _LONGEST_RETRY_SECONDS)
    return random.uniform(longest / 2, longest)


class Lane:
    def __init__(self, worker: Worker, on_outcome: Callable[[str, Outcome], None], rest_after: float | None) -> None:
        """The worker's process ends once it has been idle for `rest_after` seconds."""
        self.failures: dict[str, Failure] = {}
        self._worker = worker
        self._on_outcome = on_outcome
        self._rest_after = rest_after
        self._changed = threading.Condition()
        self._due: dict[str, float] = {}
        self._running = self._closed = False
        self._thread = threading.Thread(target=self._work, name="lane", daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        with self._changed:
            return not (self._due or self._running)

    def request(self, job: str, within: float = 0) -> None:
        """Requests for one job fold into the earliest, so that a stream of them neither multiplies nor delays it."""
        due = time.monotonic() + within
        with self._changed:
            if due < self._due.get(job, math.inf):
                self._due[job] = due
                self._changed.notify()

    def suggest(self, job: str, within: float = 0) -> None:
        """A request that leaves a failing job to its own, growing, delays."""
        if job not in self.failures:
            self.request(job, within)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._worker.close()
        self._thread.join(5)

    def _work(self) -> None:
        while job := self._next_job():
            outcome = self._worker.run(job)
            if self._closed:
                return
            self._record(job, outcome)
            try:
                self._on_outcome(job, outcome)
            except Exception:
                log.exception("Could not follow up on %s:", job)

    def _next_job(self) -> str | None:
        with self._changed:
            self._running = False
            rest_at = time.monotonic() + (math.inf if self._rest_after is None else self._rest_after)
            while not self._closed:
                now, first = time.monotonic(), min(self._due.values(), default=math.inf)
                if first <= now:
                    job = min(self._due, key=self._due.__getitem__)
                    del self._due[job]
                    self._running = True
                    return job
                if rest_at <= now:
                    self._worker.rest()
                    rest_at = math.inf
                self._changed.wait(min(first - now, rest_at - now, threading.TIMEOUT_MAX / 2))
            return None

    def _record(self, job: str, outcome: Outcome) -> None:
        for note in outcome.notes:
            log.info("%s", note)
        earlier = self.failures.get(job, Failure("", 0))
        # Replaced whole, since other threads read it.
        others = {name: failure for name, failure in self.failures.items() if name != job}
        if outcome.failure:
            if outcome.failure != earlier.cause:
                log.warning("Could not %s, and will try again. %s", job, outcome.failure)
            self.failures = others | {job: Failure(outcome.failure, earlier.tries + 1)}
            self.request(job, retry_delay(earlier.tries + 1))
        elif earlier.tries:
            log.info("Able to %s again.", job)
            self.failures = others
