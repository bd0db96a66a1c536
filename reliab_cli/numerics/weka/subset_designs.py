"""Designs in which each model sees rows of its own. They multiply as `Design` does."""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.jit import lean_kernel, summing_kernel
from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.numerics.vectors import add_scaled, dot
from reliab_cli.utils.arrays import Floats, Ints

_SUBSET_CACHE_BYTES = 2**21


class BaggedDesign:
    """Each model sees most rows of a shared design. One product for all of them outweighs the rows wasted."""

    def __init__(self, shared: Design, rows: Ints, counts: Ints, sample: Ints) -> None:
        """Give model m the rows rows[s, : counts[s]], where s = sample[m]."""
        self._shared, self._samples = shared, (rows.astype(np.uint32), counts, sample)
        self.n_rows, self.width, self.dtype = rows.shape[1], shared.width, shared.dtype
        self.offset, self.batch_size = shared.offset, shared.batch_size
        self._all_rows = np.empty((shared.batch_size, shared.n_rows), shared.dtype)

    def logits(self, coefficients: Floats, out: Floats, models: Ints | None = None) -> None:
        self._shared.logits(coefficients, self._all_rows[: len(out)])
        _pick_rows(*self._samples, models, self._all_rows, out)

    def gradients(self, residuals: Floats, out: Floats, models: Ints | None = None) -> None:
        _place_rows(*self._samples, models, residuals, self._all_rows)
        self._shared.gradients(self._all_rows[: len(out)], out)


@lean_kernel
def _pick_rows(rows: Ints, counts: Ints, sample: Ints, models: Ints, source: Floats, out: Floats) -> None:
    for slot, model in enumerate(models):
        own, values, picked = rows[sample[model]], source[slot], out[slot]
        for i in range(counts[sample[model]]):
            picked[i] = values[own[i]]


@lean_kernel
def _place_rows(rows: Ints, counts: Ints, sample: Ints, models: Ints, source: Floats, out: Floats) -> None:
    for slot, model in enumerate(models):
        own, values, placed = rows[sample[model]], source[slot], out[slot]
        placed[:] = 0
        for i in range(counts[sample[model]]):
            placed[own[i]] = values[i]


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
            # Unsigned, so that compiled indexing need not allow for negative positions.
            self._matrix = (X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data.astype(dtype))

    def use_rows(self, rows: Ints, counts: Ints) -> None:
        """Give model m the rows rows[m, : counts[m]]."""
        self._rows, self._counts, self.n_rows = rows, counts, rows.shape[1]
        self.batch_size = int(np.clip(_SUBSET_CACHE_BYTES // (self.n_rows * self._row_bytes), 1, 32))

    def logits(self, coefficients: Floats, out: Floats, models: Ints | None = None) -> None:
        multiply = _dense_subset_logits if self._is_dense else _sparse_subset_logits
        multiply(*self._matrix, self._rows, self._counts, models, coefficients, out)

    def gradients(self, residuals: Floats, out: Floats, models: Ints | None = None) -> None:
        out[:] = 0
        multiply = _dense_subset_gradients if self._is_dense else _sparse_subset_gradients
        multiply(*self._matrix, self._rows, self._counts, models, residuals, out)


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
