"""A design matrix that multiplies many linear models at once.

It stands for [X − offset, 1]. Coefficients are (models, d + 1), with the intercept last, and
logits are (models, rows), so that whatever belongs to one model is contiguous.
"""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.numerics.simd import SQUARE, TILE_BYTES, aligned_zeros, sum_tiles, transpose_square
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

_FEWEST_DENSE_COLUMNS, _FEWEST_SPARSE_COLUMNS = 24, 48
_BLOCK = 128


def _csr_parts(X: sparse.csr_array, dtype: DTypeLike) -> tuple[Ints, Ints, Floats]:
    return X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data.astype(dtype)


def _less_outer_product(A: sparse.csr_array, left: Floats, right: Floats) -> sparse.csr_array:
    """Represent A − left·rightᵀ sparsely: a last row multiplies by `right`, and a last column uses that."""
    return sparse.block_array(
        [[A, sparse.csr_array(-left[:, None])], [sparse.csr_array(right[None]), None]], format="csr"
    )


def _dense_columns(well_filled: Bools) -> Bools:
    """Choose the columns to keep dense. A block of only a few is not worth a product of its own."""
    if (~well_filled).sum() < _FEWEST_SPARSE_COLUMNS:
        return np.ones_like(well_filled)
    return well_filled & (well_filled.sum() >= _FEWEST_DENSE_COLUMNS)


class Design:
    """Rows that all models share. Well-filled columns go to BLAS, and the others stay sparse."""

    def __init__(self, X: Matrix, offset: Floats, dtype: DTypeLike) -> None:
        self.n_rows, self.width, self.dtype = X.shape[0], X.shape[1] + 1, np.dtype(dtype)
        self.offset, self.lanes = offset, TILE_BYTES // self.dtype.itemsize
        ones, shift = np.ones((self.n_rows, 1)), np.append(offset, 0.0)
        if sparse.issparse(X):
            rest = sparse.hstack([X, sparse.csr_array(ones)], format="csr")
            counts = np.bincount(rest.indices, minlength=self.width)
            is_dense = _dense_columns(counts >= DENSE_FROM * self.n_rows)
            dense = rest[:, is_dense].toarray()
            rest.data[is_dense[rest.indices]] = 0
            rest.eliminate_zeros()
        else:
            rest, counts = sparse.csr_array((self.n_rows, self.width)), np.full(self.width, self.n_rows)
            is_dense, dense = np.ones(self.width, np.bool_), np.hstack([X, ones])
        dense -= shift[is_dense]
        self._dense, self._dense_columns = dense.astype(dtype, copy=False), np.flatnonzero(is_dense)
        self._all_dense = bool(is_dense.all())
        # Enough models at once for an efficient product; more would push their histories out of the cache.
        mostly_dense = self._dense.size > 12 * rest.nnz and self._dense.nbytes > 2**19
        self.batch_size = self.lanes * (4 if mostly_dense else 1)
        if self._all_dense:
            return
        # Subtracting from a column with zeros would fill it, so its offset is left to the products.
        is_full = counts == self.n_rows
        rest.data -= (shift * is_full)[rest.indices]
        shift[is_dense | is_full] = 0
        each_row = np.full(self.n_rows, float(shift.any()))
        self._by_row = _csr_parts(_less_outer_product(rest, each_row, shift), dtype)
        self._by_column = _csr_parts(_less_outer_product(rest.T.tocsr(), shift, each_row), dtype)
        self._tiles = aligned_zeros((max(rest.shape) + 1 + _BLOCK, self.lanes), dtype)

    def logits(self, coefficients: Floats, out: Floats, models: Ints | None = None) -> None:
        """Write the logits (models, rows) of coefficients (models, d + 1) to `out`."""
        if self._all_dense:
            np.matmul(coefficients, self._dense.T, out=out)
            return
        if has_dense := len(self._dense_columns) > 0:
            np.matmul(coefficients[:, self._dense_columns], self._dense.T, out=out)
        _multiply_sparse(*self._by_row, coefficients, out, has_dense, self._tiles)

    def gradients(self, residuals: Floats, out: Floats, models: Ints | None = None) -> None:
        """Write the product (models, d + 1) of residuals (models, rows) with the design to `out`."""
        if self._all_dense:
            np.matmul(residuals, self._dense, out=out)
            return
        _multiply_sparse(*self._by_column, residuals, out, False, self._tiles)
        if len(self._dense_columns):
            out[:, self._dense_columns] = residuals @ self._dense


@lean_kernel
def _transpose(
    source: Floats,
    row: int,
    column: int,
    shape: tuple[int, int],
    target: Floats,
    to_row: int,
    to_column: int,
    add: bool,
) -> None:
    """Copy, or add, a block at source[row, column] to target[to_row, to_column], transposed."""
    whole_rows, whole_columns = shape[0] // SQUARE * SQUARE, shape[1] // SQUARE * SQUARE
    for i in range(0, whole_rows, SQUARE):
        for j in range(0, whole_columns, SQUARE):
            if add:
                transpose_square(source, row + i, column + j, target, to_row + j, to_column + i, True)
            else:
                transpose_square(source, row + i, column + j, target, to_row + j, to_column + i, False)
    for i in range(shape[0]):
        for j in range(whole_columns if i < whole_rows else 0, shape[1]):
            before = target[to_row + j, to_column + i] if add else target.dtype.type(0)
            target[to_row + j, to_column + i] = before + source[row + i, column + j]


@lean_kernel
def _multiply_sparse(
    indptr: Ints, indices: Ints, values: Floats, factors: Floats, out: Floats, add: bool, tiles: Floats
) -> None:
    """Write or add factors @ A.T to `out`, for A from `_less_outer_product`. A tile stays in registers."""
    lanes, n_in, n_out = tiles.shape[1], factors.shape[1], out.shape[1]
    sums = tiles[n_in + 1 :]
    for first in range(0, len(factors), lanes):
        used = min(lanes, len(factors) - first)
        for low in range(0, n_in, _BLOCK):
            _transpose(factors, first, low, (used, min(_BLOCK, n_in - low)), tiles, low, 0, False)
        sum_tiles(tiles, indices, values, indptr[n_out], indptr[n_out + 1], tiles[n_in])
        for low in range(0, n_out, _BLOCK):
            n = min(_BLOCK, n_out - low)
            for i in range(n):
                sum_tiles(tiles, indices, values, indptr[low + i], indptr[low + i + 1], sums[i])
            _transpose(sums, 0, 0, (n, used), out, first, low, add)
