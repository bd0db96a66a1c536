"""Rows that stay sparse although they are shifted and rescaled, and ridge systems on them.

As with `Design`, coefficients are (models, d + 1) with the intercept last, and outputs are (models, rows).
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from reliab_cli.numerics.design import Design
from reliab_cli.utils.arrays import Bools, Floats

_BLOCK_ENTRIES = 2**22
_TOLERANCE, _MOST_STEPS = 1e-10, 5000


class LinearMap:
    """A = diag(row_factors) · [X − offset, 1], or [X − offset, 0] without an intercept."""

    def __init__(self, X: sparse.csr_array, offset: Floats, row_factors: Floats, intercept: bool) -> None:
        self._design = Design(X, offset, np.float64)
        self._row_factors, self._intercept = row_factors, intercept
        self.n_rows, self.width, self.n_entries = X.shape[0], X.shape[1] + 1, X.nnz
        self.sparse_diagonal = np.append(row_factors**2 @ X.power(2), 1.0)  # of AᵀA, were there no offset

    def outputs(self, coefficients: Floats) -> Floats:
        """Compute coefficients · Aᵀ. Without an intercept, their last column must be 0."""
        outputs = np.empty((len(coefficients), self.n_rows))
        self._design.logits(np.ascontiguousarray(coefficients), outputs)
        outputs *= self._row_factors
        return outputs

    def gradients(self, residuals: Floats | Bools) -> Floats:
        """Compute residuals · A."""
        gradients = np.empty((len(residuals), self.width))
        self._design.gradients(np.multiply(residuals, self._row_factors, order="C"), gradients)
        gradients[:, -1] *= self._intercept
        return gradients

    def normal(self, coefficients: Floats) -> Floats:
        """Compute coefficients · AᵀA."""
        return self.gradients(self.outputs(coefficients))

    def gram(self) -> Floats:
        """Compute AᵀA."""
        gram = self._matrix_of(self.normal, self.width)
        gram[-1] *= self._intercept
        return gram

    def kernel(self) -> Floats:
        """Compute AAᵀ."""
        return self._matrix_of(lambda rows: self.outputs(self.gradients(rows)), self.n_rows)

    def _matrix_of(self, product: Callable[[Floats], Floats], size: int) -> Floats:
        step = max(1, _BLOCK_ENTRIES // max(self.n_rows, self.width))
        return np.vstack([product(np.eye(min(step, size - low), size, low)) for low in range(0, size, step)])


class RidgeSystem:
    """Solves W(AᵀA + ridge·I) = B for any ridge, by conjugate gradients."""

    def __init__(self, rows: LinearMap) -> None:
        self.rows = rows

    def normal(self, coefficients: Floats) -> Floats:
        return self.rows.normal(coefficients)

    @cached_property
    def largest_eigenvalue(self) -> float:
        """Compute the largest eigenvalue of AᵀA."""
        size = self.rows.width
        operator = LinearOperator((size, size), lambda x: self.normal(x.reshape(1, -1))[0], dtype=np.float64)
        start = self.rows.gradients(np.random.default_rng(0).random((1, self.rows.n_rows)))[0]
        return float(eigsh(operator, 1, v0=start, return_eigenvectors=False)[0]) if start.any() else 0.0

    def solve(self, B: Floats, ridge: float, guess: Floats | None = None) -> Floats:
        solution = np.zeros_like(B) if guess is None else guess.copy()
        residual = B - self.normal(solution) - ridge * solution
        scales, enough = 1 / (self.rows.sparse_diagonal + ridge), _TOLERANCE**2 * _row_dots(B, B)
        direction = np.zeros_like(B)
        previous: Floats = np.ones((len(B), 1))
        for _ in range(_MOST_STEPS):
            if not (unsolved := _row_dots(residual, residual) > enough).any():
                return solution
            scaled = residual * scales
            squares = _row_dots(residual, scaled)
            direction *= np.divide(squares, previous, out=np.zeros_like(squares), where=unsolved)
            direction += scaled
            image = self.normal(direction)
            image += ridge * direction
            step = np.divide(squares, _row_dots(direction, image), out=np.zeros_like(squares), where=unsolved)
            solution += step * direction
            residual -= step * image
            previous = squares
        raise ValueError(f"The ridge system does not converge with a penalty of {ridge}. Raise the penalty.")


class _TallSystem(RidgeSystem):
    """A ridge system that is solved with the eigenvectors of AᵀA."""

    def __init__(self, rows: LinearMap) -> None:
        super().__init__(rows)
        gram = rows.gram()
        self._values, self._vectors = _decompose(gram)
        self.largest_eigenvalue = float(self._values[-1])
        # A multiplication within BLAS takes a fraction of the time of one with a sparse entry.
        self._gram = gram if gram.size < 6 * rows.n_entries else None

    def normal(self, coefficients: Floats) -> Floats:
        return super().normal(coefficients) if self._gram is None else coefficients @ self._gram

    def solve(self, B: Floats, ridge: float, guess: Floats | None = None) -> Floats:
        return (B @ self._vectors / (self._values + ridge)) @ self._vectors.T


class _WideSystem(RidgeSystem):
    """A ridge system that is solved with the eigenvectors of AAᵀ, by the Woodbury identity."""

    def __init__(self, rows: LinearMap) -> None:
        super().__init__(rows)
        self._values, self._vectors = _decompose(rows.kernel())
        self.largest_eigenvalue = float(self._values[-1])

    def solve(self, B: Floats, ridge: float, guess: Floats | None = None) -> Floats:
        # The subtraction loses digits in proportion to the right side, which a guess makes small.
        rest = B if guess is None else B - self.normal(guess) - ridge * guess
        weights = (self.rows.outputs(rest) @ self._vectors / (self._values + ridge)) @ self._vectors.T
        solution = (rest - self.rows.gradients(weights)) / ridge
        return solution if guess is None else solution + guess


def ridge_system(rows: LinearMap, most_decomposed: int) -> RidgeSystem:
    """Decompose the smaller of AᵀA and AAᵀ, unless it exceeds both that order and the data's own size."""
    order = min(rows.n_rows, rows.width)
    if order > most_decomposed and order**2 > 2 * rows.n_entries:
        return RidgeSystem(rows)
    return _TallSystem(rows) if rows.width <= rows.n_rows else _WideSystem(rows)


def _decompose(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = linalg.eigh(matrix, driver="evd")
    return np.maximum(values, 0), vectors


def _row_dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)[:, None]
