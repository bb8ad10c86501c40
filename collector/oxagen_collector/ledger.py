"""What this host has read and what it has delivered. It holds no transcript text, and outlives the transcripts."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from oxagen_steering.errors import Unavailable
from oxagen_steering.vocabulary import Contact

# Paths are stored as bytes, because a file's name need not be valid Unicode.
_MIGRATIONS = (
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE places (directory PATH PRIMARY KEY, root PATH NOT NULL, repository TEXT);
    CREATE TABLE runs (run TEXT PRIMARY KEY, directory PATH NOT NULL);
    CREATE TABLE bookmarks (path PATH PRIMARY KEY, harness TEXT NOT NULL, stamp TEXT NOT NULL, state TEXT NOT NULL);
    CREATE TABLE touches (
        event TEXT NOT NULL, item PATH NOT NULL, entry TEXT NOT NULL, how TEXT NOT NULL,
        run TEXT NOT NULL, at TEXT NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
        UNIQUE (item, entry, event, how)
    );
    CREATE INDEX unsent_touches ON touches (sent) WHERE sent = 0;
    CREATE TABLE sources (path PATH PRIMARY KEY, inventory TEXT NOT NULL);
    CREATE TABLE items (
        source PATH NOT NULL, path PATH NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (source, path)
    ) WITHOUT ROWID;
    CREATE TABLE notes (
        key TEXT PRIMARY KEY, source PATH NOT NULL, path PATH NOT NULL, item PATH NOT NULL,
        entry TEXT NOT NULL, fingerprint TEXT NOT NULL, inline_text TEXT NOT NULL
    );
    CREATE INDEX notes_by_path ON notes (source, path, key);
    CREATE INDEX notes_by_item ON notes (item, entry);
    """,
)
sqlite3.register_converter("PATH", os.fsdecode)
_raw = os.fsencode


class Touch(NamedTuple):
    """A run's contact with an item, or with the inline note in it whose text has the digest `entry`."""

    event: str
    """The same in every copy of the history that records it."""
    item: str
    entry: str
    how: Contact
    run: str
    at: str


class UnsentTouch(NamedTuple):
    row: int
    key: str
    source: str
    path: str
    run: str
    how: Contact
    at: str


class KnownNote(NamedTuple):
    key: str
    entry: str
    fingerprint: str
    """Of what the workspace was last sent; empty if nothing."""
    inline_text: str


class Bookmark(NamedTuple):
    stamp: str
    state: str


@contextmanager
def open_ledger(home: Path) -> Iterator["Ledger"]:
    path = home / "ledger.sqlite"
    try:
        with closing(sqlite3.connect(path, detect_types=sqlite3.PARSE_DECLTYPES)) as database:
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            _migrate(database, path)
            yield Ledger(database)
    except sqlite3.OperationalError as error:
        raise Unavailable(f"Cannot use {path}: {error}.", "Check that it is writable and has space.") from error
    except sqlite3.DatabaseError as error:
        raise Unavailable(f"{path} is damaged: {error}.", "Delete it and collect again.") from error


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > len(_MIGRATIONS):
        raise Unavailable(f"A newer Oxagen wrote {path}.", "Upgrade Oxagen.")
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        database.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT")


def _comparable(path: str) -> bytes:
    """A transcript and a file system may spell one name in two ways."""
    return unicodedata.normalize("NFC", os.path.normcase(path)).encode(errors="backslashreplace")


