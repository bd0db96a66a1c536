"""A design in the coordinates of its own rows' span.

From a start at 0, every gradient and so every iterate of L-BFGS lies in that span. A rotation onto it keeps
the path, and makes the design the Cholesky factor of the rows' inner products: square, and half zero.
"""

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg, sparse

from reliab_cli.numerics.matrices import as_dense, for_distances
from reliab_cli.numerics.simd import TILE_BYTES
from reliab_cli.utils.arrays import Floats

MOST_ROWS = 4000


class RowSpace:
    """Stands for [L, 1] as `Design` stands for [X − offset, 1], where L·Lᵀ = gram + jitter·I."""

    def __init__(self, gram: Floats, jitter: float, dtype: DTypeLike) -> None:
        """Factorise `gram`, which is overwritten."""
        self.n_rows, self.width, self.dtype = len(gram), len(gram) + 1, np.dtype(dtype)
        self.lanes = TILE_BYTES // self.dtype.itemsize
        self.batch_size = self.lanes
        gram.flat[:: self.width] += jitter
        self._exact = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self._factor = self._exact.astype(dtype, copy=False)
        self._multiply = linalg.get_blas_funcs("trmm", dtype=dtype)

    def logits(self, coefficients: Floats, out: Floats) -> None:
        out[:] = coefficients[:, :-1]
        self._multiply(1, self._factor, out.T, lower=True, overwrite_b=True)
        out += coefficients[:, -1:]

    def gradients(self, residuals: Floats, out: Floats) -> None:
        """Write the product of the residuals with the design to `out`. `residuals` is overwritten."""
        out[:, -1] = residuals.sum(axis=1)
        out[:, :-1] = self._multiply(
            1, self._factor, residuals.T, lower=True, trans_a=True, overwrite_b=True
        ).T

    def row_weights(self, coefficients: Floats) -> Floats:
        """Express each model's weights on the features as a combination (models, rows) of the rows."""
        weights = coefficients[:, :-1].T.astype(np.float64)
        return linalg.solve_triangular(self._exact, weights, trans="T", lower=True, check_finite=False).T

    def coordinates(self, products: Floats) -> Floats:
        """Place other rows in these coordinates, from their inner products (others, rows) with ours."""
        return linalg.solve_triangular(self._exact, products.T, lower=True, check_finite=False).T


def inner_products(X: sparse.csr_array, others: sparse.csr_array, offset: Floats) -> tuple[Floats, Floats]:
    """Compute the inner products of the rows of X − offset with themselves, and with others − offset."""
    rows, other_rows, origin = for_distances(X, others, sparse.csr_array(offset[None]))
    origin = as_dense(origin)[0]
    along = rows @ origin - origin @ origin

    def with_rows(matrix: Floats) -> Floats:
        products = np.ascontiguousarray(as_dense(matrix @ rows.T))
        products -= along
        products -= (matrix @ origin)[:, None]
        return products

    return with_rows(rows), with_rows(other_rows)
