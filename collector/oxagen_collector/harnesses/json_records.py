"""Reading JSON that another program wrote, where any field may be missing or of another type."""

import json
from datetime import UTC, datetime
from typing import Any

from oxagen_steering.messages.base import storable

Record = dict[str, Any]


def parse_record(line: bytes) -> Record | None:
    try:
        record = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def text_of(record: Record, field: str) -> str:
    value = record.get(field)
    return str(storable(value)) if isinstance(value, str) else ""


def texts_of(record: Record, field: str) -> list[str]:
    value = record.get(field)
    return [str(storable(item)) for item in value if isinstance(item, str)] if isinstance(value, list) else []


def object_of(record: Record, field: str) -> Record:
    value = record.get(field)
    return value if isinstance(value, dict) else {}


def objects_of(record: Record, field: str) -> list[Record]:
    value = record.get(field)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def moment_of(record: Record, field: str) -> datetime | None:
    """A time with no zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text_of(record, field))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
