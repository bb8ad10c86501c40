"""What the index knows of a statement: its lead's terms and vector, and the keys that similar ones tend to share."""

import struct
from collections.abc import Sequence
from hashlib import blake2b, shake_128
from typing import TYPE_CHECKING, NamedTuple

from oxagen_steering.judge.gist import gist
from oxagen_steering.recall.terms import terms
from oxagen_steering.sameness import normalise

if TYPE_CHECKING:
    from oxagen_steering.embedding import Embedder

_MOST_TERM_KEYS = 16
# MinHash bands, by the number of terms in each. Common terms are rare in combination.
_WORD_BANDS = (2,) * 6 + (3,) * 3 + (5,)
_HASHES = struct.Struct(f"<{sum(_WORD_BANDS)}I")
# A pair that reaches neither is not worth a verdict.
_LEAST_OVERLAP = 0.3
_LEAST_COSINE = 0.5


class Sketch(NamedTuple):
    terms: frozenset[str]
    vector: bytes | None
    """None without a model that can read the text."""


def sketch(text: str, embedder: "Embedder | None") -> Sketch:
    lead = gist(text)
    words = frozenset(terms(lead) or normalise(lead).split())
    if embedder is None or not embedder.can_read(lead):
        return Sketch(words, None)
    from oxagen_curator.grouping.vectors import pack

    return Sketch(words, pack(embedder.embed([lead])[0]))


def keys(sketch: Sketch, model: str) -> list[int]:
    hashes = sorted((_HASHES.unpack(shake_128(term.encode()).digest(_HASHES.size)), term) for term in sketch.terms)
    features = [f"term {term}" for _, term in hashes[:_MOST_TERM_KEYS]]
    least = map(min, zip(*(values for values, _ in hashes), strict=True))
    features += [f"words {[next(least) for _ in range(size)]}" for size in _WORD_BANDS if hashes]
    if sketch.vector:
        from oxagen_curator.grouping.vectors import bands

        features += [f"meaning {model} {number} {band}" for number, band in enumerate(bands(sketch.vector))]
    return list(dict.fromkeys(map(number_of, features)))


def number_of(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=6).digest(), signed=True)


def closeness(one: Sketch, others: Sequence[Sketch]) -> list[float]:
    """Higher is closer, and 0 is unrelated."""
    overlaps = [2 * len(one.terms & other.terms) / (len(one.terms) + len(other.terms) or 1) for other in others]
    # Where a vector is missing, the words stand in for it.
    meanings = overlaps
    if one.vector and (vectors := [other.vector for other in others if other.vector]):
        from oxagen_curator.grouping.vectors import cosines

        known = iter(cosines(one.vector, vectors))
        meanings = [next(known) if other.vector else overlap for other, overlap in zip(others, overlaps, strict=True)]
    return [
        overlap + 2 * max(meaning, 0) if overlap >= _LEAST_OVERLAP or meaning >= _LEAST_COSINE else 0
        for overlap, meaning in zip(overlaps, meanings, strict=True)
    ]
