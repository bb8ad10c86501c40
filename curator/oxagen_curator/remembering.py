"""An embedder for the curator, whose checks meet every merged record again each time that it drafts."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from oxagen_steering.embedding import Embedder, Vectors
from oxagen_steering.models import ModelFiles

_MOST_TEXTS = 5000


class RememberingEmbedder(Embedder):
    def __init__(self, name: str, files: ModelFiles) -> None:
        super().__init__(name, files)
        self._remembered = lru_cache(_MOST_TEXTS)(self._embed)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.array([self._remembered(text) for text in texts], np.float32).reshape(len(texts), self.dimensions)
