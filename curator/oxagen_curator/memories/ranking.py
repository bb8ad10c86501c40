"""Keeps each group's rank in step with its members and their uses."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, Integer, Select, bindparam, case, cast, delete, exists, func, select, update

from oxagen_curator.memories.repeats import note_repeats, was_served_it
from oxagen_curator.memories.tallies import UNCOUNTED, retally
from oxagen_curator.store.database import batches, upsert
from oxagen_curator.store.schema import EPOCH, Moment, contacts, groups, memories

# Strongest evidence first.
USES = ("citation", "read", "repeat")
_SAVE_RANK = upsert(groups).on_conflict_do_update(
    index_elements=["id"],
    set_={name: upsert(groups).excluded[name] for name in ("uses", "has_signal", "last_used_at", "captured_at")},
)


def select_uses() -> Select[str, str, str, object]:
    """Group, run, how and when, for every contact that counts. A run that wrote a memory is not using it."""
    own = contacts.alias("own")
    wrote_it = exists().where(
        own.c.memory_id == contacts.c.memory_id, own.c.run == contacts.c.run, own.c.how == "write"
    )
    echoed = (contacts.c.how == "repeat") & was_served_it()
    columns = select(memories.c.group_id, contacts.c.run, contacts.c.how, contacts.c.at)
    return columns.select_from(memories.join(contacts)).where(contacts.c.how.in_(USES), ~wrote_it, ~echoed)


def add_uses(connection: Connection, uses: Sequence[tuple[str, int, datetime]]) -> None:
    """Each is a group, how many more runs have used it, and when the last did."""
    at = bindparam("at", type_=Moment)
    change = update(groups).where(groups.c.id == bindparam("group"))
    later = case((groups.c.last_used_at > at, groups.c.last_used_at), else_=at)
    change = change.values(uses=groups.c.uses + bindparam("runs"), has_signal=True, last_used_at=later)
    if uses:
        connection.execute(change, [{"group": group, "runs": runs, "at": last} for group, runs, last in uses])


def rerank(connection: Connection, workspace_id: str, group_ids: Iterable[str]) -> None:
    """Also makes the groups that are new and removes those left empty."""
    for batch in batches(set(group_ids)):
        note_repeats(connection, batch)
        members = memories.c.group_id.in_(batch)
        uses = select_uses().where(members).subquery()
        counted = select(uses.c.group_id, func.count(uses.c.run.distinct()), func.max(uses.c.at)).group_by("group_id")
        used = {group: (runs, at) for group, runs, at in connection.execute(counted)}
        summary = select(
            memories.c.group_id,
            func.max(memories.c.captured_at),
            func.max(cast(memories.c.has_signal, Integer)),
            # Not the sum: one reply may have been counted for several members.
            func.max(memories.c.harness_count),
            func.max(memories.c.harness_used_at),
        )
        rows = []
        for group, captured_at, has_signal, count, at in connection.execute(
            summary.where(members).group_by("group_id")
        ):
            runs, last_used_at = used.get(group, (0, EPOCH))
            runs, last_used_at = runs + count, max(last_used_at, at or EPOCH)
            rank = {"uses": runs, "last_used_at": last_used_at, "captured_at": captured_at}
            rows.append({"id": group, "workspace_id": workspace_id, "has_signal": bool(has_signal or runs), **rank})
        if rows:
            connection.execute(_SAVE_RANK, rows)
        retally(connection, batch)
        connection.execute(delete(groups).where(groups.c.id.in_(batch), groups.c.profile == UNCOUNTED))
