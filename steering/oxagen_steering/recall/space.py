"""The vectors of records and prompts, less what all requests to an agent have in common."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from oxagen_steering.embedding import Embedder, Vectors, unit
from oxagen_steering.recall.background import ROUTINE_WORK, SMALL_TALK

_REMEMBERED_TEXTS = 4096
_CODE_PUNCTUATION = re.compile(r'(?<=[a-z])(?=[A-Z])|[`_*"(){}\[\]/<>=]')


class Space:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._small_talk = embedder.embed(SMALL_TALK)
        self._generic = unit(np.vstack([self._small_talk, embedder.embed(ROUTINE_WORK)]).mean(axis=0))
        self._passage = lru_cache(_REMEMBERED_TEXTS)(lambda text: self._specific(embedder.embed([_as_words(text)]))[0])

    def place_prompt(self, texts: Sequence[str]) -> tuple[Vectors, Vectors]:
        """Each text's vector, and how much it resembles small talk."""
        vectors = self.embedder.embed([_as_words(text) for text in texts])
        return self._specific(vectors), (vectors @ self._small_talk.T).max(axis=1)

    def place_record(self, passages: Sequence[str]) -> tuple[bytes, int]:
        """The mean vector and then the statement's, a byte a dimension, and how many passages the model could read."""
        vectors = [self._passage(text) for text in passages if self.embedder.can_read(text)]
        if not vectors:
            return b"", 0
        statement = vectors[0] if self.embedder.can_read(passages[0]) else np.zeros_like(vectors[0])
        pair = np.array([np.mean(vectors, axis=0), statement])
        scale = 127 / np.maximum(np.abs(pair).max(axis=1, keepdims=True), 1e-9)
        return np.rint(pair * scale).astype(np.int8).tobytes(), len(vectors)

    def _specific(self, vectors: Vectors) -> Vectors:
        return unit(vectors - np.outer(vectors @ self._generic, self._generic))


def _as_words(text: str) -> str:
    """The model learned from prose, and reads `get user id` better than `getUserId()`."""
    return _CODE_PUNCTUATION.sub(" ", text)
