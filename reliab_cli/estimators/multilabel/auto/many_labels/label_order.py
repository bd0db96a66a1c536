"""Order the labels so that those of similar rows stand together, and so become siblings in the tree."""

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.label_tree import WIDTH
from reliab_cli.estimators.multilabel.auto.many_labels.largest import with_largest
from reliab_cli.numerics.matrices import with_unit_rows
from reliab_cli.utils.arrays import Bools, Ints

_MOST_FEATURES = 256  # of a label's profile
_BLOCK_LABELS = 128
_MOST_ITERATIONS = 10


def ordered_labels(rows: sparse.csr_array, Y: sparse.csr_array, seed: int) -> Ints:
    """Order the labels that some row has, by splitting them in two again and again.

    Every split falls between two subtrees. A tree needs a leaf, so without any label the first one serves.
    """
    by_label = Y.T.tocsr()
    labels = np.flatnonzero(np.diff(by_label.indptr))
    if not len(labels):
        return np.zeros(1, np.intp)
    random = np.random.default_rng(seed)

    def ordered(labels: Ints, profiles: sparse.csr_array) -> Ints:
        if len(labels) <= WIDTH:
            return labels
        subtree = WIDTH
        while subtree * WIDTH < len(labels):
            subtree *= WIDTH
        profiles = without_empty_columns(profiles)[0]
        is_first = _split(profiles, subtree * (-(-len(labels) // subtree) // 2), random)
        return np.concatenate([ordered(labels[side], profiles[side]) for side in (is_first, ~is_first)])

    return ordered(labels, _profiles(rows, by_label[labels]))


def without_empty_columns(matrix: sparse.csr_array) -> tuple[sparse.csr_array, Ints]:
    """Drop the columns that hold no entry. Also return which columns remain."""
    is_used = np.zeros(matrix.shape[1], np.bool_)
    is_used[matrix.indices] = True
    columns = np.flatnonzero(is_used)
    positions = np.empty(matrix.shape[1], matrix.indices.dtype)
    positions[columns] = np.arange(len(columns))
    shape = matrix.shape[0], len(columns)
    return sparse.csr_array((matrix.data, positions[matrix.indices], matrix.indptr), shape), columns


def _profiles(rows: sparse.csr_array, by_label: sparse.csr_array) -> sparse.csr_array:
    """Describe each label by the direction of the sum of its rows, without the intercept's column."""
    blocks = (by_label[at : at + _BLOCK_LABELS] for at in range(0, by_label.shape[0], _BLOCK_LABELS))
    sums = [with_largest((block.astype(np.float32) @ rows)[:, :-1], _MOST_FEATURES) for block in blocks]
    return with_unit_rows(sparse.vstack(sums, format="csr"))


def _split(profiles: sparse.csr_array, n_first: int, random: np.random.Generator) -> Bools:
    """Mark `n_first` similar rows, by spherical 2-means with clusters of fixed sizes."""
    transposed, is_first = profiles.T, random.permutation(profiles.shape[0]) < n_first
    seeds = np.zeros((profiles.shape[0], 2), np.float32)
    seeds[random.choice(len(seeds), 2, replace=False), [0, 1]] = 1
    for _ in range(_MOST_ITERATIONS):
        centres = transposed @ seeds
        centres /= np.sqrt((centres**2).sum(axis=0)).clip(min=1e-12)
        leaning = profiles @ (centres[:, 1] - centres[:, 0])
        before, is_first = is_first, np.zeros(len(leaning), np.bool_)
        is_first[np.argsort(leaning, kind="stable")[:n_first]] = True
        if (before == is_first).all():
            break
        seeds = np.column_stack([is_first, ~is_first]).astype(np.float32)
    return is_first
