"""Weka's preprocessing for a logistic model: which columns it keeps, and their means and deviations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.utils.arrays import Floats, Ints

_MOST_DISTINCT = 0.99  # a nominal feature with more values than this fraction of the rows is an identifier


class Scaling(NamedTuple):
    """Model m keeps the columns at positions first[m] to first[m] + n_kept[m] of the three flat arrays."""

    first: Ints
    n_kept: Ints
    columns: Ints
    means: Floats
    inverse_deviations: Floats


class Nominals(NamedTuple):
    """For each column: its nominal feature, or -1, and how many of that feature's values it tells apart."""

    feature: Ints
    n_values: Ints


def index_nominals(groups: Sequence[Sequence[int]], n_columns: int) -> Nominals:
    """Index the nominal features, given the columns of each."""
    feature, n_values = np.full(n_columns, -1), np.ones(n_columns, dtype=np.int64)
    for number, columns in enumerate(groups):
        feature[list(columns)] = number
        n_values[list(columns)] = 2 if len(columns) == 1 else 1
    return Nominals(feature, n_values)


def scale_subsets(
    X: sparse.csr_array, rows: Ints, counts: Ints, weights: Floats, nominals: Nominals
) -> Scaling:
    """Find the scaling of each subset rows[m, : counts[m]], whose i-th row counts weights[i] times."""
    parts = X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data
    first, n_kept = np.zeros((2, len(rows)), np.int64)
    columns, moments = np.empty(len(rows) * X.shape[1], np.uint32), np.empty((2, len(rows) * X.shape[1]))
    out = first, n_kept, columns, *moments
    used = _scale_subsets(*parts, rows, counts, weights, *nominals, out, np.empty((5, X.shape[1])))
    return Scaling(first, n_kept, columns[:used], *moments[:, :used])


@lean_kernel
def _scale_subsets(
    indptr: Ints,
    indices: Ints,
    values: Floats,
    rows: Ints,
    counts: Ints,
    weights: Floats,
    feature: Ints,
    n_values: Ints,
    out: tuple[Ints, Ints, Ints, Floats, Floats],
    work: Floats,
) -> int:
    """Write the fields of `Scaling` to `out`, and return the length of its flat arrays."""
    n_models, width = len(rows), len(feature)
    first, count, columns, means, inverse_deviations = out
    origin, seen, sums, squares, distinct = work[0], work[1], work[2], work[3], work[4]
    used = 0
    for model in range(n_models):
        # Summing distances from the column's first non-zero keeps a constant column's spread exactly 0.
        for j in range(width):
            origin[j] = seen[j] = sums[j] = squares[j] = distinct[j] = 0.0
        total = 0.0
        for i in range(counts[model]):
            row, weight = rows[model, i], weights[i]
            total += weight
            for entry in range(indptr[row], indptr[row + 1]):
                j = indices[entry]
                if seen[j] == 0:
                    origin[j] = values[entry]
                distance = values[entry] - origin[j]
                seen[j] += weight
                sums[j] += weight * distance
                squares[j] += weight * distance * distance
        for j in range(width):
            sums[j] -= (total - seen[j]) * origin[j]
            squares[j] += (total - seen[j]) * origin[j] * origin[j]
            squares[j] -= sums[j] * sums[j] / total
            if squares[j] > 0 and feature[j] >= 0:
                distinct[feature[j]] += n_values[j]
        first[model] = used
        for j in range(width):
            if squares[j] > 0 and (feature[j] < 0 or distinct[feature[j]] <= _MOST_DISTINCT * total):
                columns[used], means[used] = j, origin[j] + sums[j] / total
                inverse_deviations[used] = np.sqrt((total - 1) / squares[j])
                used += 1
        count[model] = used - first[model]
    return used
