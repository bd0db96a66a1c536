"""What the selectors that regress the labels on the features share: scaling, ridge steps and stopping."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, TypeAlias

import numpy as np
from scipy import linalg, sparse

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, Rules
from reliab_cli.estimators.feature_selection.common.reweighting import EPSILON, row_norms
from reliab_cli.estimators.label_selection.common.base import LabelSelector, by_score
from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, Workload
from reliab_cli.numerics.matrices import DENSE_FROM, column_bounds, dense_if_filled
from reliab_cli.numerics.products import Multiplier
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

Rounds: TypeAlias = Iterator[tuple[Floats, float]]  # the features' weights W (d, q), and the objective

_SPARSE_SECONDS = 1.5e-10  # one multiplication and addition in a product of a sparse and a dense matrix


class RegressionSelector(LabelSelector):
    """A method that improves weights W round by round, and scores a feature by the norm of its row.

    It supplies `_rounds`, which sees the features at unit range.
    """

    max_iter: int
    tol: float
    _fewest_rounds = 2
    _least_scale = 0.0  # below this, the objective's change is held against this, not against its value
    _parameter_constraints: ClassVar[Rules] = {
        **LabelSelector._parameter_constraints,
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
    }

    @abstractmethod
    def _rounds(self, U: Matrix, Y: Bools) -> Rounds:
        """Yield W and the objective after each round, without end."""

    def _learn(self, X: Matrix, Y: Bools) -> tuple[Floats, Ints]:
        if sparse.issparse(X):
            self._check_memory(60.0 * X.shape[0] * np.count_nonzero(column_bounds(X)[0]), X, Y)
        history: list[float] = []
        for W, objective in islice(self._rounds(unit_range(X), Y), self.max_iter):  # noqa: B007
            history.append(objective)
            if len(history) >= self._fewest_rounds:
                last = history[-2]
                if abs(objective - last) < self.tol * max(abs(last), self._least_scale):
                    break
        self.objective_history_, self.n_iter_ = np.array(history), len(history)
        return by_score(row_norms(W, 0))


def unit_range(X: Matrix) -> Matrix:
    """Map each column to [0, 1]. A sparse column fills up only if it has negative values."""
    low, high = column_bounds(X)
    if isinstance(X, np.ndarray):
        return dense_if_filled((X - low) / (high - low))
    shifted = X - sparse.csr_array(low[None])[np.zeros(X.shape[0], np.intp)]
    shifted.data /= (high - low)[shifted.indices]
    return dense_if_filled(shifted)


def norm_weights(W: Floats) -> Floats:
    """Compute the weights of the squared row norms whose sum touches ‖W‖₂,₁ at W."""
    return 0.5 / row_norms(W, EPSILON)


def ridge(A: Multiplier, row_weights: Floats, penalties: Floats, T: Floats) -> Floats:
    """Minimise Σ_i λ_i‖a_iW − t_i‖² + Σ_k u_k‖w_k‖², in the smaller of A's two sizes."""
    if A.shape[1] <= A.shape[0]:
        return solve_shifted(A.gram(row_weights), penalties, A.T @ (row_weights[:, None] * T))
    return A.T @ solve_shifted(A.T.gram(1 / penalties), 1 / row_weights, T) / penalties[:, None]


def solve_shifted(gram: Floats, diagonal: Floats, right: Floats) -> Floats:
    """Solve with gram + diag(diagonal). Only the upper triangle of `gram` is read, and it is overwritten."""
    # A diagonal that is lost in rounding would leave a singular matrix where columns are copies.
    gram[np.diag_indices_from(gram)] += np.maximum(diagonal, len(gram) * EPSILON * gram.diagonal())
    factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(linalg.cho_solve(factor, right, check_finite=False))


def product_seconds(size: Workload) -> float:
    """Estimate the time of one product of the features with a matrix that has a column for each label."""
    dense = BLAS_SECONDS * size.n_rows * size.n_features
    return (size.n_labels + 8) * min(dense, _SPARSE_SECONDS * size.n_entries)


def ridge_cost(size: Workload) -> Cost:
    """Estimate the cost of one call of `ridge`."""
    n, d, q = size.n_rows, size.n_features, size.n_labels
    side, density = min(n, d), size.n_entries / (n * d)
    gram = n * d * side * 0.6 * BLAS_SECONDS * min(1, density / DENSE_FROM) ** 2
    seconds = 2e-4 + gram + side**2 * (BLAS_SECONDS * (side / 5 + 1.5 * q) + 3e-9) + 2 * product_seconds(size)
    return Cost(seconds + 5e-9 * (n + d) * q, 8.0 * side**2 + 40.0 * (n + d) * q + 90.0 * size.n_entries)
