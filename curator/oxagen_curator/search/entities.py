"""The entities of a workspace, and the memories and records that are related through them."""

from collections import defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, func, literal, select, true, union_all

from oxagen_curator.context import Context
from oxagen_curator.memories.listing import filters_of, scopes_named
from oxagen_curator.memories.scope import visible
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.ids import SHORT_ID_LENGTH
from oxagen_curator.store.schema import memories, mentions, records, statements
from oxagen_steering.messages.memories import MemoryQuery, Related
from oxagen_steering.messages.search import CURRENT_STATES, EntityPage, EntityQuery, EntityRow

_MOST_RELATED = 10


def list_entities(context: Context, query: EntityQuery) -> EntityPage:
    """The most often named first."""
    wanted = [mentions.c.kind.in_(query.kinds)] if query.kinds else []
    wanted += [mentions.c.name.icontains(query.text, autoescape=True)] if query.text else []
    with context.database.read() as connection:
        columns = [*mentions.c["kind", "name"]]
        by_memories = _naming_memories(context, connection, query.repositories, *columns, *_counts_as(1, 0))
        by_records = _naming_records(context, connection, query.repositories, *columns, *_counts_as(0, 1))
        named = union_all(by_memories.where(*wanted), by_records.where(*wanted)).subquery()
        sums = [func.sum(column).label(column.name) for column in named.c["memories", "records"]]
        counted = select(*named.c["kind", "name"], *sums).group_by(*named.c["kind", "name"])
        ranked = counted.order_by(func.count().desc(), *named.c["name", "kind"])
        rows = connection.execute(ranked).all()
    page = rows[query.offset : query.offset + query.limit]
    return EntityPage(total=len(rows), rows=tuple(EntityRow.model_validate(row._asdict()) for row in page))


def related_to(context: Context, connection: Connection, memory: AnyRow) -> list[Related]:
    """Records, and one memory of each other group. Those that share the rarest entities come first."""
    own = mentions.alias("own")
    shared = (own.c.statement_id == memory.statement_id, *(own.c[n] == mentions.c[n] for n in ("tail", "kind", "name")))
    by_memories = _naming_memories(context, connection, (), mentions.c.name, *memories.c["id", "group_id"])
    by_records = _naming_records(context, connection, (), mentions.c.name, records.c.lineage, records.c.statement_id)
    holders: dict[str, set[tuple[str, str]]] = defaultdict(set)
    record_statements, leaders = {}, dict[str, str]()
    for name, lineage, statement_id in connection.execute(by_records.where(*shared)):
        if lineage != memory.record:
            holders[name].add(("record", lineage))
            record_statements[lineage] = statement_id
    for name, memory_id, group_id in sorted(connection.execute(by_memories.where(*shared))):
        if group_id != memory.group_id:
            holders[name].add(("memory", leaders.setdefault(group_id, memory_id)))
    related = []
    for (kind, key), names in _rarest_first(holders)[:_MOST_RELATED]:
        if kind == "record":
            text = connection.execute(select(statements.c.text).where(statements.c.id == record_statements[key]))
            related.append(Related(record=key, statement=text.scalar_one(), entities=names))
        else:
            text = connection.execute(select(memories.c.statement).where(memories.c.id == key))
            related.append(
                Related(memory=key, short_id=key[:SHORT_ID_LENGTH], statement=text.scalar_one(), entities=names)
            )
    return related


def _rarest_first(holders: dict[str, set[tuple[str, str]]]) -> list[tuple[tuple[str, str], tuple[str, ...]]]:
    names = defaultdict(list)
    for name in sorted(holders, key=lambda name: (len(holders[name]), name)):
        for holder in holders[name]:
            names[holder].append(name)
    # Among equals, records come before memories and newer memories before older.
    order = sorted(sorted(names, reverse=True), key=lambda each: -sum(1 / len(holders[name]) for name in names[each]))
    return [(holder, tuple(names[holder])) for holder in order]


def _counts_as(memory: int, record: int) -> list[ColumnElement[int]]:
    return [literal(memory).label("memories"), literal(record).label("records")]


def _naming_memories(
    context: Context, connection: Connection, repositories: tuple[str, ...], *columns: Any
) -> Select[*tuple[Any, ...]]:
    filters = filters_of(context, connection, MemoryQuery(states=CURRENT_STATES, repositories=repositories))
    joined = select(*columns).join_from(mentions, memories, memories.c.statement_id == mentions.c.statement_id)
    return joined.where(memories.c.workspace_id == context.workspace_id, visible(context, connection), *filters)


def _naming_records(
    context: Context, connection: Connection, repositories: tuple[str, ...], *columns: Any
) -> Select[*tuple[Any, ...]]:
    """Only a record in force has a statement."""
    applies: ColumnElement[bool] = true()
    if repositories:
        ours = and_(statements.c.workspace_id == context.workspace_id, statements.c.origin == "record")
        scopes = connection.scalars(select(statements.c.scope).where(ours).distinct())
        in_scope = statements.c.scope.in_(["", *scopes_named(scopes, repositories)])
        applies = records.c.statement_id.in_(select(statements.c.id).where(ours, in_scope))
    joined = select(*columns).join_from(mentions, records, records.c.statement_id == mentions.c.statement_id)
    return joined.where(records.c.workspace_id == context.workspace_id, applies)
