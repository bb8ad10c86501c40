"""Ties memories to the merged records that say them."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, select

from oxagen_curator.context import Context
from oxagen_curator.memories.states import move, reject
from oxagen_curator.store.database import AnyRow, batches
from oxagen_curator.store.schema import memories, records
from oxagen_steering.record import Record


def link_memories(context: Context, connection: Connection, ids: Iterable[str]) -> list[str]:
    return [linked for batch in batches(ids) for linked in _link(context, connection, memories.c.id.in_(batch))]


def link_all(context: Context, connection: Connection) -> list[str]:
    return _link(context, connection, memories.c.workspace_id == context.workspace_id)


def _link(context: Context, connection: Connection, among: ColumnElement[bool]) -> list[str]:
    same = (records.c.fingerprint == memories.c.fingerprint) & (records.c.workspace_id == memories.c.workspace_id)
    query = select(*memories.c["id", "scope", "subagent"], records.c.content).join_from(memories, records, same)
    by_lineage = defaultdict(list)
    for match in connection.execute(query.where(among, memories.c.state == "waiting", records.c.in_force)):
        record = Record.model_validate_json(match.content)
        if _covers(record, match):
            by_lineage[record.lineage].append(match.id)
    return [
        moved
        for lineage, ids in by_lineage.items()
        for moved in move(connection, ids, "promoted", context.now(), only_from=("waiting",), record=lineage)
    ]


def _covers(record: Record, memory: AnyRow) -> bool:
    """Whether the record reaches every agent that the memory does."""
    if record.agents and memory.subagent not in record.agents:
        return False
    return not record.repos or (bool(memory.scope) and set(memory.scope.split()) <= set(record.repos))


def release_orphans(context: Context, connection: Connection) -> list[str]:
    """Memories whose record has left the default branch wait again, unless another record now cites them."""
    ours = records.c.workspace_id == context.workspace_id
    promoted = (memories.c.workspace_id == context.workspace_id) & (memories.c.state == "promoted")
    orphaned = memories.c.record.not_in(select(records.c.lineage).where(ours))
    orphans = set(connection.scalars(select(memories.c.id).where(promoted, orphaned)))
    if not orphans:
        return []
    now = context.now()
    for content in connection.scalars(select(records.c.content).where(ours, records.c.content.is_not(None))).all():
        record = Record.model_validate_json(content)
        cited = orphans.intersection(record.memories)
        move(connection, cited, "promoted", now, only_from=("promoted",), record=record.lineage)
        orphans -= cited
    move(connection, orphans, "waiting", now, only_from=("promoted",))
    orphans -= set(link_memories(context, connection, orphans))
    reject(connection, orphans, "removed", now)
    return sorted(orphans)
