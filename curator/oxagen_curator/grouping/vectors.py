"""Embeddings as one byte a dimension. Whole numbers make every machine reach the same keys and the same order."""

from collections.abc import Sequence
from functools import cache
from hashlib import shake_128

import numpy as np

from oxagen_steering.embedding import Vectors

_BANDS = 24
_BAND_BITS = 10


def pack(vector: Vectors) -> bytes:
    return bytes(np.rint(vector * 127 / max(np.abs(vector).max(), 1e-9)).astype(np.int8).tobytes())


def cosines(one: bytes, others: Sequence[bytes]) -> list[float]:
    rows = np.frombuffer(b"".join([one, *others]), np.int8).reshape(-1, len(one)).astype(np.int32)
    lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", rows, rows), 1))
    found: list[float] = (rows[1:] @ rows[0] / (lengths[1:] * lengths[0])).tolist()
    return found


def bands(vector: bytes) -> list[int]:
    """Locality-sensitive hashes: each bit says on which side of a fixed plane the vector lies."""
    sides = np.einsum("ij,j->i", _planes(len(vector)), np.frombuffer(vector, np.int8).astype(np.float32)) > 0
    found: list[int] = (sides.reshape(_BANDS, _BAND_BITS) @ (1 << np.arange(_BAND_BITS))).tolist()
    return found


@cache
def _planes(dimensions: int) -> Vectors:
    # Stored keys depend on these, and numpy does not promise the same random numbers in every release.
    noise = np.frombuffer(shake_128(b"planes").digest(_BANDS * _BAND_BITS * dimensions), np.int8)
    return np.where(noise < 0, -1, 1).astype(np.float32).reshape(-1, dimensions)