class Ledger:
    """Nothing is kept until `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run_many = database.executemany
        self.commit = database.commit

    def deliver_to(self, workspace_id: str) -> None:
        """Another workspace has been sent nothing yet."""
        if self._run("SELECT value FROM facts WHERE name = 'workspace'").fetchone() != (workspace_id,):
            self._run("INSERT OR REPLACE INTO facts VALUES ('workspace', ?)", (workspace_id,))
            self._run("DELETE FROM sources")
            self._run("UPDATE items SET stamp = ''")
            self._run("UPDATE notes SET fingerprint = ''")
            self._run("UPDATE touches SET sent = 0")

    def places(self) -> list[tuple[str, str, str | None]]:
        return self._run("SELECT directory, root, repository FROM places").fetchall()

    def keep_place(self, directory: str, root: str, repository: str | None) -> None:
        self._run("INSERT OR REPLACE INTO places VALUES (?, ?, ?)", (_raw(directory), _raw(root), repository))

    def keep_run(self, run: str, directory: str) -> None:
        self._run("INSERT OR IGNORE INTO runs VALUES (?, ?)", (run, _raw(directory)))

    def directory_of_run(self, run: str) -> str | None:
        row = self._run("SELECT directory FROM runs WHERE run = ?", (run,)).fetchone()
        return row[0] if row else None

    def runs_starting(self, prefix: str) -> list[str]:
        return [run for (run,) in self._run("SELECT run FROM runs WHERE instr(run, ?) = 1", (prefix,))]

    def bookmarks(self, harness: str) -> dict[str, Bookmark]:
        rows = self._run("SELECT path, stamp, state FROM bookmarks WHERE harness = ?", (harness,))
        return {path: Bookmark(stamp, state) for path, stamp, state in rows}

    def keep_bookmark(self, harness: str, path: str, bookmark: Bookmark) -> None:
        self._run("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?)", (_raw(path), harness, *bookmark))

    def drop_bookmarks(self, paths: Iterable[str]) -> None:
        self._run_many("DELETE FROM bookmarks WHERE path = ?", [(_raw(path),) for path in paths])

    def add_touches(self, touches: Iterable[Touch]) -> None:
        """An event that is already here keeps the run that it was first seen in."""
        rows = ((touch.event, _comparable(touch.item), *touch[2:]) for touch in touches)
        self._run_many("INSERT OR IGNORE INTO touches VALUES (?, ?, ?, ?, ?, ?, 0)", rows)

    def writes(self, path: str) -> list[Touch]:
        query = "SELECT event, item, entry, how, run, at FROM touches WHERE item = ? AND how = 'write'"
        return [Touch(*row) for row in self._run(query, (_comparable(path),))]

    def citing_replies(self, path: str) -> int:
        query = "SELECT count(DISTINCT event) FROM touches WHERE item = ? AND how = 'citation'"
        return int(self._run(query, (_comparable(path),)).fetchone()[0])

    def unsent_touches(self, after_row: int, limit: int) -> list[UnsentTouch]:
        """Those of delivered notes. The others wait until their note is delivered."""
        query = """
            SELECT touches.rowid, key, source, path, run, how, at FROM touches CROSS JOIN notes USING (item, entry)
            WHERE sent = 0 AND touches.rowid > ? AND fingerprint != '' ORDER BY touches.rowid
        """
        found: list[UnsentTouch] = []
        for row in self._run(query, (after_row,)):
            # One touch can reach several notes, and is marked as sent for all of them at once.
            if len(found) >= limit and row[0] != found[-1].row:
                break
            found.append(UnsentTouch(*row))
        return found

    def mark_sent(self, touches: Iterable[UnsentTouch]) -> None:
        self._run_many("UPDATE touches SET sent = 1 WHERE rowid = ?", [(touch.row,) for touch in touches])

    def inventories(self) -> dict[str, str]:
        """For each source that the workspace knows, a digest of the inventory it was last sent."""
        return dict(self._run("SELECT path, inventory FROM sources"))

    def keep_inventory(self, source: str, inventory: str) -> None:
        self._run("INSERT OR REPLACE INTO sources VALUES (?, ?)", (_raw(source), inventory))

    def stamps(self, source: str) -> dict[str, str]:
        return dict(self._run("SELECT path, stamp FROM items WHERE source = ?", (_raw(source),)))

    def keys(self, source: str) -> list[str]:
        query = "SELECT key FROM notes WHERE source = ? AND fingerprint != '' ORDER BY path, key"
        return [key for (key,) in self._run(query, (_raw(source),))]

    def notes(self, source: str, path: str) -> list[KnownNote]:
        query = "SELECT key, entry, fingerprint, inline_text FROM notes WHERE source = ? AND path = ?"
        return [KnownNote(*row) for row in self._run(query, (_raw(source), _raw(path)))]

    def keep_item(self, source: str, path: str, stamp: str, notes: Iterable[KnownNote]) -> None:
        self.drop_item(source, path)
        where = _raw(source), _raw(path)
        self._run("INSERT INTO items VALUES (?, ?, ?)", (*where, stamp))
        rows = [(note.key, *where, _comparable(path), *note[1:]) for note in notes]
        self._run_many("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def drop_item(self, source: str, path: str) -> None:
        self._run("DELETE FROM items WHERE source = ? AND path = ?", (_raw(source), _raw(path)))
        self._run("DELETE FROM notes WHERE source = ? AND path = ?", (_raw(source), _raw(path)))
