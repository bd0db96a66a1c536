"""A probabilistic label tree, and the beam search for each row's likeliest labels in it.

The leaves are the labels. Each node has a linear model of whether a row has any label below it, given that
it has one below the node's parent. A label's score is the product of these probabilities along its path.

The tree is complete, so its shape follows from the number of leaves: the children of a level's node i are
the nodes i · WIDTH to (i + 1) · WIDTH − 1 of the next level. Such WIDTH siblings are a family.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.largest import largest_columns
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.utils.arrays import Floats, Ints

WIDTH = 32
BEAM = 8
_MOST_AT_TOP = 128
_ARRAYS = {
    "leaves": ArraySpec("trees leaves", "q"),
    "keys": ArraySpec("keys"),
    "weights": ArraySpec(f"keys {WIDTH}"),
}


def level_sizes(n_leaves: int) -> list[int]:
    """Count the nodes of each level, from the top."""
    sizes = [n_leaves]
    while sizes[0] > _MOST_AT_TOP:
        sizes.insert(0, n_families(sizes[0]))
    return sizes


def n_families(n_nodes: int) -> int:
    return -(-n_nodes // WIDTH)


class LabelTrees(NamedTuple):
    """Trees of one shape, with the labels in different orders.

    The families are numbered tree by tree, and in each tree level by level from the top.

    leaves: (trees, leaves), the label of each leaf.
    keys: family · columns + column, ascending, for each column of the rows that a family has a weight for.
    weights: (keys, WIDTH), those weights.
    """

    leaves: Ints
    keys: Ints
    weights: sparse.csr_array

    def check(self, n_labels: int) -> None:
        """Raise ValueError if the arrays, as read from a file, do not fit together."""
        check_arrays(self, _ARRAYS, 0, n_labels)
        is_ordered = self.keys.dtype.kind == "i" and (self.keys[1:] > self.keys[:-1]).all()
        if not (is_ordered and len(self.keys) and self.leaves.size and sparse.issparse(self.weights)):
            raise ValueError("its label trees' weights do not match their nodes")

    def search(self, rows: sparse.csr_array, beam: int = BEAM) -> tuple[Ints, Floats]:
        """Follow the `beam` best nodes of each level in each tree. Return the labels reached, with scores.

        Both are (n, trees, k). A score of 0 marks a place that holds no label.
        """
        n_rows, (n_trees, n_leaves) = rows.shape[0], self.leaves.shape
        sizes, trees = level_sizes(n_leaves), np.tile(np.arange(n_trees), n_rows)[:, None]
        first = trees * sum(map(n_families, sizes))
        nodes = np.tile(np.arange(n_families(sizes[0])), (len(trees), 1))
        scores: Floats = np.ones(nodes.shape, np.float32)
        for level, size in enumerate(sizes):
            if level:
                best = largest_columns(scores, beam)
                nodes, scores = np.take_along_axis(nodes, best, 1), np.take_along_axis(scores, best, 1)
            margins = self._margins(rows, (first + nodes).reshape(n_rows, -1)).reshape(*nodes.shape, WIDTH)
            nodes = (nodes[:, :, None] * WIDTH + np.arange(WIDTH)).reshape(len(trees), -1)
            scores = (scores[:, :, None] * probabilities(margins)).reshape(nodes.shape) * (nodes < size)
            nodes, first = nodes.clip(max=size - 1), first + n_families(size)
        return self.leaves[trees, nodes].reshape(n_rows, n_trees, -1), scores.reshape(n_rows, n_trees, -1)

    def _margins(self, rows: sparse.csr_array, families: Ints) -> Floats:
        """Compute the margins (n · k, WIDTH) of each row in its k families, as one sparse product."""
        order = np.argsort(families, axis=None, kind="stable")  # a family's keys then stay in the cache
        pairs = rows[order // families.shape[1]]
        firsts = (families.ravel()[order] * rows.shape[1]).astype(self.keys.dtype)
        wanted = np.repeat(firsts, np.diff(pairs.indptr)) + pairs.indices
        places = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        found = np.flatnonzero(self.keys[places] == wanted)
        # With indices of another type than its own, SciPy would copy all the weights.
        indices = (
            each.astype(self.weights.indices.dtype)
            for each in (places[found], found.searchsorted(pairs.indptr))
        )
        selected = sparse.csr_array((pairs.data[found], *indices), (len(order), len(self.keys)))
        margins = np.empty((len(order), WIDTH), np.float32)
        margins[order] = (selected @ self.weights).toarray()
        return margins


def probabilities(margins: Floats) -> Floats:
    """Turn margins into probabilities, as exp(−loss) with the squared hinge loss."""
    return np.exp(-((1 - margins).clip(0, 4) ** 2))
