"""The records' vectors: a SQLite file beside the index, also replaced whole.

Vectors are kept under a digest of the text, so they outlast a rebuilt index and can never belong to the wrong record.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from oxagen_steering.recall.index import open_read_only

FORMAT = 3
"""Raise this when `space` or `background` changes, so that every record is embedded again."""

Row = tuple[bytes, bytes, int]
"""A digest, and what `Space.place_record` made of its texts."""

_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS vectors (digest BLOB UNIQUE, pair BLOB, passages INTEGER);
"""


@dataclass(frozen=True)
class VectorFacts:
    model: str
    identity: str
    tokenizer: str
    weights: str
    """The model's files are named, because a service does not inherit the shell's HF_HOME."""
    covers: str
    """The `stamp` of the index for which no vector is missing; empty while some are."""


def read_facts(path: Path) -> VectorFacts | None:
    """None if the file is missing, damaged or of another format."""
    try:
        with closing(open_read_only(str(path))) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == FORMAT and database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
                return VectorFacts(**dict(database.execute("SELECT name, value FROM facts")))
    except (sqlite3.Error, TypeError, ValueError):
        pass
    return None


def read_rows(path: Path) -> Iterator[Row]:
    with closing(open_read_only(str(path))) as database:
        yield from database.execute("SELECT digest, pair, passages FROM vectors")


def update(draft: Path, facts: VectorFacts, added: Iterable[Row], removed: Iterable[bytes]) -> None:
    """`draft` is empty, or a copy of the file in use."""
    with closing(sqlite3.connect(draft)) as database, database:
        database.executescript(_SCHEMA)
        database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", asdict(facts).items())
        database.executemany("DELETE FROM vectors WHERE digest = ?", ((digest,) for digest in removed))
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", added)
