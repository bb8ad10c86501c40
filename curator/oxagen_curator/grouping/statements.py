"""The distinct texts of memories and records. Nothing here needs a model, so it runs inside any write."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, exists, insert, select, update

from oxagen_curator.context import Context
from oxagen_curator.store.database import batches
from oxagen_curator.store.ids import digest, new_id
from oxagen_curator.store.schema import memories, records, rejections, relations, statements, workspaces

Origin = Literal["shared", "personal", "record"]


class Identity(NamedTuple):
    origin: Origin
    scope: str
    fingerprint: str


class Filed(NamedTuple):
    statement_id: int
    group_id: str | None


def file_statements(context: Context, connection: Connection, texts: Mapping[Identity, str]) -> dict[Identity, Filed]:
    """A repeat gets the statement and group that exist. A new text starts alone, waiting to be compared."""
    identities = {digest(context.workspace_id, *identity): identity for identity in texts}
    filed = _find(connection, identities)
    fresh = [
        {
            **identity._asdict(),
            "key": key,
            "workspace_id": context.workspace_id,
            "group_id": None if identity.origin == "record" else new_id("grp"),
            "text": texts[identity],
        }
        for key, identity in identities.items()
        if identity not in filed
    ]
    if fresh:
        connection.execute(insert(statements), fresh)
        from oxagen_curator.search.mentions import file_mentions

        known, filed = filed, _find(connection, identities)
        file_mentions(connection, {filed[each].statement_id: texts[each] for each in filed.keys() - known.keys()})
    for identity, (statement_id, group_id) in filed.items():
        if group_id is None and identity.origin != "record":
            filed[identity] = Filed(statement_id, new_id("grp"))
            returned = update(statements).where(statements.c.id == statement_id)
            connection.execute(returned.values(group_id=filed[identity].group_id, compared=False))
            next_round(context, connection)
    return filed


def _find(connection: Connection, identities: Mapping[str, Identity]) -> dict[Identity, Filed]:
    query = select(*statements.c["key", "id", "group_id"])
    return {
        identities[row.key]: Filed(row.id, row.group_id)
        for batch in batches(identities)
        for row in connection.execute(query.where(statements.c.key.in_(batch)))
    }


def release_statements(context: Context, connection: Connection, ids: Iterable[int]) -> None:
    """Erase those that nothing says any more. One that was rejected only leaves its group, to be recognised later."""
    said = [exists().where(table.c.statement_id == statements.c.id) for table in (memories, records)]
    rejected = exists().where(rejections.c.statement_id == statements.c.id)
    for batch in batches(set(ids)):
        query = select(*statements.c["id", "group_id"]).where(statements.c.id.in_(batch), ~said[0], ~said[1])
        if unsaid := {row.id: row.group_id for row in connection.execute(query)}:
            connection.execute(delete(statements).where(statements.c.id.in_(unsaid), ~rejected))
            connection.execute(update(statements).where(statements.c.id.in_(unsaid)).values(group_id=None))
            _reconsider_outsiders(connection, set(filter(None, unsaid.values())))
            next_round(context, connection)


def _reconsider_outsiders(connection: Connection, group_ids: set[str]) -> None:
    """The text that left may be all that kept another out of the group."""
    member, outsider = statements.alias(), statements.alias()
    pairs = (
        select(member.c.id, outsider.c.id)
        .join_from(member, relations, relations.c.statement_id == member.c.id)
        .join(outsider, outsider.c.id == relations.c.other_id)
        .where(member.c.group_id.in_(group_ids), relations.c.relation == "same")
        .where(outsider.c.group_id != member.c.group_id)
    )
    for batch in batches({each for pair in connection.execute(pairs) for each in pair}):
        connection.execute(update(statements).where(statements.c.id.in_(batch)).values(compared=False))


def current_round(context: Context, connection: Connection) -> int:
    query = select(workspaces.c.grouping_round).where(workspaces.c.id == context.workspace_id)
    return int(connection.execute(query).scalar_one())


def next_round(context: Context, connection: Connection, after: int | None = None) -> bool:
    """Void every batch that is being compared. With `after`, only if that round is still the current one."""
    change = update(workspaces).where(workspaces.c.id == context.workspace_id)
    if after is not None:
        change = change.where(workspaces.c.grouping_round == after)
    return bool(connection.execute(change.values(grouping_round=workspaces.c.grouping_round + 1)).rowcount)
