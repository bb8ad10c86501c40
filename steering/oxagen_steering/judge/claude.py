from collections.abc import Sequence
from pathlib import Path

from oxagen_steering.judge.protocol import Judge, JudgeName, Verdict
from oxagen_steering.messages.usage import Usage
from oxagen_steering.settings import Settings


class ClaudeJudge:
    name: JudgeName = "claude"

    def __init__(self, home: Path, settings: Settings, fallback: Judge) -> None:
        self._fallback = fallback
        self.usage: Usage | None = None
        self.warnings: list[str] = []

    def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        return self._fallback.compare(pairs)
