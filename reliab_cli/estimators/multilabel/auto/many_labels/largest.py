"""Find the largest entries in each row of a matrix. Ties go to the first column, whatever the other rows."""

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Bools, Floats, Ints

_LAST_COLUMN = 2**32 - 1


def largest_columns(values: Floats, count: int) -> Ints:
    """List the columns of the `count` largest values in each row, the largest first. None may be negative."""
    keys = _keys(values, np.arange(values.shape[1]))
    if keys.shape[1] > count:
        keys = np.partition(keys, -count, axis=1)[:, -count:]
    return _LAST_COLUMN - (np.sort(keys, axis=1)[:, ::-1] & _LAST_COLUMN)


def largest_entries(matrix: sparse.csr_array, count: int) -> Bools:
    """Mark the `count` stored entries of each row that are farthest from 0."""
    kept = np.ones(matrix.nnz, np.bool_)
    for row in np.flatnonzero(np.diff(matrix.indptr) > count).tolist():
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        keys = _keys(np.abs(matrix.data[entries]), matrix.indices[entries])
        kept[entries] = keys >= np.partition(keys, -count)[-count]
    return kept


def with_largest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Keep only the `largest_entries`."""
    kept = largest_entries(matrix, count)
    starts = np.append(0, np.diff(matrix.indptr).clip(max=count).cumsum()).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


def _keys(values: Floats, columns: Ints) -> Ints:
    """Pack each value with its column into one integer. Floats from 0 up are ordered as their bits are."""
    bits = values.astype(np.float32, copy=False).view(np.int32).astype(np.int64)
    return (bits << 32) | (_LAST_COLUMN - columns.astype(np.int64))
