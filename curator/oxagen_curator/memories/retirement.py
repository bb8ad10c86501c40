"""Waiting memories retire when their source loses them or nothing uses them."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import Connection, false, select, true, update

from oxagen_curator.context import Context
from oxagen_curator.memories.notes import host_digest
from oxagen_curator.memories.states import move
from oxagen_curator.store.database import batches
from oxagen_curator.store.schema import memories
from oxagen_steering.messages.uploads import Inventory


def mark_missing(context: Context, connection: Connection, host_id: str, inventories: Iterable[Inventory]) -> None:
    """Marked in every state, so that one whose pull request closes later retires then."""
    for inventory in inventories:
        found = {host_digest(context, host_id, key) for key in inventory.keys}
        of_source = memories.c.source == host_digest(context, host_id, inventory.source)
        known = connection.execute(select(memories.c.id, memories.c.key).where(of_source, memories.c.present)).all()
        for batch in batches(memory.id for memory in known if memory.key not in found):
            connection.execute(update(memories).where(memories.c.id.in_(batch)).values(present=False))


def retire(context: Context, connection: Connection) -> list[str]:
    now = context.now()
    waiting = select(memories.c.id).where(
        memories.c.workspace_id == context.workspace_id, memories.c.state == "waiting"
    )
    gone = waiting.where(memories.c.present == false())
    unused = waiting.where(
        memories.c.present == true(),
        memories.c.has_signal == true(),
        memories.c.active_at < now - timedelta(days=context.settings.curate.retire_after_days),
    )
    return move(connection, connection.scalars(gone.union_all(unused)).all(), "retired", now, only_from=("waiting",))
