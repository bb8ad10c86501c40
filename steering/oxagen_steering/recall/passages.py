"""The texts of a record that are embedded."""

import hashlib
from collections.abc import Sequence

from oxagen_steering.record import Record

_MOST_CUES = 12
_LONGEST_CHARACTERS = 1000


def passages(record: Record) -> list[str]:
    """The statement comes first."""
    others = filter(None, [record.description, record.when, *record.cues[:_MOST_CUES]])
    return [text[:_LONGEST_CHARACTERS] for text in (record.statement, *others)]


def digest(texts: Sequence[str]) -> bytes:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=12).digest()
