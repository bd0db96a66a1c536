"""Hash rows by their content, to find equal ones without comparing them."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from reliab_cli.utils.arrays import Floats, Ints, Matrix

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 20
_CACHED_CELLS = 1 << 14  # a hash makes twenty passes, which are quick while the cells stay in the cache


def content_hashes(X: Matrix, texts: Sequence[Sequence[str]]) -> Hashes:
    """Hash each row's features and texts, alike in every file. Stored models rest on these values."""
    step = max(1, _BLOCK_CELLS // max(X.shape[1], 1)) if isinstance(X, np.ndarray) else X.shape[0]
    hashes = np.concatenate([row_hashes(X[start : start + step]) for start in range(0, X.shape[0], step)])
    for column in texts:
        hashes = mix(hashes) + text_hashes(column)
    return hashes


def normalised_text(text: str) -> str:
    """Fold the letter case and the spacing, in which the copies of a text may differ."""
    return " ".join(text.casefold().split())


def text_hashes(texts: Sequence[str]) -> Hashes:
    """Hash each text, in any letter case and spacing."""
    plain = (normalised_text(text).encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in plain), "<u8")


def row_hashes(X: Matrix) -> Hashes:
    """Hash each row of a matrix, as the sum of its `cell_hashes`."""
    if isinstance(X, np.ndarray):
        return cell_hashes(X, np.arange(X.shape[1])).sum(axis=1, dtype=np.uint64)
    sums = np.append(np.uint64(0), cell_hashes(X.data, X.indices).cumsum(dtype=np.uint64))
    return np.diff(sums[X.indptr])


def cell_hashes(values: Floats, columns: Ints) -> Hashes:
    """Hash each value with its column. A zero gives 0, so that it does not matter whether it is stored."""
    if values.shape == columns.shape and len(values) > _CACHED_CELLS:
        parts = (slice(start, start + _CACHED_CELLS) for start in range(0, len(values), _CACHED_CELLS))
        return np.concatenate([cell_hashes(values[part], columns[part]) for part in parts])
    bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float64).view(np.uint64)
    return mix(mix(bits) * (2 * mix(columns.astype(np.uint64) + np.uint64(1)) + np.uint64(1)))


def mix(bits: Hashes) -> Hashes:
    """Scramble each number with the last step of SplitMix64, which maps 0 to 0."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
