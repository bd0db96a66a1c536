"""Learning from a label matrix of which only some entries are known.

A mask `known` (n, q) marks those entries. None stands for a mask that is true everywhere.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.estimators.multilabel.common.base import label_sets
from reliab_cli.numerics.matrices import as_dense
from reliab_cli.utils.arrays import Bools, Floats, Ints


def check_observed(observed: ArrayLike | None, Y: Bools) -> tuple[Bools, Bools | None]:
    """Validate the `observed` of a `fit`. Return Y with its unknown entries false, and the mask."""
    if observed is None:
        return Y, None
    mask = as_dense(observed)
    if mask.shape != Y.shape or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            f"observed must hold true or false for each entry of y, {Y.shape}, but has shape "
            f"{mask.shape} and holds {np.unique(mask)[:5].tolist()}."
        )
    known = mask.astype(np.bool_)
    return Y & known, None if known.all() else known


def hides_only_whole_rows(observed: ArrayLike | None) -> bool:
    """Tell whether each row's labels are all known or all unknown, and some row's are known."""
    if observed is None:
        return True
    mask = as_dense(observed)
    return mask.ndim == 2 and bool(mask.any() and (mask.any(axis=1) == mask.all(axis=1)).all())


def mask_of_rows(known: Bools | None, rows: Ints) -> Bools | None:
    """Select some rows of a mask."""
    return None if known is None else known[rows]


def training_entries(Y: Bools, known: Bools | None) -> Bools:
    """Mark the entries that each label's model learns from.

    These are the known ones. A label without any is learnt as one that no row has, and so is never predicted.
    """
    return np.ones_like(Y) if known is None else known | ~known.any(axis=0)


def labels_by_known_rows(Y: Bools, known: Bools | None) -> Iterator[tuple[Ints | slice, Ints]]:
    """Yield (rows, labels) for each set of labels that learn from the same rows."""
    if known is None:
        yield slice(None), np.arange(Y.shape[1])
        return
    row_sets, set_of_label = label_sets(training_entries(Y, known).T)
    for number, rows in enumerate(row_sets):
        yield np.flatnonzero(rows), np.flatnonzero(set_of_label == number)


def label_means(Y: Bools, known: Bools | None) -> Floats:
    """Compute the fraction of each label's known rows that have it."""
    return Y.sum(axis=0) / training_entries(Y, known).sum(axis=0)


def filled_with_means(Y: Bools, known: Bools | None) -> Floats | Bools:
    """Put each label's mean in its unknown entries, where it adds nothing to any covariance."""
    return Y if known is None else np.where(known, Y, label_means(Y, known))
