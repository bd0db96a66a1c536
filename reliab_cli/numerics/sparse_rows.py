"""Build, cut and join CSR rows, at a cost that suits a single row too.

SciPy checks each array that it makes, which takes ten times as long as the work on one row of text. A
prediction made 44 of them. These functions give SciPy's results bit for bit, and leave many rows to it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Floats, Ints

FEW_ROWS = 16


def csr_of(data: Any, indices: Ints, indptr: Ints, n_columns: int) -> sparse.csr_array:
    """Make a CSR array from parts that are known to fit together. It shares their memory."""
    n_rows = len(indptr) - 1
    if n_rows > FEW_ROWS or indices.dtype != indptr.dtype:
        return sparse.csr_array((data, indices, indptr), (n_rows, n_columns))
    rows = sparse.csr_array.__new__(sparse.csr_array)
    vars(rows).update(vars(_empty(n_rows, n_columns)))
    rows.data, rows.indices, rows.indptr = data, indices, indptr
    return rows


@lru_cache(256)
def _empty(n_rows: int, n_columns: int) -> sparse.csr_array:
    return sparse.csr_array((n_rows, n_columns))


def one_row(data: Floats, indices: Ints, n_columns: int) -> sparse.csr_array:
    """Make a single row, with the values `data` in the columns `indices`."""
    return csr_of(data, indices, np.array([0, len(indices)], indices.dtype), n_columns)


def with_values(rows: sparse.csr_array, data: Any) -> sparse.csr_array:
    """Put other values in the same places. The result shares the indices of `rows`."""
    return csr_of(data, rows.indices, rows.indptr, rows.shape[1])


def row_of_entries(rows: sparse.csr_array) -> Ints:
    """Give the row of each stored entry."""
    return np.arange(rows.shape[0]).repeat(rows.indptr[1:] - rows.indptr[:-1])


def column_range(rows: sparse.csr_array, columns: slice) -> sparse.csr_array:
    """Copy `rows[:, columns]`, for a slice with a start and a stop within the rows."""
    if rows.shape[0] != 1:
        return rows[:, columns]
    kept = (rows.indices >= columns.start) & (rows.indices < columns.stop)
    return one_row(rows.data[kept], rows.indices[kept] - columns.start, columns.stop - columns.start)


def side_by_side(parts: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """Join the parts' columns in float64, with 32-bit indices."""
    if parts[0].shape[0] != 1:
        joined = sparse.hstack(parts, format="csr", dtype=np.float64)
        joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined)
        return joined
    indices, width = [], 0
    for part in parts:
        indices.append(part.indices + width)
        width += part.shape[1]
    data = np.concatenate([part.data for part in parts], dtype=np.float64)
    return one_row(data, np.concatenate(indices, dtype=np.int32), width)


def as_sparse(X: Floats | sparse.csr_array) -> sparse.csr_array:
    """Convert X to CSR. What is in that form already shares its memory with the result."""
    if type(X) is sparse.csr_array:
        return with_values(X, X.data)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or len(X) != 1:
        return sparse.csr_array(X)
    row = np.asarray(X)[0]
    return one_row(row[columns := row.nonzero()[0].astype(np.int32)], columns, len(row))


def sparse_product(rows: sparse.csr_array, table: sparse.csr_array) -> sparse.csr_array:
    """Compute `rows @ table` in float64. The order of the columns within a row is open."""
    if rows.shape[0] != 1:
        return rows @ table
    starts, ends = table.indptr[rows.indices], table.indptr[rows.indices + 1]
    lengths = ends - starts
    entries = np.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)
    products = rows.data.repeat(lengths) * table.data[entries]
    return as_sparse(np.bincount(table.indices[entries], products, table.shape[1]).astype(np.float64)[None])
