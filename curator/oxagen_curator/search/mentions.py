"""Which statements name which files, symbols, commands and commits."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice

from sqlalchemy import Connection, insert, select

from oxagen_curator.store.schema import mentions
from oxagen_steering.entities import find_entities

_MOST_PER_TEXT = 200
_LONGEST_NAME = 300
_SHORTEST_COMMIT = 7
_SEPARATORS = {"file": "/", "symbol": "."}


def file_mentions(connection: Connection, texts: Mapping[int, str]) -> None:
    """For new statements, by id."""
    rows = [
        {"statement_id": statement_id, "kind": kind, "name": name, "tail": _tail(kind, name)}
        for statement_id, text in texts.items()
        for kind, name in _named_in(text)
    ]
    if rows:
        connection.execute(insert(mentions), rows)


def statements_naming(connection: Connection, text: str) -> list[set[int]]:
    """One set for each entity in the text. `retry.py` and `src/retry.py` find each other; `lib/retry.py` is another."""
    asked = _named_in(text)
    query = select(mentions).where(mentions.c.tail.in_({_tail(*entity) for entity in asked}))
    found = defaultdict(set)
    for row in connection.execute(query):
        for kind, name in asked:
            if kind == row.kind and _may_be_one(kind, name.lower(), row.name.lower()):
                found[kind, name].add(row.statement_id)
    return list(found.values())


def _named_in(text: str) -> list[tuple[str, str]]:
    named = dict.fromkeys((each.kind, each.name) for each in find_entities(text) if len(each.name) <= _LONGEST_NAME)
    return list(islice(named, _MOST_PER_TEXT))


def _tail(kind: str, name: str) -> str:
    if kind == "commit":
        return name[:_SHORTEST_COMMIT]
    separator = _SEPARATORS.get(kind)
    return (name.rstrip(separator).rpartition(separator)[2] if separator else name).lower()


def _may_be_one(kind: str, one: str, other: str) -> bool:
    shorter, longer = sorted((one.rstrip("/"), other.rstrip("/")), key=len)
    if kind == "commit":
        return longer.startswith(shorter)
    return shorter == longer or (kind in _SEPARATORS and longer.endswith(_SEPARATORS[kind] + shorter))
