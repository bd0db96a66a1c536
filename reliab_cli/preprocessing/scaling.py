"""Scaling of features that keeps sparse data sparse."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.numerics.matrices import DENSE_FROM, as_csr, as_dense
from reliab_cli.utils.arrays import Floats, Ints, Matrix

if TYPE_CHECKING:
    from reliab_cli.numerics.least_squares import LinearMap


class ColumnScaling(NamedTuple):
    """The scaled features are X[:, columns] · factors − offset. Subtracting is left to the solver."""

    n_features: int
    columns: Ints
    factors: Floats
    offset: Floats

    def stretch(self, X: sparse.csr_array) -> sparse.csr_array:
        """Select and multiply the columns, without subtracting the offset."""
        stretched = X[:, self.columns]
        stretched.data *= self.factors[stretched.indices]
        return stretched

    def unscale(self, coefficients: Floats) -> Floats:
        """Convert coefficients on the scaled features to ones on X. The intercept is last in both."""
        raw = np.zeros((len(coefficients), self.n_features + 1))
        raw[:, self.columns] = coefficients[:, :-1] * self.factors
        raw[:, -1] = coefficients[:, -1] - coefficients[:, :-1] @ self.offset
        return raw


def extremes(X: sparse.csr_array) -> tuple[Floats, Floats]:
    """Find each column's minimum and maximum."""
    by_column = X.tocsc()
    return by_column.min(axis=0).toarray(), by_column.max(axis=0).toarray()


def unit_range(X: sparse.csr_array) -> ColumnScaling:
    """Map each column to [0, 1], and drop the constant ones."""
    low, high = extremes(X)
    columns = np.flatnonzero(high > low)
    factors = 1 / (high - low)[columns]
    return ColumnScaling(X.shape[1], columns, factors, low[columns] * factors)


def unscaled(X: sparse.csr_array) -> ColumnScaling:
    """Leave the columns as they are, and drop those that are all 0."""
    columns = np.unique(X.indices)
    return ColumnScaling(X.shape[1], columns, np.ones(len(columns)), np.zeros(len(columns)))


def balanced(X: sparse.csr_array) -> ColumnScaling:
    """Scale for a penalised model: z-scores for well-filled measurements, and unit range for the rest.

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
    """Compute (X − shift) · factors. Of a sparse X, only the columns with a shift are filled."""
    if not sparse.issparse(X):
        return (X - shift) * factors
    if X.shape[0] == 1:
        return as_csr((as_dense(X) - shift) * factors)
    moved = as_csr(X - sparse.csr_array(shift[None])[np.zeros(X.shape[0], np.intp)])
    moved.data *= factors[moved.indices]
    moved.eliminate_zeros()
    return moved


def feature_range(X: sparse.csr_array, scale: bool) -> tuple[Floats, Floats]:
    """Find the values of each column that `ScaledRows.of` maps to 0 and to 1."""
    return extremes(X) if scale else (np.zeros(X.shape[1]), np.ones(X.shape[1]))


class ScaledRows(NamedTuple):
    """The rows diag(row_factors) · (matrix − offset), in parts that keep sparse data sparse."""

    matrix: sparse.csr_array
    offset: Floats
    row_factors: Floats

    @classmethod
    def of(cls, X: Matrix, low: Floats, high: Floats) -> "ScaledRows":
        """Map low to 0 and high to 1, without clipping. A column where they are equal becomes 0."""
        factors = np.divide(1, high - low, out=np.zeros(len(low)), where=high > low)
        # These columns had no zeros to fill, and may lie so far from 0 that a late shift would lose digits.
        is_far = (low > 0) | (high < 0)
        return cls(
            shift_and_scale(as_csr(X), low * is_far, factors), low * ~is_far * factors, np.ones(X.shape[0])
        )

    def with_unit_length(self) -> "ScaledRows":
        """Scale each row to length 1. A row of zeros stays so."""
        parts = self.matrix.power(2).sum(axis=1) + self.offset @ self.offset
        squares = parts - 2 * (self.matrix @ self.offset)
        return self._replace(row_factors=np.where(squares > 1e-12 * parts, squares, np.inf) ** -0.5)

    def used_columns(self) -> Ints:
        """List the columns that are not all 0, and then the position of the intercept."""
        n_columns = len(self.offset)
        is_used = (np.bincount(self.matrix.indices, minlength=n_columns) > 0) | (self.offset != 0)
        return np.append(np.flatnonzero(is_used), n_columns)

    def linear_map(self, columns: Ints, intercept: bool) -> "LinearMap":
        """Make the linear map of these rows on some rows' `used_columns`."""
        from reliab_cli.numerics.least_squares import LinearMap  # brings numba, which only a fit needs

        return LinearMap(self.matrix[:, columns[:-1]], self.offset[columns[:-1]], self.row_factors, intercept)

    def scores(self, coefficients: Floats) -> Floats:
        """Compute the scores (n, models) for coefficients (models, d + 1) with the intercept last."""
        weights = coefficients[:, :-1].T
        return (self.matrix @ weights - self.offset @ weights) * self.row_factors[:, None] + coefficients[
            :, -1
        ]


def on_all_columns(coefficients: Floats, columns: Ints) -> Floats:
    """Widen coefficients on `used_columns` with zeros for the other columns."""
    spread = np.zeros((len(coefficients), columns[-1] + 1))
    spread[:, columns] = coefficients
    return spread
