from typing import Literal

from pydantic import AwareDatetime

from oxagen_steering.messages.base import Message, Text

Happening = Literal["added", "reworded", "changed", "moved", "archived", "restored", "superseded", "removed"]


class RecordEvent(Message):
    """What one commit on the default branch did to one record."""

    at: AwareDatetime
    commit: str
    author: Text
    subject: Text
    lineage: str
    path: str
    what: Happening
    details: tuple[str, ...]
    statement: str
    """As the commit left it, or as it last was."""
