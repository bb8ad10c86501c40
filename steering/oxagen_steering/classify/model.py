from typing import NamedTuple

from oxagen_steering.messages.base import Message, Text
from oxagen_steering.messages.usage import Usage
from oxagen_steering.vocabulary import Effect, Force, Kind

LONGEST_WHEN = 200


class Subject(NamedTuple):
    """A statement, and what its source says about it."""

    statement: str
    type: str | None = None
    """A memory's type, such as `feedback` or `reference`."""
    heading: str | None = None
    file: str | None = None


class Classification(Message):
    kind: Kind
    force: Force
    force_words: Text | None = None
    """Exactly as they stand in the statement."""
    effect: Effect | None = None
    reason: Text
    when: Text | None = None
    cues: tuple[Text, ...] = ()
    description: Text | None = None


class Suggestions(NamedTuple):
    classifications: list[Classification]
    """One for each subject, in order."""
    warnings: list[str]
    usage: Usage | None
    """None if Claude was not involved."""
