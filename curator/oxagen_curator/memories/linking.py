"""Ties memories to the merged records that say them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from sqlalchemy import ColumnElement, Connection, exists, select

from oxagen_curator.context import Context
from oxagen_curator.memories.states import move, reject
from oxagen_curator.store.database import AnyRow, batches
from oxagen_curator.store.schema import memories, records, relations
from oxagen_steering.record import Record

# A memory this many times as long as a record says more than it, however alike their lead rules are.
_LONGEST_PARAPHRASE = 2.5


def link_memories(context: Context, connection: Connection, ids: Iterable[str]) -> list[str]:
    return [linked for batch in batches(ids) for linked in _link(context, connection, memories.c.id.in_(batch))]


def link_all(context: Context, connection: Connection) -> list[str]:
    return _link(context, connection, memories.c.workspace_id == context.workspace_id)


def link_statements(context: Context, connection: Connection, ids: Iterable[int]) -> list[str]:
    among = (memories.c.statement_id.in_(batch) for batch in batches(ids))
    return [linked for each in among for linked in _link(context, connection, each)]


def link_siblings(context: Context, connection: Connection) -> list[str]:
    """A reviewer may have reworded a record past recognition. It still says what its memories do."""
    sibling = memories.alias("sibling")
    its_record = (records.c.workspace_id == sibling.c.workspace_id) & (records.c.lineage == sibling.c.record)
    # Not a join: no index finds a record by lineage, and SQLite would try every record for every memory.
    content = select(records.c.content).where(its_record, records.c.in_force).limit(1).scalar_subquery()
    query = select(*memories.c["id", "scope", "subagent"], content.label("content")).select_from(memories)
    query = query.join(sibling, (sibling.c.group_id == memories.c.group_id) & (sibling.c.state == "promoted"))
    query = query.where(memories.c.workspace_id == context.workspace_id, memories.c.state == "waiting")
    return _promote(context, connection, (match for match in connection.execute(query.distinct()) if match.content))


def _link(context: Context, connection: Connection, among: ColumnElement[bool]) -> list[str]:
    """Uses only stored verdicts, so it is cheap enough for every sync."""
    return _promote(context, connection, _matches(connection, among))


def _promote(context: Context, connection: Connection, matches: Iterable[AnyRow]) -> list[str]:
    by_lineage = defaultdict(list)
    for match in matches:
        record = Record.model_validate_json(match.content)
        if _covers(record, match):
            by_lineage[record.lineage].append(match.id)
    return [
        moved
        for lineage, ids in by_lineage.items()
        for moved in move(connection, ids, "promoted", context.now(), only_from=("waiting",), record=lineage)
    ]


def _matches(connection: Connection, among: ColumnElement[bool]) -> Iterator[AnyRow]:
    """Promoting wrongly hides a memory, so a verdict short of certain counts only when nothing speaks against it."""
    waiting = select(*memories.c["id", "scope", "subagent"], *records.c["content", "path"]).select_from(memories)
    waiting = waiting.where(among, memories.c.state == "waiting", records.c.in_force)
    # Asked for this order, SQLite would go through every memory for each record.
    by_path = attrgetter("path")
    exact = (records.c.fingerprint == memories.c.fingerprint) & (records.c.workspace_id == memories.c.workspace_id)
    yield from sorted(connection.execute(waiting.join(records, exact)), key=by_path)

    against, opposing = relations.alias(), records.alias()
    disputed = exists().where(
        against.c.statement_id == memories.c.statement_id,
        against.c.relation == "conflict",
        opposing.c.statement_id == against.c.other_id,
    )
    alike = (relations.c.statement_id == memories.c.statement_id) & (relations.c.relation == "same")
    reworded = waiting.join(relations, alike).join(records, records.c.statement_id == relations.c.other_id)
    reworded = reworded.add_columns(memories.c.statement, relations.c.certain).where(relations.c.certain | ~disputed)
    matches = sorted(connection.execute(reworded), key=by_path)
    yield from (match for match in matches if match.certain or not _says_more(match))


def _says_more(match: AnyRow) -> bool:
    from oxagen_steering.judge.gist import split_lead

    memory, record = match.statement, Record.model_validate_json(match.content).statement
    return len("".join(split_lead(memory))) > _LONGEST_PARAPHRASE * len("".join(split_lead(record)))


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
