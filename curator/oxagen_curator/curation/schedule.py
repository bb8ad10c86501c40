"""When a pass that nobody asked for may run."""

from datetime import timedelta

from sqlalchemy import func, select, update

from oxagen_curator.context import Context
from oxagen_curator.store.schema import EPOCH, memories, workspaces

_INTERVAL = timedelta(days=1)


def is_due(context: Context) -> bool:
    settings = context.settings.curate
    with context.database.read() as connection:
        if not settings.scheduled or (context.workspace(connection).hosted and not settings.hosted):
            return False
        last = connection.scalar(select(workspaces.c.curated_at).where(workspaces.c.id == context.workspace_id))
        # Only those since the last pass count, or a long list that nobody clears would keep it running.
        arrived = select(func.count(), func.min(memories.c.active_at)).where(
            memories.c.workspace_id == context.workspace_id,
            memories.c.state == "waiting",
            memories.c.active_at > (last or EPOCH),
        )
        waiting, earliest = connection.execute(arrived).one()
    # A new workspace's first day is left to its owner.
    since = last or earliest or context.now()
    return bool(abs(context.now() - since) >= _INTERVAL or waiting >= settings.when_waiting)


def note_pass(context: Context) -> None:
    with context.database.write() as connection:
        connection.execute(update(workspaces).filter_by(id=context.workspace_id).values(curated_at=context.now()))
