"""Design matrices that multiply many linear models at once.

Both kinds stand for [X − offset, 1]. Coefficients are (models, d + 1), with the intercept last, and
logits are (models, rows), so that whatever belongs to one model is contiguous.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.numerics.kernels import lean_kernel, summing_kernel
from reliab_cli.numerics.simd import SQUARE, TILE_BYTES, aligned_zeros, sum_tiles, transpose_square
from reliab_cli.numerics.vectors import add_scaled, dot

# From this share of non-zeros on, BLAS is faster than skipping the zeros.
DENSE_FROM = 0.25
_FEWEST_DENSE_COLUMNS, _FEWEST_SPARSE_COLUMNS = 24, 48
_BLOCK = 128
_SUBSET_CACHE_BYTES = 2**21


def as_csr(X: Matrix) -> sparse.csr_array:
    """A float64 copy in canonical form, so that equal matrices are summed in the same order."""
    rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def as_dense(X: Any) -> Floats:
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def for_distances(X: sparse.csr_array, *others: sparse.csr_array) -> list[Matrix]:
    """The matrices, all shifted alike, in the form in which their rows are compared fastest.

    Distances come from inner products, which lose small differences far from the origin. So the columns
    that are well filled in X are centred.
    """
    n_rows, n_columns = X.shape
    filled = np.bincount(X.indices, minlength=n_columns) > n_rows / 2
    centre = np.where(filled, X.mean(axis=0), 0)
    if X.nnz >= DENSE_FROM * n_rows * n_columns or n_rows * n_columns <= min(50 * X.nnz, 2**26):
        return [rows.toarray() - centre for rows in (X, *others)]
    shift = sparse.csr_array(centre[None])
    return [with_short_indices(rows - shift[np.zeros(rows.shape[0], np.intp)]) for rows in (X, *others)]


def with_short_indices(X: sparse.csr_array) -> sparse.csr_array:
    """scikit-learn's trees, SVMs and neighbour searches take only 32-bit indices."""
    return sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), shape=X.shape)


def _csr_parts(X: sparse.csr_array, dtype: DTypeLike) -> tuple[Ints, Ints, Floats]:
    return X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data.astype(dtype)


def _dense_columns(well_filled: Bools) -> Bools:
    """A block of only a few columns is not worth a product of its own."""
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
        # Subtracting from a column with zeros would fill it, so its offset moves into the intercept.
        is_full = counts == self.n_rows
        rest.data -= (shift * is_full)[rest.indices]
        self._by_row, self._by_column = _csr_parts(rest, dtype), _csr_parts(rest.T.tocsr(), dtype)
        self._sparse_shift = np.where(is_dense | is_full, 0, shift).astype(dtype)
        self._shifted = bool(self._sparse_shift.any())
        self._tiles = aligned_zeros((max(rest.shape) + _BLOCK, self.lanes), dtype)
        # Enough models at once for an efficient product; more would push their histories out of the cache.
        mostly_dense = self._dense.size > 12 * rest.nnz and self._dense.nbytes > 2**20
        self.batch_size = self.lanes * (4 if mostly_dense else 1)

    def logits(self, coefficients: Floats, out: Floats, models: Ints | None = None) -> None:
        if self._all_dense:
            np.matmul(coefficients, self._dense.T, out=out)
            return
        if self._shifted:
            coefficients = coefficients.copy()
            coefficients[:, -1] -= coefficients @ self._sparse_shift
        if has_dense := len(self._dense_columns) > 0:
            np.matmul(coefficients[:, self._dense_columns], self._dense.T, out=out)
        _multiply_sparse(*self._by_row, coefficients, out, has_dense, self._tiles)

    def gradients(self, residuals: Floats, out: Floats, models: Ints | None = None) -> None:
        if self._all_dense:
            np.matmul(residuals, self._dense, out=out)
            return
        _multiply_sparse(*self._by_column, residuals, out, False, self._tiles)
        if len(self._dense_columns):
            out[:, self._dense_columns] = residuals @ self._dense
        if self._shifted:
            out -= out[:, -1:] * self._sparse_shift


