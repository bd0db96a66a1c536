"""Label propagation over a Gaussian graph: F = (1 − α)(I − αP)⁻¹Φ, with P = D^−½ W D^−½."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel, summing_kernel
from reliab_cli.numerics.matrices import as_dense, for_distances
from reliab_cli.numerics.simd import exp_nonpositive
from reliab_cli.utils.arrays import Floats, Matrix

GRAPH_BYTES = 3 * 2**30
_BLOCK, _MOST_STEPS = 1024, 2000
_FAR = -1e30  # the logarithm of no edge; finite, so that differences stay defined


def propagate(multiply: Callable[[Floats], Floats], seeds: Floats, alpha: float, tol: float = 1e-6) -> Floats:
    """Solve for F by conjugate gradients on all columns of Φ. I − αP has its eigenvalues within 1 ± α."""
    solution, residual = np.zeros_like(seeds), (1 - alpha) * seeds
    direction, squares = residual.copy(), _column_dots(residual, residual)
    enough = tol**2 * squares
    for _ in range(_MOST_STEPS):
        if not (unsolved := squares > enough).any():
            return np.maximum(solution, 0)
        image = direction - alpha * multiply(direction)
        step = np.divide(squares, _column_dots(direction, image), out=np.zeros_like(squares), where=unsolved)
        solution += step * direction
        residual -= step * image
        previous, squares = squares, _column_dots(residual, residual)
        direction *= np.divide(squares, previous, out=np.zeros_like(squares), where=unsolved)
        direction += residual
    raise ValueError(f"Propagation does not converge with alpha = {alpha}. Lower it, or use dtype 'float64'.")


def _column_dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


class FullGraph:
    """P over all pairs of rows, as the blocks of its upper triangle.

    It is formed from logarithms, because far rows' weights underflow together with their sums. Blocks
    beyond the memory budget are computed again for each product.
    """

    def __init__(
        self, X: sparse.csr_array, sigma: float, dtype: DTypeLike, budget: int = GRAPH_BYTES
    ) -> None:
        n_rows, points = X.shape[0], for_distances(X)[0] / sigma
        self._dtype, self._points = np.dtype(dtype), points.astype(dtype)
        self._half_norms = ((points**2).sum(axis=1) / 2).astype(dtype)
        spans = [slice(low, low + _BLOCK) for low in range(0, n_rows, _BLOCK)]
        self._places = [(rows, columns) for k, rows in enumerate(spans) for columns in spans[k:]]

        self._stored: list[Floats] = []
        top, total = np.full(n_rows, _FAR, dtype), np.zeros(n_rows, dtype)
        for rows, columns in self._places:
            block = self._log_weights(rows, columns)
            _add_column_sums(block, np.maximum(top[columns], block.max(axis=0)), top[columns], total[columns])
            if rows != columns:
                _add_row_sums(block, block.max(axis=1), top[rows], total[rows])
            budget -= block.nbytes
            if budget >= 0:
                self._stored.append(block)
        # A single row has no neighbour, and so keeps its own labels.
        self._half_log_degrees = np.where(top > _FAR, top + np.log(total), 0).astype(dtype) / 2
        for block, (rows, columns) in zip(self._stored, self._places, strict=False):
            self._normalise(block, rows, columns)

    def _log_weights(self, rows: slice, columns: slice) -> Floats:
        points: Matrix = self._points
        block = np.ascontiguousarray(as_dense(points[rows] @ points[columns].T), self._dtype)
        block -= self._half_norms[rows, None]
        block -= self._half_norms[columns]
        if rows == columns:
            np.fill_diagonal(block, _FAR)
        return block

    def _normalise(self, block: Floats, rows: slice, columns: slice) -> Floats:
        _exponentiate(block, self._half_log_degrees[rows], self._half_log_degrees[columns])
        return block

    def multiply(self, values: Floats) -> Floats:
        """Compute P · values."""
        values, product = values.astype(self._dtype), np.zeros(values.shape)
        for k, (rows, columns) in enumerate(self._places):
            if k < len(self._stored):
                block = self._stored[k]
            else:
                block = self._normalise(self._log_weights(rows, columns), rows, columns)
            product[rows] += block @ values[columns]
            if rows != columns:
                product[columns] += block.T @ values[rows]
        return product


@summing_kernel
def _add_row_sums(block: Floats, block_top: Floats, top: Floats, total: Floats) -> None:
    """Extend running sums of exponentials, each held as total · exp(top), by the rows of a block."""
    for i in range(len(block)):
        row, highest = block[i], max(top[i], block_top[i])
        running = total[i] * exp_nonpositive(top[i] - highest)
        for j in range(len(row)):
            running += exp_nonpositive(row[j] - highest)
        top[i], total[i] = highest, running


@lean_kernel
def _add_column_sums(block: Floats, highest: Floats, top: Floats, total: Floats) -> None:
    """Do the same by its columns. `highest` is each column's maximum, `top` included."""
    for j in range(len(top)):
        total[j] *= exp_nonpositive(top[j] - highest[j])
        top[j] = highest[j]
    for i in range(len(block)):
        for j in range(len(top)):
            total[j] += exp_nonpositive(block[i, j] - highest[j])


@lean_kernel
def _exponentiate(block: Floats, row_shift: Floats, column_shift: Floats) -> None:
    zero = block.dtype.type(0)
    for i in range(len(block)):
        row, shift = block[i], row_shift[i]
        for j in range(len(row)):
            row[j] = exp_nonpositive(min(row[j] - shift - column_shift[j], zero))
