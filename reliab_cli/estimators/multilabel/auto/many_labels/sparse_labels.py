"""Check and count labels that stay sparse, and score shortlists against them."""

from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.shortlist import MANY_LABELS, Shortlist


def has_many_labels(y: Any) -> bool:
    """Tell whether y is a matrix of more than `MANY_LABELS` columns."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    return len(shape) == 2 and shape[1] > MANY_LABELS


def as_sparse_labels(y: Any) -> sparse.csr_array:
    """Copy a 0/1 matrix, dense or sparse, to canonical form. Raise ValueError for any other value."""
    Y = sparse.csr_array(y, copy=True)
    Y.sum_duplicates()
    Y.eliminate_zeros()
    if (other := Y.data[Y.data != 1]).size:
        raise ValueError(
            f"Unknown label type: y must be a 0/1 matrix with a column for each label, but it holds "
            f"{np.unique(other)[:5].tolist()}. MultiLabelBinarizer makes such a matrix."
        )
    return sparse.csr_array((Y.data.astype(np.bool_), *sparse.safely_cast_index_arrays(Y)), Y.shape)


def label_counts(Y: sparse.csr_array) -> Ints:
    """Count the rows of each label."""
    return np.bincount(Y.indices, minlength=Y.shape[1])


def shortlist_figures(best: Shortlist, Y: sparse.csr_array) -> dict[str, Any]:
    """Score held-out shortlists against their rows' labels Y. What is undefined is NaN.

    In the average precision, a true label off its row's list counts as 0.
    """
    truth, n_true, n_in_row = (
        best.lookup(Y) if len(best) else best.decided,
        label_counts(Y),
        np.diff(Y.indptr),
    )
    found, predicted = (
        np.bincount(best.labels[each], minlength=Y.shape[1]) for each in (best.decided & truth, best.decided)
    )
    precisions = (truth * truth.cumsum(axis=1) / np.arange(1, truth.shape[1] + 1)).sum(axis=1)
    with np.errstate(invalid="ignore"):
        return {
            "n_rows": len(best),
            "average_precision": _defined_mean(precisions / n_in_row),
            "micro_f1": float(2 * found.sum() / (predicted + n_true).sum()),
            "macro_f1": _defined_mean(2 * found / (predicted + n_true)),
            "precision": found / predicted,
            "recall": found / n_true,
        }


def _defined_mean(values: Floats) -> float:
    return float(np.nansum(values) / np.isfinite(values).sum())
