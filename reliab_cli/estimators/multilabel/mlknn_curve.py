"""ML-kNN on the first k columns for many k, in one pass over the distances.

A block of rows keeps its inner products with the training rows, and each k adds only its new columns' share.
The distances, their rounding and the rule for ties are those of `MLkNN`, and so are the scores.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dgemm

from reliab_cli.estimators.multilabel.mlknn import (
    DISTANCE_DECIMALS,
    MLkNN,
    posteriors,
    range_factors,
    scaled,
    usable_neighbours,
)
from reliab_cli.numerics.jit import kernel
from reliab_cli.numerics.matrices import for_distances
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

_BLOCK_CELLS = 2**18  # 2 MB of inner products, which stay in the processor's cache from one count to the next
_FEWEST_BLOCK_ROWS = 16
_STRIDE = 32  # training rows that one vectorised comparison can rule out


class Votes(NamedTuple):
    """ML-kNN's scores for each count of columns, in an eighth of the memory."""

    votes: Ints  # (counts, test rows, q): how many of a row's neighbours have the label
    posteriors: Floats  # (counts, q, k + 1): the score that each number of votes stands for

    def scores(self) -> Iterator[Floats]:
        for votes, table in zip(self.votes, self.posteriors, strict=True):
            yield table[np.arange(len(table)), votes]


def mlknn_curve(
    classifier: MLkNN, X: Matrix, Y: Bools, test_X: Matrix, counts: Sequence[int], groups: Ints | None = None
) -> Votes:
    """Answer the test rows as a fit of `classifier` on `X[:, :count]` would, for each of the rising counts.

    `groups` (n,) are numbers from 0. Rows of one group do not count as each other's neighbours.
    """
    groups = np.arange(len(Y)) if groups is None else groups
    k, factors = usable_neighbours(classifier.n_neighbors, groups), range_factors(X)
    points, queries = for_distances(scaled(X, factors), scaled(test_X, factors))
    among_training = _nearest(points, groups, points, groups, counts, k)
    of_test = _nearest(queries, np.full(test_X.shape[0], -1), points, groups, counts, k)
    labels = Y.astype(np.min_scalar_type(k))

    def votes(neighbours: Ints) -> Ints:
        return labels[neighbours].sum(axis=1, dtype=labels.dtype)

    return Votes(
        np.stack([votes(each) for each in of_test]),
        np.stack([posteriors(votes(each), Y, k, classifier.smoothing) for each in among_training]),
    )


def _nearest(
    queries: Matrix, query_groups: Ints, points: Matrix, groups: Ints, counts: Sequence[int], k: int
) -> Ints:
    """Find each query's k nearest points outside its group, (counts, queries, k)."""
    n_queries, n_points = queries.shape[0], points.shape[0]
    found = np.zeros((len(counts), n_queries, k), np.int32)
    if k == 0:
        return found
    steps = [slice(*pair) for pair in pairwise([0, *counts])]
    query_parts, point_parts = ([rows[:, step] for step in steps] for rows in (queries, points))
    query_norms, norms = (
        np.cumsum([(part * part).sum(axis=1) for part in parts], axis=0)
        for parts in (query_parts, point_parts)
    )
    is_sparse = sparse.issparse(points)
    by_column = [(sparse.csr_array if is_sparse else np.ascontiguousarray)(part.T) for part in point_parts]
    size = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // n_points)
    for start in range(0, n_queries, size):
        block = slice(start, min(start + size, n_queries))
        products = np.zeros((block.stop - start, n_points))  # times -2
        for step, columns in enumerate(by_column):
            part = query_parts[step][block]
            if is_sparse:
                _add_products(_entries(part), _entries(columns), products)
            else:  # BLAS adds in place, to the transpose since it works by column
                products = dgemm(-2.0, columns.T, part.T, 1.0, products.T, overwrite_c=True).T
            own = query_norms[step, block], query_groups[block]
            _keep_nearest(products, *own, norms[step], groups, 10.0**DISTANCE_DECIMALS, found[step, block])
    return found


def _entries(rows: sparse.csr_array) -> tuple[Ints, Ints, Floats]:
    return rows.indptr.astype(np.int64, copy=False), rows.indices.astype(np.int32, copy=False), rows.data


@kernel
def _add_products(
    queries: tuple[Ints, Ints, Floats], columns: tuple[Ints, Ints, Floats], products: Floats
) -> None:
    """Add -2 times the product of two CSR matrices to a dense one."""
    (query_starts, query_columns, query_values), (starts, points, values) = queries, columns
    for query in range(len(products)):
        for entry in range(query_starts[query], query_starts[query + 1]):
            column, factor = query_columns[entry], -2.0 * query_values[entry]
            for other in range(starts[column], starts[column + 1]):
                products[query, points[other]] += factor * values[other]


@kernel
def _keep_nearest(
    products: Floats,
    query_norms: Floats,
    query_groups: Ints,
    norms: Floats,
    groups: Ints,
    units: float,
    found: Ints,
) -> None:
    """Write each query's nearest points to its row of `found`. Of equally near points the earlier ones stay.

    Squared distances are rounded to whole multiples of 1 / `units`.
    """
    n_points, k = len(norms), found.shape[1]
    kept = np.empty(k)
    for query in range(len(products)):
        row, nearest, own = products[query], found[query], query_norms[query]
        kept[:] = np.inf
        bound = np.inf  # on row + norms, for a point that may be nearer than the k-th so far
        for start in range(0, n_points, _STRIDE):
            if start + _STRIDE <= n_points:
                n_below = 0
                for offset in range(_STRIDE):
                    at = np.uint64(start + offset)  # an index that may be negative is not vectorised
                    n_below += row[at] + norms[at] < bound
                if n_below == 0:
                    continue
            for point in range(start, min(start + _STRIDE, n_points)):
                if row[point] + norms[point] >= bound or groups[point] == query_groups[query]:
                    continue
                distance = np.rint(max(row[point] + own + norms[point], 0.0) * units)
                if distance < kept[k - 1]:
                    place = k - 1
                    while place > 0 and kept[place - 1] > distance:
                        kept[place], nearest[place] = kept[place - 1], nearest[place - 1]
                        place -= 1
                    kept[place], nearest[place] = distance, point
                    # Slightly above what rounds to the next lower distance, whatever the order of the sum.
                    bound = (kept[k - 1] - 0.25) / units - own + 1e-14 * own
