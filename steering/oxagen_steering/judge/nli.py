"""The judge that asks an entailment model about what the local one leaves open.

The model finds a contradiction in almost any two sentences, and overlooks a single changed word. So the words decide
whether it is asked, and what it may conclude.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

from oxagen_steering.errors import Unavailable
from oxagen_steering.judge import conflicts, rewording
from oxagen_steering.judge.contrast import Contrast
from oxagen_steering.judge.entailment import Odds
from oxagen_steering.judge.local import LocalJudge
from oxagen_steering.judge.notes import compare_notes
from oxagen_steering.judge.protocol import JudgeName, Verdict
from oxagen_steering.judge.reading import read

Model = Callable[[Sequence[tuple[str, str]]], list[Odds]]

_KEPT_VERDICTS = 10_000
_LEAST_OVERLAP = 0.2
_CONFLICT_OVERLAP = 0.5
_JOINT_EVIDENCE = 0.75
_RULED_OUT, _UNLIKELY, _LIKELY, _SURE = 0.05, 0.2, 0.5, 0.8


class NliJudge:
    name: JudgeName = "nli"

    def __init__(self, load: Callable[[], Model], *, required: bool = True) -> None:
        """Unless it is `required`, a model that fails to load leaves a warning and the local judge's verdicts."""
        self.warnings: list[str] = []
        self._load, self._required = load, required
        self._model: Model | None = None
        self._local = LocalJudge()
        self._compare_sentences = lru_cache(maxsize=_KEPT_VERDICTS)(self._decide)

    def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        return [compare_notes(a, b, self._compare_sentences) for a, b in pairs]

    def _decide(self, a: str, b: str) -> Verdict:
        local = self._local.compare_sentences(a, b)
        pair = Contrast(read(a), read(b))
        if local.certain or not _is_open(pair, local) or not (model := self._loaded()):
            return local
        odds = model([(a, b), (b, a)])
        if local.relation == "same":
            doubted = min(each.contradicts for each in odds) >= _SURE
            return Verdict(relation="different", reason=pair.describe()) if doubted else local
        if local.relation == "conflict":
            doubted = bool(pair.a.bans + pair.b.bans) and max(each.contradicts for each in odds) < _RULED_OUT
            return Verdict(relation="different", reason=pair.describe()) if doubted else local
        if _agree(pair, odds):
            return Verdict(relation="same", reason=f"Both say {pair.a.quote(pair.shared, 6)}, in other words.")
        if _may_conflict(pair) and min(each.contradicts for each in odds) >= _SURE:
            return Verdict(relation="conflict", reason=f"They cannot both hold. {pair.describe()}")
        return local

    def _loaded(self) -> Model | None:
        if self._model is None and not self.warnings:
            try:
                self._model = self._load()
            except Unavailable as error:
                if self._required:
                    raise
                self.warnings.append(f"The local judge was used. {error}")
                self.name = "local"
        return self._model


def _is_open(pair: Contrast, local: Verdict) -> bool:
    """Whether the model can read both, and its answer could matter."""
    if local.relation == "same":
        return pair.a.english and pair.b.english and bool(pair.only_a or pair.only_b)
    if not (pair.a.english and pair.b.english) or pair.overlap < _LEAST_OVERLAP or conflicts.separate(pair):
        return False
    return _may_conflict(pair) or not rewording.obstacle(pair)


def _may_conflict(pair: Contrast) -> bool:
    if pair.rivals():
        return len(pair.shared) >= 2
    # Two bans can always both be kept, and a ban on one name says nothing of another.
    if not (pair.a.affirmed or pair.b.affirmed) or (pair.a.bans + pair.b.bans and pair.names_differ):
        return False
    # "Run X first" and "run Y first" can both be done.
    if rewording.is_one_edit(pair) and any(not swap.a[0].lead and not swap.b[0].lead for swap in pair.swaps()):
        return False
    return pair.overlap >= _CONFLICT_OVERLAP and len(pair.shared) >= 2 and bool(pair.only_a or pair.only_b)


def _agree(pair: Contrast, odds: list[Odds]) -> bool:
    if rewording.obstacle(pair) or max(each.contradicts for each in odds) > _UNLIKELY:
        return False
    weaker, stronger = sorted(each.entails for each in odds)
    # Many shared terms make up for some of the model's doubt.
    one_way = stronger >= _SURE or stronger + pair.overlap >= _JOINT_EVIDENCE
    return weaker >= _LIKELY or (one_way and rewording.of_one_breadth(pair))
