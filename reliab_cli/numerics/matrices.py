"""Convert between the dense and sparse forms of a feature matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.numerics.sparse_rows import as_sparse, csr_of, row_of_entries
from reliab_cli.utils.arrays import Floats, Matrix

# From this fraction of non-zeros on, BLAS is faster than skipping the zeros.
DENSE_FROM = 0.25


def as_csr(X: Any) -> sparse.csr_array:
    """Copy X to canonical float64 CSR form, so that equal matrices are summed in the same order."""
    if type(X) is sparse.csr_array and X.ndim == 2:
        rows = csr_of(X.data.astype(np.float64), X.indices.copy(), X.indptr.copy(), X.shape[1])
    elif type(X) is np.ndarray and X.dtype == np.float64:
        rows = as_sparse(X)
    else:
        rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    if not rows.has_canonical_format:
        rows.sum_duplicates()
    if not rows.data.all():
        rows.eliminate_zeros()
    return rows


def as_dense(X: Any) -> Floats:
    """Convert X to a NumPy array."""
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def distance_centre(X: sparse.csr_array) -> Floats:
    """Find the mean of each well-filled column, and 0 for the others."""
    return np.where(np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2, X.mean(axis=0), 0)


def for_distances(X: sparse.csr_array, *others: sparse.csr_array) -> list[Matrix]:
    """Shift the matrices alike, and convert them to the form in which their rows are compared fastest.

    Distances come from inner products, which lose small differences far from the origin. So the columns
    that are well filled in X are centred.
    """
    (n_rows, n_columns), centre = X.shape, distance_centre(X)
    if X.nnz >= DENSE_FROM * n_rows * n_columns or n_rows * n_columns <= min(50 * X.nnz, 2**26):
        return [rows.toarray() - centre for rows in (X, *others)]
    shift = sparse.csr_array(centre[None])
    return [with_short_indices(rows - shift[np.zeros(rows.shape[0], np.intp)]) for rows in (X, *others)]


def with_short_indices(X: sparse.csr_array) -> sparse.csr_array:
    """Use 32-bit indices, the only ones that scikit-learn's trees, SVMs and neighbour searches take."""
    is_short = X.indices.dtype == X.indptr.dtype == np.int32
    indices, indptr = (X.indices, X.indptr) if is_short else sparse.safely_cast_index_arrays(X)
    return csr_of(X.data, indices, indptr, X.shape[1])


def with_unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    """Scale each row that is not all zeros to the length 1, in place."""
    owners = row_of_entries(rows)
    lengths = np.sqrt(np.bincount(owners, rows.data**2, minlength=rows.shape[0]))
    rows.data /= np.where(lengths > 0, lengths, 1)[owners]
    return rows


def dense_if_filled(X: Any) -> Matrix:
    """Convert X to the form that multiplies faster. Its values decide, so both forms give one result."""
    X = as_csr(X) if sparse.issparse(X) else X
    n_entries = X.nnz if sparse.issparse(X) else np.count_nonzero(X != 0)
    if n_entries >= DENSE_FROM * X.shape[0] * X.shape[1]:
        return np.ascontiguousarray(as_dense(X))
    return sparse.csr_array(X)


def column_bounds(X: Any) -> tuple[Floats, Floats]:
    """Find each column's least and greatest value."""
    columns = X.tocsc() if sparse.issparse(X) else X
    return as_dense(columns.min(axis=0)).ravel(), as_dense(columns.max(axis=0)).ravel()
