"""Which judge answers."""

from pathlib import Path

from oxagen_steering.judge.local import LocalJudge
from oxagen_steering.judge.protocol import Judge, JudgeName
from oxagen_steering.settings import Settings


def open_judge(home: Path, settings: Settings, name: JudgeName | None = None, *, download: bool = False) -> Judge:
    """The judge of that name, else the one that `judge.backend` sets. No model is loaded until a pair needs it."""
    if (name or settings.judge.backend) == "claude":
        from oxagen_steering.judge.claude import ClaudeJudge

        return ClaudeJudge(home, settings, LocalJudge())
    return LocalJudge()
