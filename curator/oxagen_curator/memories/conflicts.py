"""What contradicts a memory now. The verdicts are stored; this keeps those whose other side still stands."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, Select, select

from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.ids import SHORT_ID_LENGTH
from oxagen_curator.store.schema import memories, records, relations, statements
from oxagen_steering.messages.memories import Conflict
from oxagen_steering.record import Record

_LIVE = ("waiting", "in_pr")
_OWN, _OTHER = statements.alias("own"), statements.alias("other")


def conflicts_of(
    connection: Connection, leaders: Sequence[AnyRow], visible: ColumnElement[bool]
) -> dict[str, list[Conflict]]:
    """By group, for one memory of each: records, then one memory from each opposing group."""
    live = {memory.group_id: memory for memory in leaders if memory.state in _LIVE}
    opposed = (
        select(_OWN.c.group_id.label("own"), relations.c.reason)
        .join_from(_OWN, relations, relations.c.statement_id == _OWN.c.id)
        .join(_OTHER, _OTHER.c.id == relations.c.other_id)
        .where(_OWN.c.group_id.in_(live), relations.c.relation == "conflict")
        .order_by(relations.c.certain.desc(), _OWN.c.id, _OTHER.c.id)
    )
    found: dict[str, dict[str, Conflict]] = defaultdict(dict)
    for group, side, conflict in (*_records(connection, opposed, live), *_memories(connection, opposed, visible)):
        found[group].setdefault(side, conflict)
    return {group: list(sides.values()) for group, sides in found.items()}


def _records(
    connection: Connection, opposed: Select[str, str], live: dict[str, AnyRow]
) -> Iterator[tuple[str, str, Conflict]]:
    query = opposed.join(records, records.c.statement_id == _OTHER.c.id).add_columns(records.c.content)
    for row in connection.execute(query.order_by(records.c.path)):
        record = Record.model_validate_json(row.content)
        if not record.agents or live[row.own].subagent in record.agents:
            yield row.own, record.path, Conflict(record=record.lineage, statement=record.statement, reason=row.reason)


def _memories(
    connection: Connection, opposed: Select[str, str], visible: ColumnElement[bool]
) -> Iterator[tuple[str, str, Conflict]]:
    standing = select(memories.c.id).where(
        memories.c.group_id == _OTHER.c.group_id, memories.c.state.in_(_LIVE), visible
    )
    first = standing.order_by(memories.c.id).limit(1).correlate(_OTHER).scalar_subquery()
    named = memories.alias("named")
    query = opposed.join(named, named.c.id == first).add_columns(*named.c["id", "group_id", "statement"])
    for row in connection.execute(query):
        other = Conflict(memory=row.id, short_id=row.id[:SHORT_ID_LENGTH], statement=row.statement, reason=row.reason)
        yield row.own, row.group_id, other
