"""Scaling of features that keeps sparse data sparse."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.numerics.design import DENSE_FROM, as_csr
from reliab_cli.utils.arrays import Floats, Ints, Matrix


class ColumnScaling(NamedTuple):
    """The scaled features are X[:, columns] · factors − offset. Subtracting is left to the solver."""

    n_features: int
    columns: Ints
    factors: Floats
    offset: Floats

    def stretch(self, X: sparse.csr_array) -> sparse.csr_array:
        stretched = X[:, self.columns]
        stretched.data *= self.factors[stretched.indices]
        return stretched

    def unscale(self, coefficients: Floats) -> Floats:
        """Coefficients on the scaled features as coefficients on X; the intercept is last in both."""
        raw = np.zeros((len(coefficients), self.n_features + 1))
        raw[:, self.columns] = coefficients[:, :-1] * self.factors
        raw[:, -1] = coefficients[:, -1] - coefficients[:, :-1] @ self.offset
        return raw


def extremes(X: sparse.csr_array) -> tuple[Floats, Floats]:
    by_column = X.tocsc()
    return by_column.min(axis=0).toarray(), by_column.max(axis=0).toarray()


def unit_range(X: sparse.csr_array) -> ColumnScaling:
    """Map each column to [0, 1], and drop the constant ones."""
    low, high = extremes(X)
    columns = np.flatnonzero(high > low)
    factors = 1 / (high - low)[columns]
    return ColumnScaling(X.shape[1], columns, factors, low[columns] * factors)


def unscaled(X: sparse.csr_array) -> ColumnScaling:
    columns = np.unique(X.indices)
    return ColumnScaling(X.shape[1], columns, np.ones(len(columns)), np.zeros(len(columns)))


def balanced(X: sparse.csr_array) -> ColumnScaling:
    """Scaling for a penalised model: z-scores for well-filled measurements, unit range for the rest.

    Z-scores would let a rare word or category outweigh the common ones. Every column is centred.
    """
    n_rows, (_, columns, per_range, _) = X.shape[0], unit_range(X)
    by_column = X[:, columns].tocsc()
    means, filled = by_column.mean(axis=0), np.diff(by_column.indptr) >= DENSE_FROM * n_rows
    values, factors = by_column[:, filled].toarray(), per_range.copy()
    two_valued = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
    factors[filled] = np.where(two_valued, per_range[filled], 1 / values.std(axis=0))
    return ColumnScaling(X.shape[1], columns, factors, means * factors)


def shift_and_scale(X: Matrix, shift: Floats, factors: Floats) -> Matrix:
    """(X − shift) · factors. Of a sparse X, only the columns with a shift are filled."""
    if not sparse.issparse(X):
        return (X - shift) * factors
    moved = as_csr(X - sparse.csr_array(shift[None])[np.zeros(X.shape[0], np.intp)])
    moved.data *= factors[moved.indices]
    moved.eliminate_zeros()
    return moved
