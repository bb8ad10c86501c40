"""One order from several measures whose scores cannot be compared."""

from collections.abc import Callable, Sequence

import numpy as np

from oxagen_curator.search.scoring import Measure, Scores

_RANK_OFFSET = 10
_RECENCY_BONUS = 0.1
_HALF_LIFE_DAYS = 90
_DIVERSIFIED = 100


def fuse(measures: Sequence[Measure], age_days: Scores) -> Scores:
    """Reciprocal rank fusion. Recency acts before ranks are taken, so it only reorders matches that are close."""
    recency = 1 + _RECENCY_BONUS * 0.5 ** (np.maximum(age_days, 0) / _HALF_LIFE_DAYS)
    fused = np.zeros(len(age_days))
    for scores, weight in measures:
        found = np.flatnonzero(scores)
        _, ranks = np.unique(-scores[found] * recency[found], return_inverse=True)
        fused[found] += np.broadcast_to(weight, len(scores))[found] / (_RANK_OFFSET + ranks)
    return fused


def diversify(order: Sequence[int], scores: Scores, likeness: Callable[[int, int], float]) -> list[int]:
    """Maximal marginal relevance: each next is the best once its likeness to those above is taken off."""
    closest = dict.fromkeys(order[:_DIVERSIFIED], 0.0)
    chosen: list[int] = []
    while closest:
        best = max(closest, key=lambda each: scores[each] * (1 - closest[each]))
        chosen.append(best)
        closest = {each: max(most, likeness(best, each)) for each, most in closest.items() if each != best}
    return [*chosen, *order[_DIVERSIFIED:]]
