"""The collector's life: one to a home folder, answering the hook until it is told to stop."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oxagen_collector.mirror import refresh_mirror
from oxagen_collector.recaller import Recaller
from oxagen_collector.service.server import listening
from oxagen_collector.service.state import ServiceState
from oxagen_steering.errors import OxagenError, Refused
from oxagen_steering.interface import Curator
from oxagen_steering.recall.query import PROMPT, Query

LOCK = "collector.lock"
_WARMING_SECONDS = 1

log = logging.getLogger(__name__)


class Answers:
    """What the socket offers. Replies are plain values."""

    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller
        self._started_at = datetime.now(UTC)

    def recall(self, fields: dict[str, Any]) -> list[tuple[str, str, str, float, str]] | None:
        try:
            hits = self._recaller.recall(Query(**fields))
        except OxagenError:
            return None  # The hook meets the same trouble in the index, and reports it.
        return [(hit.key, hit.lineage, hit.path, float(hit.score), hit.entry) for hit in hits]

    def status(self, _argument: object) -> str:
        loaded = self.warm_up()
        facts = {"pid": os.getpid(), "started_at": self._started_at, "model": self._recaller.model}
        state = {"running": True, "answering": True, "warm": loaded and self._recaller.warm, **facts}
        return ServiceState.model_validate(state).model_dump_json()

    def warm_up(self) -> bool:
        """Load a new index now, so that no prompt has to wait for it."""
        return self.recall({"moment": PROMPT}) is not None


def run_service(home: Path, curator: Curator) -> None:
    with _only_instance(home), _stop_signal() as stop, closing(Recaller(home)) as recaller:
        answers = Answers(recaller)
        with listening(home, {"recall": answers.recall, "status": answers.status}):
            log.info("Serving records.")
            # Aside, since embedding many records takes a while and keywords can be served meanwhile.
            threading.Thread(target=_refresh, args=(home, curator), name="mirror", daemon=True).start()
            while not stop.wait(_WARMING_SECONDS):
                answers.warm_up()
    log.info("Stopped.")


def _refresh(home: Path, curator: Curator) -> None:
    try:
        refresh_mirror(home, curator)
    except OxagenError as error:
        log.warning("%s", error)


@contextmanager
def _only_instance(home: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home / LOCK, timeout=0))
        except Timeout as error:
            raise Refused("A collector is already running.", "`oxagen collector status` describes it.") from error
        yield


@contextmanager
def _stop_signal() -> Iterator[threading.Event]:
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    earlier = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
