"""Works through the statements that wait to be compared.

Models run with no lock held. A batch is saved whole, and only if no other process has changed the groups since it was
read, so a kill or a second worker costs at most one batch's work.
"""

import time
from dataclasses import dataclass, field

from sqlalchemy import Connection, exists, false, func, select, true, update

from oxagen_curator.context import Context
from oxagen_curator.grouping.statements import current_round, next_round
from oxagen_curator.memories.linking import link_statements
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.schema import memories, statements
from oxagen_steering.errors import OxagenError
from oxagen_steering.messages.base import Problem
from oxagen_steering.messages.uploads import Backlog
from oxagen_steering.messages.workspace import SyncReport

_FIRST_BATCH = 8
_LARGEST_BATCH = 256
_BATCH_SECONDS = 1.5
_SYNC_SECONDS = 20
_STEP_SECONDS = 5


@dataclass
class Progress:
    linked: list[str] = field(default_factory=list)
    """Memories that turned out to be said by a record, and are now promoted."""
    finished: bool = False
    problem: str | None = None
    """Why the judge could not be asked. Its statements go on waiting."""


def compare_pending(context: Context, seconds: float) -> Progress:
    """Call it outside a transaction. It does at least one batch, and starts none after `seconds`."""
    progress, size, deadline = Progress(), _FIRST_BATCH, time.monotonic() + seconds
    while _has_work(context):
        started = time.monotonic()
        try:
            progress.linked += _compare_batch(context, size)
        except OxagenError as error:
            progress.problem = str(error)
            return progress
        if (now := time.monotonic()) >= deadline:
            progress.finished = not _has_work(context)
            return progress
        size = min(size * 2, _LARGEST_BATCH) if now - started < _BATCH_SECONDS else max(size // 2, _FIRST_BATCH)
    progress.finished = True
    return progress


def work_off(context: Context) -> Backlog:
    progress = compare_pending(context, _STEP_SECONDS)
    pending = select(func.count()).where(
        statements.c.workspace_id == context.workspace_id, statements.c.compared == false()
    )
    with context.database.read() as connection:
        left = 0 if progress.finished else connection.execute(pending).scalar_one()
    return Backlog(left=left, problem=progress.problem)


def compare_after_sync(context: Context, report: SyncReport) -> SyncReport:
    """Adds the memories that the new records say in other words."""
    progress = compare_pending(context, _SYNC_SECONDS)
    problems = [Problem(subject="Comparing memories", message=progress.problem)] if progress.problem else []
    changes = {
        "promoted": tuple(sorted({*report.promoted, *progress.linked})),
        "returned": tuple(sorted(set(report.returned) - set(progress.linked))),
        "problems": (*report.problems, *problems),
    }
    return report.model_copy(update=changes)


def _has_work(context: Context) -> bool:
    """Records wait until there is a memory to compare them with."""
    pending = exists().where(statements.c.workspace_id == context.workspace_id, statements.c.compared == false())
    with context.database.read() as connection:
        return bool(
            connection.scalar(select(pending & exists().where(memories.c.workspace_id == context.workspace_id)))
        )


def _compare_batch(context: Context, size: int) -> list[str]:
    from oxagen_curator.grouping.comparing import Comparison
    from oxagen_curator.grouping.index import Entry, Index
    from oxagen_curator.grouping.sketches import sketch

    # The judge comes second, so that it finds the model that this may download.
    embedder, judge = context.embedder, context.judge
    model = embedder.name if embedder else ""
    with context.database.read() as connection:
        seen = current_round(context, connection)
        rows = _next_batch(context, connection, size)
        if not rows:
            return []
        entries = [Entry(row.id, row.origin, row.scope, sketch(row.text, embedder), model) for row in rows]
        comparison = Comparison(connection, Index(connection, context.workspace_id, model), judge, entries)
        comparison.run()
    with context.database.write() as connection:
        if not next_round(context, connection, after=seen):
            return []
        alike = comparison.save(connection, context.workspace_id)
        if model:
            _requeue_for(context, connection, model)
        return link_statements(context, connection, alike)


def _next_batch(context: Context, connection: Connection, size: int) -> list[AnyRow]:
    """In order of arrival, except that thousands of records do not keep memories waiting."""
    pending = select(*statements.c["id", "origin", "scope", "text"]).order_by(statements.c.id).limit(size)
    pending = pending.where(statements.c.workspace_id == context.workspace_id, statements.c.compared == false())
    batches = (
        connection.execute(pending.where(statements.c.origin == o)).all() for o in ("shared", "personal", "record")
    )
    return list(next(filter(None, batches), ()))


def _requeue_for(context: Context, connection: Connection, model: str) -> None:
    """What was indexed with no model, or with another, cannot be found by its meaning."""
    done = update(statements).where(statements.c.workspace_id == context.workspace_id, statements.c.compared == true())
    # Two ranges of an index, where `!=` would read all of it.
    for other in (statements.c.model < model, statements.c.model > model):
        connection.execute(done.where(other).values(compared=False))
