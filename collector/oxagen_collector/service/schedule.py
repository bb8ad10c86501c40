"""Work that recurs."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC

from apscheduler.executors.debug import DebugExecutor  # type: ignore[import-untyped]
from apscheduler.schedulers.background import BackgroundScheduler  # type: ignore[import-untyped]

_JUMP_SECONDS = 30

Plan = Mapping[Callable[[], None], float]
"""Seconds between calls. Each call returns at once."""


class Schedule:
    def __init__(self) -> None:
        defaults = {"coalesce": True, "misfire_grace_time": None}
        # That executor calls a job in the scheduler's own thread.
        executors = {"default": DebugExecutor()}
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults, executors=executors)
        self._plan: Plan = {}
        self._offset = _clock_offset()
        self._scheduler.start()

    def follow(self, plan: Plan) -> None:
        self._plan = plan
        self._scheduler.remove_all_jobs()
        for call, seconds in plan.items():
            self._scheduler.add_job(call, "interval", seconds=seconds, jitter=seconds / 20)

    def check_clock(self) -> None:
        """After a sleep or a change of the clock, do everything once and count from now.

        The scheduler goes by the wall clock, so one that was set back would hold up every job for as long.
        """
        earlier, self._offset = self._offset, _clock_offset()
        if abs(self._offset - earlier) > _JUMP_SECONDS:
            self.follow(self._plan)
            for call in self._plan:
                call()

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)


def _clock_offset() -> float:
    return time.time() - time.monotonic()
