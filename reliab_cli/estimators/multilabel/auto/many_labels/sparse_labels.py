"""Check and count labels that stay sparse, and score shortlists against them."""

from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.metrics.multilabel import average_precision, macro_f1, micro_f1
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.utils.arrays import Ints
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
    """Score held-out shortlists against their rows' labels Y. What is undefined is NaN."""
    predictions = best.predictions()
    outcome = Outcome(Y, best, predictions, DEFAULT_CONVENTION) if len(best) else None
    metrics = average_precision, micro_f1, macro_f1
    overall = {metric.__name__: metric(outcome) if outcome else np.nan for metric in metrics}
    found = label_counts(Y * predictions)
    with np.errstate(invalid="ignore"):
        precision, recall = found / label_counts(predictions), found / label_counts(Y)
    return {"n_rows": len(best), **overall, "precision": precision, "recall": recall}
