"""The text that an agent receives, within a budget."""

from collections.abc import Iterable

TAG = "oxagen-records"
# Counting UTF-8 bytes also bounds characters, however a harness counts those, and charges CJK about what it costs.
BYTES_PER_TOKEN = 4

_OPENING = f"<{TAG}>\nYour team reviewed and merged these records. Follow each as its force says, where it applies.\n"
_CLOSING = f"</{TAG}>"


class Match:
    """A record that fits a prompt, with its two ready-made entries for the block."""

    __slots__ = ("path", "score", "short", "whole")

    def __init__(self, path: str, score: float, whole: str, short: str) -> None:
        self.path = path
        self.score = score
        self.whole = whole
        self.short = short


def fit_budget(matches: Iterable[Match], max_bytes: int) -> dict[Match, str]:
    """The entry to serve for each match that has room. A long record is served whole only from what the rest leave."""
    room = max_bytes - _size(_OPENING + _CLOSING)
    entries = {}
    for match in matches:
        if _size(match.short) <= room:
            entries[match] = match.short
            room -= _size(match.short)
    for match in entries:
        if (extra := _size(match.whole) - _size(match.short)) <= room:
            entries[match] = match.whole
            room -= extra
    return entries


def render_block(entries: Iterable[str]) -> str:
    body = "".join(entries)
    return _OPENING + body + _CLOSING if body else ""


def _size(text: str) -> int:
    return len(text.encode())
