"""A memory's terms as four bytes each, so that a search can read every memory's at once and needs no index."""

import struct
from collections import Counter
from zlib import crc32

from oxagen_steering.recall.terms import terms

_MOST_REPEATS = 3


def codes_of(text: str) -> list[int]:
    return [crc32(term.encode()) for term in terms(text)]


def pack_keywords(*texts: str | None) -> bytes:
    counts = Counter(codes_of("\n".join(filter(None, texts))))
    codes = [code for code, count in counts.items() for _ in range(min(count, _MOST_REPEATS))]
    return struct.pack(f"<{len(codes)}I", *codes)
