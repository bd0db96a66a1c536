"""Decision trees as flat arrays, which can be stored as plain data and walked by NumPy alone."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.common.stored import Layout
from reliab_cli.numerics.design import as_dense
from reliab_cli.utils.arrays import Floats, Ints, Matrix

TREE_LAYOUT = {
    "thresholds_": Layout("nodes"),
    "roots_": Layout("trees", "nodes"),
    "children_": Layout("nodes 2", "nodes", least=-1),
    "features_": Layout("nodes", "d"),
}
_CHUNK_CELLS = 2**22


class Trees(NamedTuple):
    """Nodes are numbered through all trees, a child after its parent. A leaf's children are -1."""

    roots: Ints
    children: Ints  # (nodes, 2); a row goes to the second if its feature exceeds the threshold
    features: Ints
    thresholds: Floats

    def sum_leaves(self, X: Matrix, values: sparse.csr_array) -> Floats:
        """For each row, the sum of `values` (nodes, q) over the leaves that it reaches."""
        used, features = np.unique(self.features, return_inverse=True)
        narrow = self._replace(features=features)
        step = max(1, _CHUNK_CELLS // max(len(used), len(self.roots)))
        chunks = (as_dense(X[low : low + step][:, used]) for low in range(0, X.shape[0], step))
        return np.vstack([(narrow._reached(chunk) @ values).toarray() for chunk in chunks])

    def _reached(self, X: Floats) -> sparse.csr_array:
        n_trees = len(self.roots)
        nodes = np.tile(self.roots, len(X))
        moving = np.arange(len(nodes))
        # A walk only ever moves to a higher number, so it ends even in a damaged tree.
        while len(moving := moving[self.children[nodes[moving], 0] > nodes[moving]]):
            at = nodes[moving]
            goes_right = X[moving // n_trees, self.features[at]] > self.thresholds[at]
            nodes[moving] = np.maximum(self.children[at, goes_right.astype(np.intp)], at + 1)
        starts = np.arange(len(X) + 1) * n_trees
        return sparse.csr_array((np.ones(len(nodes)), nodes, starts), (len(X), len(self.children)))
