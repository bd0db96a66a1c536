"""Predict with decision trees that are held as flat arrays, which a model file stores as plain data."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.utils.arrays import Floats, Ints, Matrix

TREE_ARRAYS = {
    "thresholds_": ArraySpec("nodes"),
    "roots_": ArraySpec("trees", "nodes"),
    "children_": ArraySpec("nodes 2", "nodes", least=-1),
    "features_": ArraySpec("nodes", "d"),
}


class Trees(NamedTuple):
    """Nodes are numbered through all trees, a child after its parent. A leaf's children are -1."""

    roots: Ints
    children: Ints  # (nodes, 2); a row goes to the second if its feature exceeds the threshold
    features: Ints
    thresholds: Floats

    def sum_leaves(self, X: Matrix, values: sparse.csr_array) -> Floats:
        """Sum, for each row, the `values` (nodes, q) of the leaves that it reaches."""
        self._check_indices(X.shape[1], values)
        rows, sums = as_csr(X), np.zeros((X.shape[0], values.shape[1]))
        # Fixed types give one signature, so that the loop is compiled once.
        arrays: list[Any] = [
            *(_plain(each, np.int32) for each in (*self[:3], values.indptr, values.indices)),
            *(_plain(each, np.int64) for each in (rows.indptr, rows.indices)),
            *(_plain(each, np.float64) for each in (self.thresholds, rows.data, values.data)),
            np.zeros(X.shape[1]),
            sums,
        ]
        loop = _add_leaf_values.for_steps(X.shape[0] * len(self.roots))
        if loop is not _add_leaf_values:
            arrays = [memoryview(each) for each in arrays]  # Python indexes those faster
        loop(*arrays)
        return sums

    def _check_indices(self, n_features: int, values: sparse.csr_array) -> None:
        """Raise ValueError if the compiled loop, which checks no index, would read outside an array."""
        n_nodes = len(self.children)
        limits = ((self.roots, 0, n_nodes), (self.children, -1, n_nodes), (self.features, 0, n_features))
        if not len(self.features) == len(self.thresholds) == values.shape[0] == n_nodes or not all(
            least <= indices.min() and indices.max() < limit for indices, least, limit in limits
        ):
            raise ValueError("The trees are damaged: a node or a feature is out of range.")


def _plain(array: np.ndarray, dtype: type) -> np.ndarray:
    """Give an array the one type that the loop takes: this dtype, contiguous and writeable."""
    return array.astype(dtype, order="C", copy=not array.flags.writeable)


@lean_kernel
def _add_leaf_values(
    roots: Ints,
    children: Ints,
    features: Ints,
    leaf_starts: Ints,
    labels: Ints,
    row_starts: Ints,
    columns: Ints,
    thresholds: Floats,
    entries: Floats,
    values: Floats,
    point: Floats,
    sums: Floats,
) -> None:
    """Send each row down each tree, and add its leaf's values to `sums`. `point` is a row of zeros."""
    for row in range(len(sums)):
        for entry in range(row_starts[row], row_starts[row + 1]):
            point[columns[entry]] = entries[entry]
        for node in roots:
            # The node's number only ever rises, so the loop ends even in a damaged tree.
            while children[node, 0] > node:
                node = max(children[node, int(point[features[node]] > thresholds[node])], node + 1)
            for entry in range(leaf_starts[node], leaf_starts[node + 1]):
                sums[row, labels[entry]] += values[entry]
        for entry in range(row_starts[row], row_starts[row + 1]):
            point[columns[entry]] = 0
