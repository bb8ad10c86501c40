"""A run that writes down a lesson which another run has already written has needed it too."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select

from oxagen_curator.store.schema import contacts, memories, servings


class Authorship(NamedTuple):
    run: str
    at: datetime


def was_served_it() -> ColumnElement[bool]:
    """The contact's run had been handed the memory's record, so writing it down again shows nothing."""
    its_record = (servings.c.workspace_id == memories.c.workspace_id) & (servings.c.lineage == memories.c.record)
    return exists().where(its_record, servings.c.run == contacts.c.run)


def authors(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, Authorship]:
    """The first run that wrote each memory, where one is known. Later ones only edited it."""
    writes = select(*contacts.c["memory_id", "run", "at"]).join(memories).where(contacts.c.how == "write", *conditions)
    latest_first = connection.execute(writes.order_by(contacts.c.at.desc(), contacts.c.run.desc()))
    return {memory: Authorship(run, at) for memory, run, at in latest_first}


def note_repeats(connection: Connection, group_ids: Sequence[str]) -> None:
    """Work them out afresh, as uses of each group's earliest memory."""
    in_groups = memories.c.group_id.in_(group_ids)
    derived = (contacts.c.how == "repeat") & contacts.c.memory_id.in_(select(memories.c.id).where(in_groups))
    connection.execute(delete(contacts).where(derived))
    members = defaultdict(list)
    query = select(memories.c.group_id, memories.c.id).where(in_groups, memories.c.imported_by.is_(None))
    for group, memory in connection.execute(query.order_by(memories.c.captured_at, memories.c.id)):
        members[group].append(memory)
    if shared := [group for group, ids in members.items() if len(ids) > 1]:
        written = authors(connection, memories.c.group_id.in_(shared))
        repeats = {
            (first, written[memory].run): written[memory].at
            for first, *later in map(members.__getitem__, shared)
            for memory in later
            if memory in written
        }
        if rows := [{"memory_id": key[0], "run": key[1], "how": "repeat", "at": at} for key, at in repeats.items()]:
            connection.execute(insert(contacts), rows)
