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
