"""The file: a zip of a manifest, one JSON line for each row, and perhaps a git bundle."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any
from zipfile import ZipFile

from sqlalchemy import LargeBinary, Table

from oxagen_curator.store.database import AnyRow, batches
from oxagen_curator.store.schema import Moment
from oxagen_steering.messages.base import Message

FORMAT = 1
MANIFEST = "manifest.json"
BUNDLE = "steering.bundle"

Values = dict[str, Any]
_READERS: dict[type, Callable[[str], object]] = {Moment: datetime.fromisoformat, LargeBinary: b64decode}


class Manifest(Message):
    format: int
    migration: str
    workspace: str
    created_at: datetime
    steering: str
    in_home: bool
    """Whether the steering repository was under the home folder, and so moves with the workspace."""
    head: str | None
    """The bundle's default branch. None when there is no bundle."""
    rows: dict[str, int]


def write_rows(archive: ZipFile, table: Table, rows: Iterable[AnyRow]) -> int:
    """The first line names the columns."""
    encode, count = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode, 0
    with archive.open(_member(table), "w", force_zip64=True) as file:
        file.write(f"{encode(table.c.keys())}\n".encode())
        for batch in batches(rows):
            file.write("".join(f"{encode(tuple(row))}\n" for row in batch).encode())
            count += len(batch)
    return count


def read_rows(archive: ZipFile, table: Table) -> Iterator[Values]:
    with archive.open(_member(table)) as file:
        names = json.loads(file.readline())
        readers = {name: reader for name in names if (reader := _READERS.get(type(table.c[name].type)))}
        for line in file:
            row = dict(zip(names, json.loads(line), strict=True))
            yield row | {name: read(row[name]) for name, read in readers.items() if row[name] is not None}


def _member(table: Table) -> str:
    return f"rows/{table.name}.jsonl"


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else b64encode(value).decode()
