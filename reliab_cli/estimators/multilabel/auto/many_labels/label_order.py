"""Order the labels so that those of similar rows stand together, and so become siblings in the tree."""

import math

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.label_tree import WIDTH
from reliab_cli.estimators.multilabel.auto.many_labels.largest import with_largest
from reliab_cli.numerics.matrices import with_unit_rows
from reliab_cli.utils.arrays import Bools, Ints

_MOST_FEATURES = 256  # of a label's profile
_BLOCK_LABELS = 128
_MOST_ITERATIONS = 10


def label_profiles(rows: sparse.csr_array, by_label: sparse.csr_array) -> tuple[Ints, sparse.csr_array]:
    """List the labels that some row has, and describe each by the direction of the sum of its rows.

    A tree needs a leaf, so if no row has any label, the first one serves.
    """
    labels = np.flatnonzero(np.diff(by_label.indptr)) if by_label.nnz else np.zeros(1, np.intp)
    blocks = (by_label[labels[at : at + _BLOCK_LABELS]] for at in range(0, len(labels), _BLOCK_LABELS))
    sums = [with_largest((block.astype(np.float32) @ rows)[:, :-1], _MOST_FEATURES) for block in blocks]
    return labels, with_unit_rows(sparse.vstack(sums, format="csr"))


def similar_together(profiles: sparse.csr_array, seed: int) -> Ints:
    """Order the profiles by splitting them in two again and again. Every split falls between two subtrees."""
    random = np.random.default_rng(seed)

    def ordered(places: Ints) -> Ints:
        if len(places) <= WIDTH:
            return places
        subtree = WIDTH
        while subtree * WIDTH < len(places):
            subtree *= WIDTH
        n_first = subtree * (math.ceil(len(places) / subtree) // 2)
        is_first = _split(without_empty_columns(profiles[places])[0], n_first, random)
        return np.concatenate([ordered(places[is_first]), ordered(places[~is_first])])

    return ordered(np.arange(profiles.shape[0]))


def without_empty_columns(matrix: sparse.csr_array) -> tuple[sparse.csr_array, Ints]:
    """Drop the columns that hold no entry. Also return which columns remain."""
    is_used = np.zeros(matrix.shape[1], np.bool_)
    is_used[matrix.indices] = True
    columns = np.flatnonzero(is_used)
    positions = np.empty(matrix.shape[1], matrix.indices.dtype)
    positions[columns] = np.arange(len(columns))
    shape = matrix.shape[0], len(columns)
    return sparse.csr_array((matrix.data, positions[matrix.indices], matrix.indptr), shape), columns


def _split(profiles: sparse.csr_array, n_first: int, random: np.random.Generator) -> Bools:
    """Mark `n_first` similar rows, by spherical 2-means with clusters of fixed sizes."""
    transposed, positions = profiles.T, np.arange(profiles.shape[0])
    first, second = (positions == start for start in random.choice(positions, 2, replace=False))
    for _ in range(_MOST_ITERATIONS):
        sums = (transposed @ members.astype(np.float32) for members in (first, second))
        towards, away = (each / max(np.sqrt((each**2).sum()), 1e-12) for each in sums)
        before, first = first, np.zeros(len(positions), np.bool_)
        first[np.argsort(profiles @ (away - towards), kind="stable")[:n_first]] = True
        if (before == first).all():
            break
        second = ~first
    return first
