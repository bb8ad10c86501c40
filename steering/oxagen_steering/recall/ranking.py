"""Keyword ranking, with a floor below which a match is taken for chance.

The score is BM25 with two changes for small collections, where every term is in half the records or more and plain
IDF is zero. Rarity is measured as if a number of unrelated records were there too, and the floor rises with the
number of records and the length of the prompt, since each gives chance another try.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import log

from oxagen_steering.recall.terms import terms

Postings = tuple[Sequence[int], Sequence[int]]
"""The records that hold a term, and the term's strength in each."""

FULL_STRENGTH = 100
"""The strength of an uncommon term that a short record mentions once."""

_UNSEEN_RECORDS = 100
_FLOOR = 2.0
_FLOOR_PER_TRY = 0.55
_SHARE_OF_BEST = 0.4
# A request usually comes before or after what is pasted with it.
_PROMPT_END_CHARACTERS = 1500


def prompt_terms(prompt: str) -> list[str]:
    if len(prompt) > 2 * _PROMPT_END_CHARACTERS:
        prompt = f"{prompt[:_PROMPT_END_CHARACTERS]} {prompt[-_PROMPT_END_CHARACTERS:]}"
    return list(dict.fromkeys(terms(prompt)))


def score_records(matches: Iterable[Sequence[Postings]], records: int) -> dict[int, float]:
    """`matches` has the postings of each of the prompt's terms, among the `records` that are in scope."""
    scores: dict[int, float] = {}
    so_far = scores.get
    for postings in matches:
        holders = sum(len(numbers) for numbers, _ in postings)
        rarity = log((records + _UNSEEN_RECORDS) / (holders + 0.5)) / FULL_STRENGTH
        for numbers, strengths in postings:
            for number, strength in zip(numbers, strengths, strict=True):
                scores[number] = so_far(number, 0.0) + rarity * strength
    return scores


def best_above_floor(scores: Mapping[int, float], records: int, asked_terms: int) -> list[int]:
    """The records that fit, best first."""
    if not scores:
        return []
    floor = max(_FLOOR + _FLOOR_PER_TRY * log(records * asked_terms), _SHARE_OF_BEST * max(scores.values()))
    fitting = sorted(number for number, score in scores.items() if score >= floor)
    return sorted(fitting, key=scores.__getitem__, reverse=True)
