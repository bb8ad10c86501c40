"""Notes on work in progress. Runs read them while the work lasts, which says little about their worth afterwards."""

import re

_TYPES = ("task", "plan")
_ONE_PIECE_OF_WORK = r"\b(?:pr|pull request|mr|ticket|issue|bug|build|job|review|change)[ -]#?\d{2,}\b"
_PROGRESS = r"\b(?:next steps?|halfway|in progress|unfinished|left off|still (?:has|have|needs?) to|yesterday)\b"
_SIGNS = re.compile(f"{_ONE_PIECE_OF_WORK}|{_PROGRESS}", re.IGNORECASE)


def is_passing(statement: str, memory_type: str | None) -> bool:
    """Only the opening counts, since a lasting lesson often goes on to name the incident that taught it."""
    opening = re.split(r"(?<=[.!?])\s|\n\s*\n", statement.strip(), maxsplit=1)[0]
    return memory_type in _TYPES or bool(_SIGNS.search(opening))
