"""Fit label trees: order the labels, then fit each family to the rows that have a label below its parent."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.family_solver import fit_family
from reliab_cli.estimators.multilabel.auto.many_labels.label_order import (
    label_profiles,
    similar_together,
    without_empty_columns,
)
from reliab_cli.estimators.multilabel.auto.many_labels.label_tree import (
    WIDTH,
    LabelTrees,
    level_sizes,
    n_families,
)
from reliab_cli.numerics.matrices import with_short_indices
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.progress_bar import progress_step
from reliab_cli.utils.threads import map_in_threads

_C, _TOLERANCE, _MAX_PASSES = 0.5, 0.1, 6
_LEAST_WEIGHT, _SHORT_ROW = 0.2, 20  # with more entries than that in a row, smaller weights count too
_LEAF_WEIGHTS, _INNER_WEIGHTS = 500, 8000  # the most that a family keeps, for each of its nodes


class _Family(NamedTuple):
    rows: Ints  # those that it learns from
    targets: sparse.csr_array  # (nodes, all rows), whether a row has a label below the node
    most_weights: int


def grow_trees(rows: sparse.csr_array, Y: sparse.csr_array, n_trees: int, seed: int) -> LabelTrees:
    """Fit trees to scaled rows, whose last column is the intercept's, and their labels Y (n, q)."""
    by_label = Y.T.tocsr()
    with progress_step(0.1):
        labels, profiles = label_profiles(rows, by_label)
        orders = map_in_threads(lambda tree: labels[similar_together(profiles, seed + tree)], range(n_trees))
    families = [family for leaves in orders for family in _families(by_label[leaves])]
    least = _LEAST_WEIGHT * min(1, np.sqrt(_SHORT_ROW * rows.shape[0] / rows.nnz))
    key_type = np.int32 if len(families) * rows.shape[1] < 2**31 else np.int64

    def fit(number: int) -> tuple[Ints, sparse.csr_array]:
        family = families[number]
        own, columns = without_empty_columns(rows if len(family.rows) == rows.shape[0] else rows[family.rows])
        targets = family.targets[:, family.rows].T.toarray(order="C")
        weights = fit_family(own, targets, _C, _TOLERANCE, _MAX_PASSES, seed + number)
        kept, pruned = _pruned(weights, least, family.most_weights)
        return number * rows.shape[1] + columns[kept].astype(key_type), pruned

    with progress_step(0.9):
        fitted = map_in_threads(fit, range(len(families)), costs=[len(family.rows) for family in families])
    keys, weights = zip(*fitted, strict=True)
    return LabelTrees(
        np.array(orders), np.concatenate(keys), with_short_indices(sparse.vstack(weights, format="csr"))
    )


def _families(rows_of_leaves: sparse.csr_array) -> list[_Family]:
    """List the families in the order of their numbers. The top level learns from all rows."""
    families: list[_Family] = []
    nodes, n_rows = rows_of_leaves, rows_of_leaves.shape[1]
    for height, size in enumerate(sizes := level_sizes(nodes.shape[0])[::-1]):
        starts = np.arange(0, size + WIDTH, WIDTH).clip(max=size)
        parents = sparse.csr_array((np.ones(size, np.bool_), np.arange(size), starts)) @ nodes
        parents.sort_indices()
        own_rows = np.split(parents.indices, parents.indptr[1:-1])
        families[:0] = [
            _Family(
                np.arange(n_rows) if height == len(sizes) - 1 else own_rows[number],
                nodes[starts[number] : starts[number + 1]],
                WIDTH * (_INNER_WEIGHTS if height else _LEAF_WEIGHTS),
            )
            for number in range(n_families(size))
        ]
        nodes = parents
    return families


def _pruned(weights: Floats, least: float, most: int) -> tuple[Ints, sparse.csr_array]:
    """Drop the small weights, apart from the intercepts. Return the columns that have any left, and those."""
    sizes = np.abs(weights)
    sizes[-1] = np.inf
    kept = np.flatnonzero(sizes >= least)
    if len(kept) > most:
        kept = np.sort(kept[np.argpartition(sizes.ravel()[kept], -most)[-most:]])
    columns, nodes = np.divmod(kept, weights.shape[1])
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    matrix = weights[columns, nodes], nodes, np.append(starts, len(kept))
    return columns[starts], with_short_indices(sparse.csr_array(matrix, (len(starts), WIDTH)))
