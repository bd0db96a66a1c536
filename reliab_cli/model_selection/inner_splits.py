"""The one splitter of training rows, for every grid search, calibration and threshold."""

import heapq
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from reliab_cli.utils.arrays import Ints

Split = tuple[Ints, Ints]  # the training rows and the held-out rows of one fold


def inner_splits(n_rows: int, n_folds: int, random_state: Any, groups: Ints | None = None) -> list[Split]:
    """Split the rows into at most `n_folds` folds, which together hold out each row once.

    Rows with the same value in `groups` (n_rows,) are held out together. If no two rows share a group, the
    folds are those of a shuffled `KFold`. A single row or a single group gives no folds, since nothing
    independent is left to train on.
    """
    if groups is not None:
        if len(groups) != n_rows:
            raise ValueError(f"groups has {len(groups)} entries, but there are {n_rows} rows.")
        _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(sizes) < n_rows:
            return _group_splits(group_of_row, sizes, min(n_folds, len(sizes)), random_state)
    if n_rows < 2:
        return []
    from sklearn.model_selection import KFold  # slow to import, and a prediction splits nothing

    return list(KFold(min(n_folds, n_rows), shuffle=True, random_state=random_state).split(range(n_rows)))


def _group_splits(group_of_row: Ints, sizes: Ints, n_folds: int, random_state: Any) -> list[Split]:
    """Give each group, from the largest to the smallest, to the fold that has the fewest rows so far.

    scikit-learn's `GroupKFold` balances the rows only if it does not shuffle. Here the seed orders the
    groups of equal size.
    """
    if n_folds < 2:
        return []
    shuffled = check_random_state(random_state).permutation(len(sizes))
    fold_of_group = np.empty(len(sizes), np.intp)
    loads = [(0, fold) for fold in range(n_folds)]
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
        n_held_out, fold = loads[0]
        heapq.heapreplace(loads, (n_held_out + int(sizes[group]), fold))
        fold_of_group[group] = fold
    fold_of_row = fold_of_group[group_of_row]
    # A caller that can afford only one fold takes the first, so that one is the nearest to an even part.
    loads.sort(key=lambda load: (abs(load[0] * n_folds - len(fold_of_row)), load[1]))
    return [(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for _, fold in loads]
