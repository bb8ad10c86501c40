from collections.abc import Sequence
from typing import Literal, Protocol

from oxagen_steering.messages.base import Message, Text

Relation = Literal["same", "conflict", "different"]
JudgeName = Literal["local", "nli", "claude"]


class Verdict(Message):
    relation: Relation
    reason: Text
    certain: bool = False
    """The words alone prove it, as when one rule is the other negated. Every judge agrees on these."""


class Judge(Protocol):
    name: JudgeName

    def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        """One verdict a pair of whole statements, the same in either order."""
