"""The text that an agent receives, within a budget."""

TYPE_CHECKING = False  # Importing `typing`, or even `collections.abc`, would slow the hook.
if TYPE_CHECKING:
    from collections.abc import Iterable

TAG = "oxagen-records"
# Counting UTF-8 bytes also bounds characters, however a harness counts those, and charges CJK about what it costs.
BYTES_PER_TOKEN = 4

_OPENING = f"<{TAG}>\nYour team reviewed and merged these records. Follow each as its force says, where it applies.\n"
_CLOSING = f"</{TAG}>"


def fit_budget(forms: "Iterable[tuple[str, str]]", max_bytes: int) -> dict[int, str]:
    """Given each record's whole and short entry, the one to serve, by position, for those that have room.

    A long record is served whole only from what the rest leave.
    """
    room = max_bytes - _size(_OPENING + _CLOSING)
    entries, wholes = {}, {}
    for position, (whole, short) in enumerate(forms):
        if (size := _size(short)) <= room:
            entries[position], wholes[position] = short, whole
            room -= size
    for position, whole in wholes.items():
        if (extra := _size(whole) - _size(entries[position])) <= room:
            entries[position] = whole
            room -= extra
    return entries


def render_block(entries: "Iterable[str]") -> str:
    body = "".join(entries)
    return _OPENING + body + _CLOSING if body else ""


def _size(text: str) -> int:
    return len(text.encode())
