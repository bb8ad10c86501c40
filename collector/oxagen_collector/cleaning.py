"""What is taken out of a memory before it is stored or sent."""

import re

from oxagen_steering.recall.block import TAG
from oxagen_steering.secrets import redact

_SERVED_START = re.compile(rf"<{TAG}(?=[\s>])")
# Gemini CLI escapes the block before its model sees it.
_ESCAPED_TAG = re.compile(rf"&lt;(/?{TAG})&gt;")
_SERVED_END = f"</{TAG}>"


def clean(text: str) -> str:
    """Without secrets, and without records that we served, which would otherwise return as fresh evidence."""
    *closed, rest = _ESCAPED_TAG.sub(r"<\1>", text).split(_SERVED_END)
    kept = []
    for piece in closed:
        starts = [match.start() for match in _SERVED_START.finditer(piece)]
        kept.append(piece[: starts[-1]] if starts else piece + _SERVED_END)
    return redact("".join([*kept, rest]))
