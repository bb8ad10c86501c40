"""From a ranking to the few records that are served."""

from collections.abc import Callable, Iterable

from oxagen_steering.recall.block import fit_budget
from oxagen_steering.recall.loaded import LoadedText
from oxagen_steering.recall.query import Hit, Query
from oxagen_steering.recall.ranking import CANDIDATES, Ranking
from oxagen_steering.recall.stored import Stored

SERVED = "served"
OTHER_PATHS = "applies to other paths"
TOO_WEAK = "too weak a match"
REPEATS = "repeats a better match"
OUTRANKED = "outranked"
ALREADY_SERVED = "already served"
ALREADY_LOADED = "already in an instruction file"
NO_ROOM = "over the token budget"

_SHARED_TERMS = 0.7
# Bounds the work when a great many candidates repeat each other or apply to other paths.
_MOST_EXAMINED = 4 * CANDIDATES


class Candidate:
    __slots__ = ("entry", "record", "score", "verdict")

    def __init__(self, record: Stored, score: float) -> None:
        self.record = record
        self.score = score
        self.verdict = SERVED
        self.entry = ""


def hits(candidates: Iterable[Candidate]) -> list[Hit]:
    return [
        Hit(each.record.key, each.record.lineage, each.record.path, each.score, each.entry)
        for each in _standing(candidates)
    ]


def shortlist(ranking: Ranking, load: Callable[[int], Stored], paths: list[tuple[str, bool]]) -> list[Candidate]:
    """The candidates that score enough, an agent's own first, then the best few that do not."""
    candidates, weak, needed = [], 0, None
    for number in ranking.best_first()[:_MOST_EXAMINED]:
        candidate = Candidate(load(number), ranking.scores[number])
        candidates.append(candidate)
        if _is_for_other_paths(candidate.record, paths):
            candidate.verdict = OTHER_PATHS
        elif candidate.score < (needed or 1):
            candidate.verdict = TOO_WEAK
            if (weak := weak + 1) == 3:
                break
        elif needed is None:
            needed = max(ranking.least, ranking.share * candidate.score)
    return sorted(candidates, key=lambda each: not (each.record.own and each.verdict == SERVED))


def keep_distinct(
    candidates: list[Candidate], most: int, asked: Iterable[str], mean_alike: Callable[[int, int], bool] | None = None
) -> None:
    """Keep the first `most` that add something. A near-duplicate does if it alone has one of the `asked` terms."""
    kept: list[Stored] = []
    for candidate in _standing(candidates):
        record = candidate.record
        if len(kept) >= most:
            candidate.verdict = OUTRANKED
            continue
        matched = record.terms.intersection(asked)
        rivals = [other for other in kept if matched <= other.terms]
        if any(
            _read_alike(record, other) or (mean_alike and mean_alike(record.number, other.number)) for other in rivals
        ):
            candidate.verdict = REPEATS
        else:
            kept.append(record)


def leave_out_known(candidates: list[Candidate], query: Query) -> None:
    served, loaded = set(query.served), LoadedText(query.loaded_files)
    for candidate in _standing(candidates):
        if candidate.record.key in served:
            candidate.verdict = ALREADY_SERVED
        elif loaded.says(candidate.record.wording):
            candidate.verdict = ALREADY_LOADED


def give_entries(candidates: list[Candidate], max_bytes: int) -> None:
    standing = _standing(candidates)
    entries = fit_budget([(each.record.whole, each.record.short) for each in standing], max_bytes)
    for position, candidate in enumerate(standing):
        if position in entries:
            candidate.entry = entries[position]
        else:
            candidate.verdict = NO_ROOM


def _standing(candidates: Iterable[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.verdict == SERVED]


def _read_alike(one: Stored, other: Stored) -> bool:
    shared = len(one.terms & other.terms)
    return one.wording == other.wording or shared > _SHARED_TERMS * len(one.terms | other.terms)


def _is_for_other_paths(record: Stored, paths: list[tuple[str, bool]]) -> bool:
    """Each path comes with whether its folder is unknown."""
    if not (record.applies_to and paths):
        return False
    from oxagen_steering.recall.globs import matches

    return not any(matches(record.applies_to, path, anywhere=anywhere) for path, anywhere in paths)
