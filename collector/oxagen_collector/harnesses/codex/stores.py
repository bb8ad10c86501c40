"""Codex's databases: a row for each thread that it learned from, in either store or in the older layout."""

import os
import re
import sqlite3
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from oxagen_collector.live_database import columns_of, read_database, require_columns
from oxagen_collector.memory_folder import unreadable
from oxagen_steering.errors import BadInput
from oxagen_steering.files import read_text
from oxagen_steering.limits import MEMORY_FILE_BYTES
from oxagen_steering.messages.base import Problem

_DATABASE = re.compile(r"(memories(?:_v\d+)?|state)_(\d+)\.sqlite")
_OUTPUTS = "stage1_outputs"


@dataclass
class Thread:
    id: str
    database: str
    raw_memory: str
    summary: str
    slug: str
    ended_at: datetime
    usage_count: int
    last_usage: datetime | None
    directory: str = ""
    remote: str = ""

    def field(self, name: str) -> str:
        """From the frontmatter of `raw_memory`, which is seldom valid YAML."""
        found = re.search(rf"^{name}:(.*)", self.raw_memory, re.MULTILINE)
        return found[1].strip() if found else ""


def database_folder(home: str) -> str:
    try:
        configured = tomllib.loads(read_text(Path(home, "config.toml"), MEMORY_FILE_BYTES)).get("sqlite_home")
    except (BadInput, tomllib.TOMLDecodeError):
        configured = None
    if not isinstance(configured, str) or "\0" in configured:
        configured = None
    chosen = configured or os.environ.get("CODEX_SQLITE_HOME", "").strip()
    return os.path.realpath(os.path.join(home, os.path.expanduser(chosen)))


class Stores:
    def __init__(self, folder: str) -> None:
        self.threads: dict[str, Thread] = {}
        self.problems: list[Problem] = []
        self.consolidated_at: datetime | None = None
        """When Codex last rewrote `MEMORY.md`."""
        self.databases = self._find(folder)
        for name, path in sorted(self.databases.items()):
            if name != "state":
                self._read(path, self._read_outputs)
        if "state" in self.databases:
            self._read(self.databases["state"], self._read_state)

    def _find(self, folder: str) -> dict[str, str]:
        """An upgrade leaves the database with the lower number behind."""
        try:
            matches = [match for match in map(_DATABASE.fullmatch, os.listdir(folder)) if match]
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.problems.append(unreadable(folder, error))
            return {}
        return {match[1]: os.path.join(folder, match[0]) for match in sorted(matches, key=lambda match: int(match[2]))}

    def _read(self, path: str, read: Callable[[sqlite3.Connection, str], list[Thread]]) -> None:
        try:
            for thread in read_database(path, lambda database: read(database, path)):
                self.threads[thread.id] = _merged(thread, self.threads.get(thread.id, thread))
        except BadInput as error:
            self.problems.append(Problem(subject=path, message=str(error)))

    def _read_outputs(self, database: sqlite3.Connection, path: str) -> list[Thread]:
        require_columns(database, _OUTPUTS, ("thread_id", "raw_memory", "rollout_summary", "source_updated_at"))
        threads = [_thread(dict(row), path) for row in database.execute(f"SELECT * FROM {_OUTPUTS}")]
        if any(thread.raw_memory for thread in threads) and {"kind", "finished_at"} <= columns_of(database, "jobs"):
            query = "SELECT max(finished_at) FROM jobs WHERE kind = 'memory_consolidate_global'"
            self.consolidated_at = _moment(database.execute(query).fetchone()[0]) or self.consolidated_at
        return threads

    def _read_state(self, database: sqlite3.Connection, path: str) -> list[Thread]:
        older = self._read_outputs(database, path) if columns_of(database, _OUTPUTS) else []
        if threads := [*self.threads.values(), *older]:
            remote = (
                "git_origin_url" if "git_origin_url" in require_columns(database, "threads", ("id", "cwd")) else "''"
            )
            for thread in threads:
                if row := database.execute(f"SELECT cwd, {remote} FROM threads WHERE id = ?", (thread.id,)).fetchone():
                    thread.directory, thread.remote = map(_text, row)
        return older


def _thread(row: dict[str, object], database: str) -> Thread:
    count = row.get("usage_count")
    return Thread(
        id=_text(row["thread_id"]),
        database=database,
        raw_memory=_text(row["raw_memory"]),
        summary=_text(row["rollout_summary"]),
        slug=_text(row.get("rollout_slug")),
        ended_at=_moment(row["source_updated_at"]) or datetime.fromtimestamp(0, UTC),
        usage_count=count if isinstance(count, int) else 0,
        last_usage=_moment(row.get("last_usage")),
    )


def _merged(one: Thread, other: Thread) -> Thread:
    """The row that has separate lessons is kept. Both stores may have counted the same replies."""
    kept = max(other, one, key=lambda thread: (bool(thread.raw_memory.strip()), thread.ended_at))
    kept.usage_count = max(one.usage_count, other.usage_count)
    kept.last_usage = max(filter(None, (one.last_usage, other.last_usage)), default=None)
    return kept


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else ""


def _moment(seconds: object) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC) if isinstance(seconds, int | float) else None
    except (ValueError, OverflowError, OSError):
        return None
