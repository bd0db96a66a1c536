"""The step that MSMFS and UDFS repeat: minimise Tr(PᵀAP) for A = Xᵀ(Σ w_v L_v)X + diag(q), with q > 0.

X (n, d) is centred, each L_v (n, n) is positive semi-definite, and P is (d, c). The constraint is either
PᵀP = I ("orthonormal") or PᵀXᵀXP = n·I ("whitened"). P has fewer than c columns if the data allows no more.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from reliab_cli.estimators.feature_selection.common.selector_base import best_first
from reliab_cli.utils.arrays import Floats, Matrix

_RITZ_STEPS = 3
# Beside huge unscaled values a diagonal would be lost in rounding, and leave a singular matrix.
_RESOLUTION = 1e-13
_NULL = 1e-12  # an eigenvalue below this fraction of the largest belongs to a direction without variance


class TallProblem:
    """For d ≤ n: each XᵀL_vX is formed once, and a step is exact."""

    def __init__(self, X: Floats, laplacians: Sequence[Matrix], n_components: int) -> None:
        self.X = X
        self.forms = np.stack([X.T @ (laplacian @ X) for laplacian in laplacians])
        self.n_components = min(n_components, X.shape[1])

    def orthonormal(self, weights: Floats, q: Floats) -> Floats:
        return linalg.eigh(self._matrix(weights, q), subset_by_index=(0, self.n_components - 1))[1]

    def whitened(self, weights: Floats, q: Floats) -> Floats:
        # XᵀX may be singular and A is not, so take the largest solutions of XᵀXp = νAp.
        values, vectors = _largest(self._gram, self.n_components, self._matrix(weights, q))
        return vectors * np.sqrt(len(self.X) / values)

    def _matrix(self, weights: Floats, q: Floats) -> Floats:
        form = np.tensordot(weights, self.forms, axes=1)
        return form + np.diag(np.maximum(q, _RESOLUTION * form.diagonal()))

    @cached_property
    def _gram(self) -> Floats:
        return self.X.T @ self.X


class WideProblem:
    """For d > n: nothing is d × d.

    With Q = diag(q), L = Σ w_v L_v and K = XQ⁻¹Xᵀ, Woodbury gives A⁻¹ = Q⁻¹ - Q⁻¹Xᵀ(I + LK)⁻¹LXQ⁻¹.
    """

    def __init__(self, X: Floats, laplacians: Sequence[Matrix], n_components: int) -> None:
        self.X = X
        self.laplacians = laplacians
        self.n_components = n_components
        self._P: Floats | None = None

    def orthonormal(self, weights: Floats, q: Floats) -> Floats:
        """Take Rayleigh-Ritz steps on [P, A⁻¹P, A⁻²P]. That span holds P, so the trace cannot rise."""
        X, Q = self.X, q[:, None]
        L, _, factors = self._factorise(weights, q)

        def solve(B: Floats) -> Floats:
            return (B - X.T @ linalg.lu_solve(factors, L @ (X @ (B / Q)))) / Q

        P = self._start(L, factors) if self._P is None else self._P
        for _ in range(_RITZ_STEPS):
            once = solve(P)
            basis = linalg.qr(np.hstack([P, once, solve(once)]), mode="economic")[0]
            image = X @ basis
            P = (
                basis
                @ np.linalg.eigh(image.T @ (L @ image) + basis.T @ (Q * basis))[1][:, : self.n_components]
            )
        self._P = P
        return P

    def whitened(self, weights: Floats, q: Floats) -> Floats:
        """Solve exactly: XP holds the top eigenvectors of XA⁻¹Xᵀ = K(I + LK)⁻¹; A⁻¹Xᵀ = Q⁻¹Xᵀ(I + LK)⁻¹."""
        _, K, factors = self._factorise(weights, q)
        values, Y = _largest(linalg.lu_solve(factors, K, trans=1), self.n_components)
        return self.X.T @ linalg.lu_solve(factors, Y * np.sqrt(len(Y)) / values) / q[:, None]

    def _factorise(self, weights: Floats, q: Floats) -> tuple[Matrix, Floats, tuple[Floats, Floats]]:
        terms = [weight * laplacian for weight, laplacian in zip(weights, self.laplacians, strict=True)]
        L = sum(terms[1:], start=terms[0])
        scaled = self.X / np.sqrt(q)
        K = scaled @ scaled.T
        product = L @ K
        identity = max(1.0, _RESOLUTION * np.abs(product).max()) * np.eye(len(K))
        return L, K, linalg.lu_factor(identity + product)

    def _start(self, L: Matrix, factors: tuple[Floats, Floats]) -> Floats:
        """Choose the c coordinate axes with the largest diagonal of A⁻¹, for a uniform q.

        They lie closest to X's null space, which the best P reaches into with few rows. X's singular vectors
        have no part in that space, so a start from them would end where rounding errors lead, at a worse P.
        """
        losses = np.einsum("ij,ij->j", self.X, linalg.lu_solve(factors, L @ self.X))
        P = np.zeros((len(losses), self.n_components))
        P[best_first(-losses)[: self.n_components], range(self.n_components)] = 1
        return P


def trace_problem(X: Floats, laplacians: Sequence[Matrix], n_components: int) -> TallProblem | WideProblem:
    return (TallProblem if X.shape[1] <= len(X) else WideProblem)(X, laplacians, n_components)


def roughness(Y: Floats, laplacians: Sequence[Matrix]) -> Floats:
    """Compute Tr(YᵀL_vY) for each L_v, clipped at zero against rounding errors."""
    return np.maximum([np.vdot(Y, laplacian @ Y) for laplacian in laplacians], 0.0)


def _largest(matrix: Floats, count: int, metric: Floats | None = None) -> tuple[Floats, Floats]:
    values, vectors = linalg.eigh(matrix, metric, subset_by_index=(len(matrix) - count, len(matrix) - 1))
    kept = values > _NULL * values[-1]
    return values[kept], vectors[:, kept]
