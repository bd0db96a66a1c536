"""Squared distances between all rows, a block of rows at a time, and each row's nearest others."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from reliab_cli.numerics.matrices import for_distances
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.cost import Cost

_BLOCK_ENTRIES = 2**21
_ROUNDING = 1e-11  # distances that differ by less than this fraction are tied


def distance_blocks(X: sparse.csr_array) -> Iterator[tuple[slice, Floats]]:
    """Yield blocks of rows, with their squared distances to all rows. The caller may overwrite a block."""
    (points,), n = for_distances(X), X.shape[0]
    norms = row_norms(points, squared=True)
    transposed = points.T if isinstance(points, np.ndarray) else points.T.tocsr()
    for rows in gen_batches(n, max(1, _BLOCK_ENTRIES // n)):
        block = safe_sparse_dot(-2 * points[rows], transposed, dense_output=True)
        block += norms[rows, None]
        block += norms
        np.fill_diagonal(block[:, rows], 0)
        yield rows, np.maximum(block, 0, out=block)


def nearest_rows(X: sparse.csr_array, count: int, *, with_self: bool = False) -> tuple[Floats, Ints]:
    """Find each row's nearest other rows. Return squared distances and indices, (n, min(count, n - 1)).

    Ties go to the lower index, which scikit-learn's searches do not promise. A row's indices ascend.
    `with_self` lets a row be one of its own nearest, so that there may be n of them.
    """
    count, distances, numbers = min(count, X.shape[0] - 1 + with_self), [], []
    for rows, block in distance_blocks(X):
        typical = np.median(block[:, :: 1 + X.shape[0] // 64], axis=1, keepdims=True)
        np.fill_diagonal(block[:, rows], 0 if with_self else np.inf)
        last = np.partition(block, count - 1, axis=1)[:, [count - 1]]
        slack = _ROUNDING * (last + typical)
        nearer = block < last - slack
        tied = (block <= last + slack) & ~nearer
        chosen = nearer | (tied & (tied.cumsum(axis=1) <= count - nearer.sum(axis=1, keepdims=True)))
        distances.append(block[chosen].reshape(-1, count))
        numbers.append(np.nonzero(chosen)[1].reshape(-1, count))
    return np.concatenate(distances), np.concatenate(numbers)


def distances_cost(n: int, d: int) -> Cost:
    """Estimate the cost of one pass over all pairs of rows."""
    return Cost(n * n * (1e-8 + 5e-11 * d), 40 * n * d + 32 * min(n * n, _BLOCK_ENTRIES))
