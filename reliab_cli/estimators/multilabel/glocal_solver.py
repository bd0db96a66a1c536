"""GLOCAL's factorisation, descended block by block as its authors' code does with Manopt.

The objective is half of ‖E‖² + ℓ‖V − H‖² + r_U‖U‖² + r_V‖V‖² + r_W‖W‖² + T. Rows of the data are columns
here: E = J ∘ (UV − Y) is (q, n), V and H = WXᵀ are (k, n), U is (q, k) and W is (k, d + 1). The labels'
correlations are T = Σₘ ⟨U, ZₘZₘᵀUKₘ⟩, with Kₘ = HDₘHᵀ and a weight for each row on the diagonal of Dₘ.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyevr

from reliab_cli.numerics.least_squares import LinearMap
from reliab_cli.utils.arrays import Bools, Floats, Ints

# point -> its cost, and a function for its gradient, which a rejected trial is spared
Block = Callable[[Floats], tuple[float, Callable[[], Floats]]]

_WARM_UP_TOLERANCE, _MAIN_TOLERANCE = 1e-3, 1e-6
_MOST_TRIALS = 25


class TermWeights(NamedTuple):
    latent: float  # ℓ
    U: float
    V: float
    W: float
    all_rows: float  # every row's weight in Dₘ, before it is multiplied by the group's fraction of the rows
    own_group: float  # added for the group's own rows


class LatentLabels:
    """GLOCAL's factors, for rows sorted by group. `start` holds U (q, k), V (n, k) and Z (groups, q, k)."""

    def __init__(
        self,
        rows: LinearMap,
        Y: Bools,
        observed: Bools,
        group_sizes: Ints,
        weights: TermWeights,
        start: tuple[Floats, Floats, Floats],
    ) -> None:
        self.rows, self.weights = rows, weights
        self.signs = np.ascontiguousarray(np.where(Y.T, 1.0, -1.0))
        self.mask = None if observed.all() else np.ascontiguousarray(observed.T, np.float64)
        self.groups = [slice(low, high) for low, high in pairwise([0, *np.cumsum(group_sizes)])]
        self.fractions = group_sizes / len(Y)
        self.U, self.V, self.Z = start[0], np.ascontiguousarray(start[1].T), start[2]
        self.W, self.H = np.zeros((len(self.V), rows.width)), np.zeros_like(self.V)

    def fit(self, max_rounds: int, max_steps: int) -> list[float]:
        """Run a warm-up without T, and then the main phase. Return the objective after each round."""
        history = []
        for do_round, tolerance in ((self._warm_up, _WARM_UP_TOLERANCE), (self._main, _MAIN_TOLERANCE)):
            misfits = []
            for _ in range(max_rounds):
                do_round(max_steps)
                self.H = self.rows.outputs(self.W)
                misfit = _squares(self._errors(self.U, self.V)) + self.weights.latent * _squares(
                    self.V - self.H
                )
                misfits.append(misfit / 2)
                history.append((misfit + self._penalties()) / 2)
                if len(misfits) >= 5 and all(abs(misfits[-1] - old) < tolerance for old in misfits[-5:-2]):
                    break
        return history

    def _warm_up(self, max_steps: int) -> None:
        self.U = steepest_descent(self._warm_up_U, self.U, max_steps)
        self.V = steepest_descent(self._block_V, self.V, max_steps)
        self.W = steepest_descent(self._warm_up_W, self.W, max_steps)

    def _main(self, max_steps: int) -> None:
        K = self._moments(self.H)
        self.Z = np.array(
            [
                steepest_descent(self._block_Z(own), Z, max_steps, _unit_rows)
                for own, Z in zip(K, self.Z, strict=True)
            ]
        )
        self.V = steepest_descent(self._block_V, self.V, max_steps)
        self.U = steepest_descent(self._block_U(K), self.U, max_steps)
        self.W = steepest_descent(self._block_W(), self.W, max_steps)

    def _errors(self, U: Floats, V: Floats) -> Floats:
        errors = U @ V
        errors -= self.signs
        if self.mask is not None:
            errors *= self.mask
        return errors

    def _moments(self, H: Floats) -> Floats:
        """Compute Kₘ for each group."""
        own = np.array([H[:, group] @ H[:, group].T for group in self.groups])
        return self.weights.own_group * own + self.weights.all_rows * self.fractions[:, None, None] * own.sum(
            axis=0
        )

    def _penalties(self) -> float:
        weights, projected = self.weights, _unit_rows(self.Z).mT @ self.U
        ridges = weights.U * _squares(self.U) + weights.V * _squares(self.V) + weights.W * _squares(self.W)
        return ridges + float(np.vdot(projected, projected @ self._moments(self.H)))

    def _block_V(self, V: Floats) -> tuple[float, Callable[[], Floats]]:
        errors, gaps, weights = self._errors(self.U, V), V - self.H, self.weights
        cost = (_squares(errors) + weights.latent * _squares(gaps) + weights.V * _squares(V)) / 2
        return cost, lambda: self.U.T @ errors + weights.latent * gaps + weights.V * V

    def _warm_up_U(self, U: Floats) -> tuple[float, Callable[[], Floats]]:
        errors, ridge = self._errors(U, self.V), self.weights.U
        return (_squares(errors) + ridge * _squares(U)) / 2, lambda: errors @ self.V.T + ridge * U

    def _warm_up_W(self, W: Floats) -> tuple[float, Callable[[], Floats]]:
        gaps, weights = self.rows.outputs(W) - self.V, self.weights
        cost = (weights.latent * _squares(gaps) + weights.W * _squares(W)) / 2
        return cost, lambda: weights.latent * self.rows.gradients(gaps) + weights.W * W

    def _block_Z(self, K: Floats) -> Block:
        weighted = self.U @ K

        def block(Z: Floats) -> tuple[float, Callable[[], Floats]]:
            gradient = weighted @ (self.U.T @ Z)
            return float(np.vdot(Z, gradient)) / 2, lambda: gradient

        return block

    # In these two the authors' cost has spectral norms and no ½, so it does not belong to the gradient.

    def _block_U(self, K: Floats) -> Block:
        def block(U: Floats) -> tuple[float, Callable[[], Floats]]:
            errors, ridge = self._errors(U, self.V), self.weights.U
            correlated = (self.Z @ (self.Z.mT @ U @ K)).sum(axis=0)
            cost = _spectral_square(errors) + ridge * _spectral_square(U) + float(np.vdot(U, correlated))
            return cost, lambda: errors @ self.V.T + ridge * U + correlated

        return block

    def _block_W(self) -> Block:
        weights, projected = self.weights, self.Z.mT @ self.U
        own = projected.mT @ projected
        mixers = weights.own_group * own + weights.all_rows * np.tensordot(self.fractions, own, 1)

        def block(W: Floats) -> tuple[float, Callable[[], Floats]]:
            H = self.rows.outputs(W)
            gaps = H - self.V
            correlated = np.hstack(
                [mixer @ H[:, group] for mixer, group in zip(mixers, self.groups, strict=True)]
            )
            cost = weights.latent * _spectral_square(gaps) + weights.W * _spectral_square(W)
            return (
                cost + float(np.vdot(H, correlated)),
                lambda: self.rows.gradients(weights.latent * gaps + correlated) + weights.W * W,
            )

        return block


