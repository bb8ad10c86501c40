from collections.abc import Callable, Sequence
from pathlib import Path

from oxagen_steering.classify.model import Subject, Suggestions
from oxagen_steering.classify.offline import classify
from oxagen_steering.settings import Settings


def suggest(
    subjects: Sequence[Subject],
    home: Path,
    settings: Settings,
    *,
    use_llm: bool,
    progress: Callable[[str, int, int], None] | None = None,
) -> Suggestions:
    """`progress` takes the stage, the items done and their total."""
    return Suggestions([classify(subject) for subject in subjects], [], None)
