from pydantic import AwareDatetime

from oxagen_steering.messages.base import Message
from oxagen_steering.vocabulary import Role


class Caller(Message):
    """Who a request is from."""

    person: str
    role: Role
    workspace: str
    """Its name."""


class TokenInfo(Caller):
    id: str
    created_at: AwareDatetime
    revoked_at: AwareDatetime | None


class HostInfo(Message):
    id: str
    name: str
    person: str
    seen_at: AwareDatetime
    memories: int
    backlog: int
    """Items that were still in its outbox at its last upload."""
    problems: tuple[str, ...]
