"""The judge that needs no model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oxagen_steering.judge.protocol import JudgeName, Verdict
from oxagen_steering.sameness import normalise

if TYPE_CHECKING:
    from oxagen_steering.embedding import Embedder


class LocalJudge:
    name: JudgeName = "local"

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder

    def compare(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        return [_compare(normalise(a).split(), normalise(b).split()) for a, b in pairs]


def _compare(a: list[str], b: list[str]) -> Verdict:
    if a == b:
        return Verdict(relation="same", reason="The words are the same.", certain=True)
    if a[1:] == b[1:] and {*a[:1], *b[:1]} == {"always", "never"}:
        return Verdict(relation="conflict", reason='One is the other with "never".', certain=True)
    return Verdict(relation="different", reason="The words differ.")
