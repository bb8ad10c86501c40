from typing import Literal

from oxagen_steering.messages.base import Message, Text


class Finding(Message):
    check: str
    """One of schema, secret, hidden-text, lineage, conflict, duplicate, size and budget."""
    level: Literal["error", "warning"]
    path: Text
    line: int
    message: Text
    other: Text | None = None
    """The lineage of the other record, where the finding is about two."""
