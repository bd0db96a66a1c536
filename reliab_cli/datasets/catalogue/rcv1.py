"""rcv1 as the RELIAB paper uses it, and the repair of its misplaced labels.

In half of the rows of each subset all labels sit some columns too far to the left, so that the first of them
stand in the last feature columns.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from reliab_cli.datasets.dataset import Column, MultiLabelData
from reliab_cli.datasets.table import nominal_groups, stack


def undo_shift(data: MultiLabelData, rows: tuple[int, int], shift: int) -> MultiLabelData:
    """Move the labels of these rows back. Other rows may have real weights in the last columns."""
    start, stop = rows
    first_strayed = data.X.shape[1] - shift
    X = sparse.csr_array(data.X, copy=True)
    Y = data.Y.copy()
    Y[start:stop] = np.hstack([X[start:stop, first_strayed:].toarray() != 0, Y[start:stop, :-shift]])
    cells = slice(X.indptr[start], X.indptr[stop])
    X.data[cells][X.indices[cells] >= first_strayed] = 0
    X.eliminate_zeros()
    return replace(data, X=X, Y=Y)


def keep_heaviest(data: MultiLabelData, count: int) -> MultiLabelData:
    """Keep the `count` features of the largest summed weight, in their order, as present or absent."""
    kept = np.sort(np.argsort(-data.X.sum(axis=0), kind="stable")[:count])
    columns = tuple(Column(data.feature_names[position], ("0", "1")) for position in kept)
    return replace(
        data,
        X=stack([data.X[:, kept] != 0], axis=0, dense=False),
        feature_names=tuple(column.name for column in columns),
        nominal_groups=nominal_groups(columns),
        columns=columns,
    )