def steepest_descent(
    block: Block, point: Floats, max_steps: int, project: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """Descend with backtracking from a step guessed from the last fall, and stop by Manopt's rules."""
    cost, get_gradient = block(point)
    costs, distance = [cost], np.inf
    for t in range(max_steps):
        gradient = get_gradient()
        norm = _squares(gradient) ** 0.5
        is_flat = t >= 4 and all(abs(a - b) < 1e-5 for a, b in pairwise(costs[-5:-1]))
        if norm < 1e-6 or distance < 1e-10 or is_flat:
            break
        step = 4 * (costs[-2] - costs[-1]) / norm**2 if t else 0.0
        if step * norm <= 2**-52:
            step = 1 / norm
        for _ in range(_MOST_TRIALS):
            trial, distance = project(point - step * gradient), step * norm
            cost, get_gradient = block(trial)
            if cost <= costs[-1] - 1e-4 * distance * norm:
                break
            step /= 2
        if cost > costs[-1]:
            break
        point = trial
        costs.append(cost)
    return point


def _squares(matrix: Floats) -> float:
    return float(np.vdot(matrix, matrix))


def _spectral_square(matrix: Floats) -> float:
    """Compute the square of the largest singular value."""
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    return float(dsyevr(gram, compute_v=False, range="I", il=len(gram), iu=len(gram))[0][0])


def _unit_rows(Z: Floats) -> Floats:
    lengths = np.sqrt((Z * Z).sum(axis=-1, keepdims=True))
    return Z / np.where(lengths > 0, lengths, 1)
