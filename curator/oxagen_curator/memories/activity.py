"""What a row of the list unfolds into: its uses week by week, and the memories that say the same."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, func, select

from oxagen_curator.context import Context
from oxagen_curator.memories.ranking import select_uses
from oxagen_curator.memories.scope import visible
from oxagen_curator.store.database import batches
from oxagen_curator.store.schema import contacts, memories
from oxagen_steering.messages.memories import GroupActivity, Twin

WEEKS = 12
_WEEK = timedelta(weeks=1)
_MOST_TWINS = 8


def describe_groups(context: Context, ids: Sequence[str]) -> dict[str, GroupActivity]:
    with context.database.read() as connection:
        return {key: value for batch in batches(ids) for key, value in _describe(context, connection, batch).items()}


def _describe(context: Context, connection: Connection, ids: Sequence[str]) -> dict[str, GroupActivity]:
    shown, now = visible(context, connection), context.now()
    leaders = connection.execute(
        select(*memories.c["id", "group_id", "workspace_id"]).where(memories.c.id.in_(ids), shown)
    )
    groups = {row.id: row.group_id for row in leaders if row.workspace_id == context.workspace_id}
    members = memories.c.group_id.in_(set(groups.values())) & shown
    runs = defaultdict(set)
    for use in connection.execute(select_uses().where(members, contacts.c.at > now - WEEKS * _WEEK)):
        runs[use.group_id, max((now - use.at) // _WEEK, 0)].add(use.run)
    place = func.row_number().over(partition_by=memories.c.group_id, order_by=memories.c.id).label("place")
    ranked = select(memories.c.id, place).where(members).subquery()
    first = select(*memories.c["id", "group_id", "statement", "state", "harness"]).join(
        ranked, ranked.c.id == memories.c.id
    )
    twins = defaultdict(list)
    for row in connection.execute(first.where(ranked.c.place <= _MOST_TWINS + 1).order_by(memories.c.id)):
        twins[row.group_id].append(Twin.model_validate(row._asdict()))
    return {
        memory: GroupActivity(
            weekly_uses=tuple(len(runs[group, ago]) for ago in reversed(range(WEEKS))),
            twins=tuple(twin for twin in twins[group] if twin.id != memory)[:_MOST_TWINS],
        )
        for memory, group in groups.items()
    }
