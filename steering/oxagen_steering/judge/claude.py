"""The judge that asks Claude, and leaves to another judge whatever Claude does not settle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from oxagen_steering.claude import Claude, Task
from oxagen_steering.judge.protocol import Judge, JudgeName, Relation, Verdict
from oxagen_steering.messages.base import Message
from oxagen_steering.messages.usage import Usage
from oxagen_steering.settings import Settings

_LONGEST_STATEMENT = 12_000
_INSTRUCTIONS = """
You compare notes from a software team's shared memory. An item has two statements, `a` and `b`, in any languages.

relation:
- same: they give the same instruction or fact, so that dropping either one loses nothing that matters.
- conflict: they cover the same situation and cannot both be followed, or both be true. Look for negation, for swapped
  roles or order, and for numbers, versions or names that differ.
- different: anything else, as when they share only a topic, cover different situations, or one asks for more.

Statements called the same are merged, which would hide a correction. When in doubt, do not say same.
reason: one short sentence that names what decides it. Do not call the statements a and b, or first and second.
"""


class _Answer(Message):
    reason: Annotated[str, Field(min_length=1, max_length=300)]
    relation: Relation


class ClaudeJudge:
    name: JudgeName = "claude"

    def __init__(self, home: Path, settings: Settings, fallback: Judge) -> None:
        self._claude = Claude(home, settings.claude)
        self._fallback = fallback
        self._instead = f"The {fallback.name} judge was used instead."
        self._task = Task(_INSTRUCTIONS, _Answer, "asking Claude", self._instead, _LONGEST_STATEMENT)
        self._met_long_statement = False

    @property
    def usage(self) -> Usage | None:
        return self._claude.usage

    @property
    def warnings(self) -> list[str]:
        too_long = f"Statements over {_LONGEST_STATEMENT:,} characters are not sent to Claude. {self._instead}"
        return self._claude.warnings + ([too_long] if self._met_long_statement else [])

    def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        verdicts = list(self._fallback.compare(pairs))
        doubtful = [at for at, verdict in enumerate(verdicts) if not verdict.certain]
        # Cutting a statement short could cut off the very part that differs.
        asked = [at for at in doubtful if max(map(len, pairs[at])) <= _LONGEST_STATEMENT]
        self._met_long_statement |= asked != doubtful
        # Sorting makes a pair and its reverse one question.
        items = [{"a": min(pairs[at]), "b": max(pairs[at])} for at in asked]
        for at, answer in zip(asked, self._claude.ask(self._task, items), strict=True):
            if answer:
                verdicts[at] = Verdict(relation=answer.relation, reason=" ".join(answer.reason.split()))
        return verdicts