class SubsetDesign:
    """Each model sees its own few rows of X, which are read in place. Set them with `use_rows`."""

    def __init__(self, X: sparse.csr_array, dtype: DTypeLike) -> None:
        self.width, self.dtype = X.shape[1] + 1, np.dtype(dtype)
        self._is_dense = X.nnz >= DENSE_FROM * X.shape[0] * X.shape[1]
        self.offset = X.mean(axis=0) if self._is_dense else np.zeros(X.shape[1])
        self._row_bytes = max(1, X.nnz // X.shape[0]) * (self.dtype.itemsize + 4 * (not self._is_dense))
        if self._is_dense:
            self._matrix: tuple[Floats | Ints, ...] = ((X.toarray() - self.offset).astype(dtype),)
        else:
            indptr, indices, values = _csr_parts(X, dtype)
            # Unsigned, so that compiled indexing need not allow for negative positions.
            self._matrix = (indptr.astype(np.uint64), indices.astype(np.uint32), values)

    def use_rows(self, rows: Ints, counts: Ints) -> None:
        """Model m gets the rows rows[m, : counts[m]]."""
        self._rows, self._counts, self.n_rows = rows, counts, rows.shape[1]
        self.batch_size = int(np.clip(_SUBSET_CACHE_BYTES // (self.n_rows * self._row_bytes), 1, 32))

    def logits(self, coefficients: Floats, out: Floats, models: Ints | None = None) -> None:
        multiply = _dense_subset_logits if self._is_dense else _sparse_subset_logits
        multiply(*self._matrix, self._rows, self._counts, models, coefficients, out)

    def gradients(self, residuals: Floats, out: Floats, models: Ints | None = None) -> None:
        out[:] = 0
        multiply = _dense_subset_gradients if self._is_dense else _sparse_subset_gradients
        multiply(*self._matrix, self._rows, self._counts, models, residuals, out)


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
    """out = factors @ A.T for the CSR matrix A, or out += that. A tile of models stays in registers."""
    lanes, n_in, n_out = tiles.shape[1], factors.shape[1], out.shape[1]
    sums = tiles[n_in:]
    for first in range(0, len(factors), lanes):
        used = min(lanes, len(factors) - first)
        for low in range(0, n_in, _BLOCK):
            _transpose(factors, first, low, (used, min(_BLOCK, n_in - low)), tiles, low, 0, False)
        for low in range(0, n_out, _BLOCK):
            n = min(_BLOCK, n_out - low)
            for i in range(n):
                sum_tiles(tiles, indices, values, indptr[low + i], indptr[low + i + 1], sums[i])
            _transpose(sums, 0, 0, (n, used), out, first, low, add)


@summing_kernel
def _dense_subset_logits(
    X: Floats, rows: Ints, counts: Ints, models: Ints, coefficients: Floats, out: Floats
) -> None:
    zero = X.dtype.type(0)
    for slot, model in enumerate(models):
        own, z, members = coefficients[slot], out[slot], rows[model]
        in_fours = counts[model] // 4 * 4
        for i in range(0, in_fours, 4):
            a, b, c, d = X[members[i]], X[members[i + 1]], X[members[i + 2]], X[members[i + 3]]
            za = zb = zc = zd = zero
            for j in range(len(a)):
                za, zb, zc, zd = (
                    za + a[j] * own[j],
                    zb + b[j] * own[j],
                    zc + c[j] * own[j],
                    zd + d[j] * own[j],
                )
            z[i], z[i + 1], z[i + 2], z[i + 3] = za + own[-1], zb + own[-1], zc + own[-1], zd + own[-1]
        for i in range(in_fours, counts[model]):
            z[i] = dot(X[members[i]], own) + own[-1]


@summing_kernel
def _dense_subset_gradients(
    X: Floats, rows: Ints, counts: Ints, models: Ints, residuals: Floats, out: Floats
) -> None:
    for slot, model in enumerate(models):
        own, r, members = out[slot, :-1], residuals[slot], rows[model]
        in_fours, total = counts[model] // 4 * 4, 0.0
        for i in range(0, in_fours, 4):
            a, b, c, d = X[members[i]], X[members[i + 1]], X[members[i + 2]], X[members[i + 3]]
            ra, rb, rc, rd = r[i], r[i + 1], r[i + 2], r[i + 3]
            for j in range(len(own)):
                own[j] += ra * a[j] + rb * b[j] + rc * c[j] + rd * d[j]
        for i in range(in_fours, counts[model]):
            add_scaled(own, r[i], X[members[i]])
        for i in range(counts[model]):
            total += r[i]
        out[slot, -1] = total


@summing_kernel
def _sparse_subset_logits(
    indptr: Ints,
    indices: Ints,
    values: Floats,
    rows: Ints,
    counts: Ints,
    models: Ints,
    coefficients: Floats,
    out: Floats,
) -> None:
    for slot, model in enumerate(models):
        own = coefficients[slot]
        for i in range(counts[model]):
            row, total = rows[model, i], own[-1]
            for entry in range(indptr[row], indptr[row + 1]):
                total += values[entry] * own[indices[entry]]
            out[slot, i] = total


@summing_kernel
def _sparse_subset_gradients(
    indptr: Ints,
    indices: Ints,
    values: Floats,
    rows: Ints,
    counts: Ints,
    models: Ints,
    residuals: Floats,
    out: Floats,
) -> None:
    for slot, model in enumerate(models):
        own = out[slot]
        for i in range(counts[model]):
            row, residual = rows[model, i], residuals[slot, i]
            own[-1] += residual
            for entry in range(indptr[row], indptr[row + 1]):
                own[indices[entry]] += residual * values[entry]
