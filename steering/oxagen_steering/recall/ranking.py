"""Keyword ranking, with a floor below which a match is taken for chance.

The score is BM25 with two changes for small collections, where every term is in half the records or more and plain
IDF is zero. Rarity is measured as if a number of unrelated records were there too, and the floor rises with the
number of records and terms, since each is another chance to match by accident.
"""

from collections.abc import Iterable, Sequence
from math import log

from oxagen_steering.recall.terms import terms

Postings = tuple[Sequence[int], Sequence[int]]
"""The records that hold a term, and the term's strength in each."""

FULL_STRENGTH = 100
"""The strength of an uncommon term that a short record mentions once."""
CANDIDATES = 64
"""How many records a ranking hands on to be chosen from."""

_UNSEEN_RECORDS = 100
_FLOOR = 2.0
_FLOOR_PER_TRY = 0.55
_SHARE_OF_BEST = 0.4


class Ranking:
    """Scores by record number. Nothing is served unless the best reaches 1; the rest need `least` and its `share`."""

    __slots__ = ("least", "scores", "share")

    def __init__(self, scores: dict[int, float], least: float = 1.0, share: float = _SHARE_OF_BEST) -> None:
        self.scores = scores
        self.least = least
        self.share = share

    def best_first(self) -> list[int]:
        return sorted(sorted(self.scores), key=self.scores.__getitem__, reverse=True)


def asked_terms(parts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(terms(" ".join(parts))))


def rarity(postings: Sequence[Postings], records: int) -> float:
    """What one unit of a term's strength is worth, among the `records` that are in scope."""
    holders = sum(len(numbers) for numbers, _ in postings)
    return log((records + _UNSEEN_RECORDS) / (holders + 0.5)) / FULL_STRENGTH


def chance_floor(records: int, asked: int) -> float:
    return _FLOOR + _FLOOR_PER_TRY * log(max(records * asked, 1))


def rank_by_keywords(matches: Sequence[Sequence[Postings]], records: int) -> Ranking:
    return Ranking({number: score for number, score in keyword_scores(matches, records).items() if score >= 1})


def keyword_scores(matches: Sequence[Sequence[Postings]], records: int) -> dict[int, float]:
    """`matches` has the postings of each of the prompt's terms."""
    scores: dict[int, float] = {}
    so_far = scores.get
    floor = chance_floor(records, len(matches))
    for postings in matches:
        worth = rarity(postings, records) / floor
        for numbers, strengths in postings:
            for number, strength in zip(numbers, strengths, strict=True):
                scores[number] = so_far(number, 0.0) + worth * strength
    return scores
