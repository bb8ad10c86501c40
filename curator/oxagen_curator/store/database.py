"""Connections and transactions, with the database's failures translated."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, Row, Table, create_engine, event, text
from sqlalchemy.dialects.sqlite import Insert, insert
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from oxagen_steering.errors import Unavailable

# Named here so that opening an up-to-date store need not import Alembic.
LATEST_MIGRATION = "0001"
_BUSY_SECONDS = 60
_BATCH = 500
_CACHE_KIB = 16_000

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": _BUSY_SECONDS})
        event.listen(self._engine, "connect", _configure)
        self._migrate()

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view, which never waits for a writer."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """All or nothing, and one writer at a time."""
        return self._transaction("BEGIN IMMEDIATE")

    def scrub(self) -> None:
        """Leave no deleted text in the file's free space or its log."""
        with self._translated_errors(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if busy:
            cause = f"Another program is reading {self.path}, so that file may still hold erased text."
            raise Unavailable(cause, "The text goes when every program has closed it.")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._translated_errors(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise  # These are our bugs, not the user's circumstances.
        except DBAPIError as error:
            raise Unavailable(f"The store {self.path} failed: {error.orig}.", _advice(str(error.orig))) from error

    def _migrate(self) -> None:
        with self.read() as connection:
            if _migration_of(connection) == LATEST_MIGRATION:
                return
        from oxagen_curator.store.migrations import upgrade

        # Switching to WAL does not wait for other connections, so first runs take turns.
        with FileLock(f"{self.path}.lock"):
            with self._translated_errors(), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.write() as connection:
                upgrade(connection)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves, which also makes migrations atomic.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")


def _migration_of(connection: Connection) -> str | None:
    if not connection.dialect.has_table(connection, "alembic_version"):
        return None
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return version


def _advice(cause: str) -> str:
    if "locked" in cause:
        return "Another Oxagen process is writing; try again when it is done."
    if "malformed" in cause or "not a database" in cause:
        return "Restore it from a backup, or move it aside to collect afresh. Merged records are safe in git."
    return "Check the disk's free space and the file's permissions. Nothing was changed."


def upsert(table: Table) -> Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return insert(table)


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Few enough at a time for one IN list."""
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch
