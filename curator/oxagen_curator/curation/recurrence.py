"""The runs that needed a merged record's lesson."""

from collections import defaultdict
from datetime import datetime

from sqlalchemy import Connection, select

from oxagen_curator.context import Context
from oxagen_curator.memories.ranking import select_uses
from oxagen_curator.memories.repeats import authors, was_served_it
from oxagen_curator.store.schema import memories

Recurrence = dict[str, dict[str, datetime]]
"""By lineage and run, when that run last used or wrote one of the record's memories."""


def gather_recurrence(context: Context, connection: Connection) -> Recurrence:
    promoted = (memories.c.workspace_id == context.workspace_id) & (memories.c.state == "promoted")
    lineages: dict[str, str] = dict(connection.execute(select(*memories.c["id", "record"]).where(promoted)).all())
    uses = connection.execute(select_uses().add_columns(memories.c.record).where(promoted))
    written = authors(connection, promoted, ~was_served_it())
    found: Recurrence = defaultdict(dict)
    for lineage, run, at in (
        *((use.record, use.run, use.at) for use in uses),
        *((lineages[memory], run, at) for memory, (run, at) in written.items()),
    ):
        found[lineage][run] = max(at, found[lineage].get(run, at))
    return found


def runs_since(recurrence: Recurrence, lineage: str, moment: datetime) -> int:
    return sum(at > moment for at in recurrence.get(lineage, {}).values())
