"""Rows down many trees, compiled. `auto` predicts every training row, which NumPy's walk would make dear."""

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.common.trees import Trees
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.kernels import lean_kernel
from reliab_cli.utils.arrays import Floats, Ints, Matrix


def sum_leaves(trees: Trees, X: Matrix, values: sparse.csr_array) -> Floats:
    """What `Trees.sum_leaves` gives."""
    rows, sums = as_csr(X), np.zeros((X.shape[0], values.shape[1]))
    # One signature, so that it is compiled once.
    indices = (*trees[:3], rows.indptr, rows.indices, values.indptr, values.indices)
    numbers = (trees.thresholds, rows.data, values.data)
    _walk(
        *(np.require(each, np.int64, ("C", "W")) for each in indices),
        *(np.require(each, np.float64, ("C", "W")) for each in numbers),
        np.zeros(X.shape[1]),
        sums,
    )
    return sums


@lean_kernel
def _walk(
    roots: Ints,
    children: Ints,
    features: Ints,
    row_starts: Ints,
    columns: Ints,
    leaf_starts: Ints,
    labels: Ints,
    thresholds: Floats,
    entries: Floats,
    values: Floats,
    point: Floats,
    sums: Floats,
) -> None:
    for row in range(len(sums)):
        for entry in range(row_starts[row], row_starts[row + 1]):
            point[columns[entry]] = entries[entry]
        for node in roots:
            # A walk only ever moves to a higher number, so it ends even in a damaged tree.
            while children[node, 0] > node:
                node = max(children[node, int(point[features[node]] > thresholds[node])], node + 1)
            for entry in range(leaf_starts[node], leaf_starts[node + 1]):
                sums[row, labels[entry]] += values[entry]
        for entry in range(row_starts[row], row_starts[row + 1]):
            point[columns[entry]] = 0
