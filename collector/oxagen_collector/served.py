"""Hands the hook's log of servings to the curator."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from oxagen_collector.hook import layout
from oxagen_steering.messages.uploads import Serving

_BATCH = 5000

Send = Callable[[Sequence[Serving]], None]


def send_servings(home: Path, send: Send) -> None:
    """The log is moved aside so that hooks start a new one. One left by a failed pass goes first."""
    log, taken = home / layout.SERVINGS, home / f"{layout.SERVINGS}.sending"
    _send(taken, send)
    # Windows refuses while a hook has it open; the next pass gets it.
    with suppress(FileNotFoundError, PermissionError):
        os.replace(log, taken)
    _send(taken, send)


def _send(path: Path, send: Send) -> None:
    if path.exists():
        servings = _read(path)
        while batch := tuple(islice(servings, _BATCH)):
            send(batch)
        path.unlink()


def _read(path: Path) -> Iterator[Serving]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        for line in lines:
            # A line cut short by a full disk costs only itself.
            with suppress(ValueError, OverflowError, OSError):
                seconds, _harness, run, _moment, lineage = line.removesuffix("\n").split("\t")
                at = datetime.fromtimestamp(int(seconds), UTC)
                yield Serving(lineage=lineage, run=run or f"at-{seconds}", at=at)
