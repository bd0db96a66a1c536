"""Ridge regression with a penalty for each feature, solved in the smaller of n and d.

Without an intercept, W = (XᵀCX + diag(q))⁻¹XᵀT for X (n, d), T (n, c) and q > 0. With K = X diag(1/q) Xᵀ,
that is also diag(1/q) Xᵀ(I + CK)⁻¹T. R = I - X(XᵀX + diag(q))⁻¹Xᵀ = (I + K)⁻¹ maps T to its residual.
"""

import numpy as np
from scipy import linalg

from reliab_cli.utils.arrays import Floats, Matrix

# Beside huge unscaled values a diagonal would be lost in rounding, and leave a singular matrix.
_RESOLUTION = 1e-13


class TallRidge:
    """For d ≤ n and C = I: XᵀX is formed once."""

    def __init__(self, X: Floats) -> None:
        self.X = X
        self._gram = X.T @ X

    def penalise(self, q: Floats) -> None:
        """Set q, for every call until the next."""
        self._factor = _cholesky(self._gram.copy(), q)

    def solve(self, T: Floats) -> tuple[Floats, Floats]:
        """Return W, and the residual RT = T - XW."""
        W = linalg.cho_solve((self._factor, True), (T.T @ self.X).T, check_finite=False)
        return W, T - self.X @ W

    def least_loss(self, T: Floats) -> float:
        """Compute ⟨T, RT⟩, the minimum over W of ‖XW - T‖² + Σ q_k‖w_k‖²."""
        return float(np.sum(T**2) - np.sum(_forward(self._factor, (T.T @ self.X).T) ** 2))

    def residual_matrix(self) -> Floats:
        half = _forward(self._factor, self.X.T)
        return np.eye(len(self.X)) - half.T @ half


class WideRidge:
    """For d > n and C = I: the same calls, with nothing d × d."""

    def __init__(self, X: Floats) -> None:
        self.X = X

    def penalise(self, q: Floats) -> None:
        self._q = q
        self._factor = _cholesky(_kernel(self.X, q), np.ones(len(self.X)))

    def solve(self, T: Floats) -> tuple[Floats, Floats]:
        residual = linalg.cho_solve((self._factor, True), T, check_finite=False)
        return (residual.T @ self.X / self._q).T, residual

    def least_loss(self, T: Floats) -> float:
        return float(np.sum(_forward(self._factor, T) ** 2))

    def residual_matrix(self) -> Floats:
        return linalg.cho_solve((self._factor, True), np.eye(len(self.X)), check_finite=False)


def ridge_problem(X: Floats) -> TallRidge | WideRidge:
    return (TallRidge if X.shape[1] <= len(X) else WideRidge)(X)


def smooth_ridge(X: Floats, C: Matrix, q: Floats, T: Floats) -> Floats:
    """Solve for W with a positive definite C (n, n)."""
    if X.shape[1] <= len(X):
        return linalg.cho_solve((_cholesky(X.T @ (C @ X), q), True), X.T @ T)
    product = C @ _kernel(X, q)
    identity = max(1.0, _RESOLUTION * np.abs(product).max()) * np.eye(len(X))
    return X.T @ linalg.lu_solve(linalg.lu_factor(identity + product), T) / q[:, None]


def _forward(factor: Floats, right: Floats) -> Floats:
    return linalg.solve_triangular(factor, right, lower=True, check_finite=False)


def _kernel(X: Floats, q: Floats) -> Floats:
    scaled = X / np.sqrt(q)
    return scaled @ scaled.T


def _cholesky(gram: Floats, diagonal: Floats) -> Floats:
    """Return the lower Cholesky factor of gram + diag(diagonal). Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += np.maximum(diagonal, len(gram) * _RESOLUTION * gram.diagonal())
    return linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)


def weighted_ridge(X: Floats, F: Floats, row_weights: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """Minimise Σ_i u_i‖x_iW + b - f_i‖² + Σ_k q_k‖w_k‖². Return W (d, c) and XW + b (n, c)."""
    fractions = row_weights / row_weights.sum()
    centred, mean = X - fractions @ X, fractions @ F
    roots, scales = np.sqrt(row_weights)[:, None], penalties**-0.5
    Z, targets = centred * roots * scales, (F - mean) * roots
    V = (
        _solve_shifted(Z.T @ Z, Z.T @ targets)
        if Z.shape[1] <= len(Z)
        else Z.T @ _solve_shifted(Z @ Z.T, targets)
    )
    W = V * scales[:, None]
    return W, centred @ W + mean


def _solve_shifted(gram: Floats, right: Floats) -> Floats:
    return linalg.lu_solve(linalg.lu_factor(gram + np.eye(len(gram))), right)
