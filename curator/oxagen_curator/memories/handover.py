"""Memories that were saved on purpose. No harness has a copy, so a host that enrolls takes them from its store."""

from sqlalchemy import select

from oxagen_curator.context import Context
from oxagen_curator.store.schema import contacts, memories
from oxagen_steering.messages.uploads import SAVED, Note


def saved_notes(context: Context, host_id: str) -> list[Note]:
    """Less those that were dismissed or have retired."""
    writer = select(contacts.c.run).where(contacts.c.memory_id == memories.c.id, contacts.c.how == "write")
    query = select(memories, writer.limit(1).scalar_subquery().label("origin_run")).where(
        memories.c.workspace_id == context.workspace_id,
        memories.c.host_id == host_id,
        memories.c.path.startswith(SAVED),
        memories.c.state.not_in(("dismissed", "retired")),
    )
    with context.database.read() as connection:
        rows = connection.execute(query.order_by(memories.c.id)).all()
    return [
        Note.model_validate(
            row._asdict() | {"source": SAVED, "repositories": row.scope.split(), "written_at": row.captured_at}
        )
        for row in rows
    ]
