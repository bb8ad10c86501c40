"""The entities of a workspace, each with how many memories and records name it."""

from sqlalchemy import ColumnElement, Connection, Select, and_, func, literal, select, true, union_all

from oxagen_curator.context import Context
from oxagen_curator.memories.listing import filters_of, scopes_named
from oxagen_curator.memories.scope import visible
from oxagen_curator.store.schema import memories, mentions, records, statements
from oxagen_steering.messages.memories import MemoryQuery
from oxagen_steering.messages.search import CURRENT_STATES, EntityPage, EntityQuery, EntityRow

Counted = Select[str, str, int, int]


def list_entities(context: Context, query: EntityQuery) -> EntityPage:
    """The most often named first."""
    wanted: list[ColumnElement[bool]] = [mentions.c.kind.in_(query.kinds)] if query.kinds else []
    wanted += [mentions.c.name.icontains(query.text, autoescape=True)] if query.text else []
    with context.database.read() as connection:
        by_memories = _naming_memories(context, connection, query.repositories)
        by_records = _naming_records(context, connection, query.repositories)
        named = union_all(by_memories.where(*wanted), by_records.where(*wanted)).subquery()
        sums = [func.sum(column).label(column.name) for column in named.c["memories", "records"]]
        counted = select(*named.c["kind", "name"], *sums).group_by(*named.c["kind", "name"])
        ranked = counted.order_by(func.count().desc(), *named.c["name", "kind"])
        rows = connection.execute(ranked).all()
    page = rows[query.offset : query.offset + query.limit]
    return EntityPage(total=len(rows), rows=tuple(EntityRow.model_validate(row._asdict()) for row in page))


def _counted_as(*, memories: int, records: int) -> Counted:
    return select(
        mentions.c.kind, mentions.c.name, literal(memories).label("memories"), literal(records).label("records")
    )


def _naming_memories(context: Context, connection: Connection, repositories: tuple[str, ...]) -> Counted:
    filters = filters_of(context, connection, MemoryQuery(states=CURRENT_STATES, repositories=repositories))
    joined = _counted_as(memories=1, records=0).join_from(
        mentions, memories, memories.c.statement_id == mentions.c.statement_id
    )
    return joined.where(memories.c.workspace_id == context.workspace_id, visible(context, connection), *filters)


def _naming_records(context: Context, connection: Connection, repositories: tuple[str, ...]) -> Counted:
    """Only a record in force has a statement."""
    applies: ColumnElement[bool] = true()
    if repositories:
        ours = and_(statements.c.workspace_id == context.workspace_id, statements.c.origin == "record")
        scopes = connection.scalars(select(statements.c.scope).where(ours).distinct())
        in_scope = statements.c.scope.in_(["", *scopes_named(scopes, repositories)])
        applies = records.c.statement_id.in_(select(statements.c.id).where(ours, in_scope))
    joined = _counted_as(memories=0, records=1).join_from(
        mentions, records, records.c.statement_id == mentions.c.statement_id
    )
    return joined.where(records.c.workspace_id == context.workspace_id, applies)
