"""One page of ranked groups and their number, without reading all that match."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, FromClause, Select, func, select

from oxagen_curator.memories.tallies import on_tallies
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.schema import groups, memories, tallies
from oxagen_steering.messages.memories import MemoryQuery

# Up to this many, sorting the matches is quicker than walking down the ranking until a page is full.
_FEW = 1000


def page_of_groups(
    connection: Connection, workspace_id: str, matching: ColumnElement[bool], query: MemoryQuery
) -> tuple[int, Sequence[AnyRow]]:
    """Of the groups that have a member which is `matching`."""
    matching &= memories.c.workspace_id == workspace_id
    if (tallied := on_tallies(matching)) is not None:
        link, wanted = groups.c.profile, select(tallies.c.profile).where(tallied)
        counts = select(*tallies.c["profile", "groups"]).where(tallied).distinct().subquery()
        total = int(connection.scalar(select(func.sum(counts.c.groups))) or 0)
    else:
        # One agent's or one person's memories, which an index finds.
        link, wanted = groups.c.id, select(memories.c.group_id).where(matching)
        total = connection.execute(select(func.count()).select_from(wanted.distinct().subquery())).scalar_one()
    if total <= query.offset:
        return total, []
    if total <= _FEW:
        found = select(groups).where(link.in_(connection.scalars(wanted.distinct()).all()))
        ranked = _ranked(found.cte().prefix_with("MATERIALIZED"))
    else:
        # Not IN or EXISTS, for which the planner may read every match first.
        matched = wanted.where(wanted.selected_columns[0] == link).limit(1).scalar_subquery()
        ranked = _ranked(groups).where(groups.c.workspace_id == workspace_id, matched.is_not(None))
    return total, connection.execute(ranked.limit(query.limit).offset(query.offset)).all()


def _ranked(source: FromClause) -> Select[*tuple[object, ...]]:
    return select(source).order_by(*(column.desc() for column in source.c["uses", "last_used_at", "captured_at", "id"]))
