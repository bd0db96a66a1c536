"""Recognise and check a matrix of thousands of labels, without making it dense."""

from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.utils.shortlist import MANY_LABELS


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
