from typing import Literal

from oxagen_steering.messages.base import Message, Text


class Finding(Message):
    check: str
    level: Literal["error", "warning"]
    path: Text
    line: int
    message: Text
