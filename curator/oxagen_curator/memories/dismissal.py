"""A person's decision that a memory is not worth proposing, and taking it back."""

from sqlalchemy import delete

from oxagen_curator.context import Context
from oxagen_curator.grouping.statements import release_statements
from oxagen_curator.memories.linking import link_memories
from oxagen_curator.memories.states import choose, move, reject, waiting_twins
from oxagen_curator.store.database import batches
from oxagen_curator.store.schema import rejections
from oxagen_steering.messages.memories import DismissRequest, RestoreRequest, StateChange
from oxagen_steering.secrets import redact


def dismiss(context: Context, request: DismissRequest) -> StateChange:
    now = context.now()
    with context.database.write() as connection:
        chosen, skipped = choose(context, connection, request.ids, ("waiting", "retired"))
        ids = {memory.id for memory in chosen}
        twins = {twin for memory in chosen for twin in waiting_twins(connection, memory)} - ids
        if request.same_text:
            ids, twins = ids | twins, set()
        changed = move(connection, ids, "dismissed", now, only_from=("waiting", "retired"))
        note = redact(request.note) if request.note else None
        reject(connection, changed, "dismissed", now, person=context.person, reason=request.reason, note=note)
    return StateChange(changed=tuple(changed), skipped=tuple(skipped), still_waiting=tuple(sorted(twins)))


def restore(context: Context, request: RestoreRequest) -> StateChange:
    with context.database.write() as connection:
        chosen, skipped = choose(context, connection, request.ids, ("dismissed",))
        changed = move(connection, [memory.id for memory in chosen], "waiting", context.now(), only_from=("dismissed",))
        for batch in batches(changed):
            dismissals = rejections.c.memory_id.in_(batch) & (rejections.c.cause == "dismissed")
            withdrawn = connection.scalars(delete(rejections).where(dismissals).returning(rejections.c.statement_id))
            release_statements(context, connection, withdrawn.all())
        link_memories(context, connection, changed)
    return StateChange(changed=tuple(changed), skipped=tuple(skipped))
