"""The smallest eigenvalues of a graph's normalised Laplacian, and their vectors."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import aslinearoperator, lobpcg

from reliab_cli.numerics.graphs.neighbours import normalised_laplacian
from reliab_cli.utils.arrays import Floats, Matrix

DENSE_LIMIT = 3000  # rows; above it the solver is iterative, and needs no n × n array
_ABOVE_SPECTRUM = 3.0  # a normalised Laplacian's eigenvalues are at most 2


def smallest_eigenpairs(
    matrix: Matrix, count: int, without: Floats | None = None, dense_limit: int = DENSE_LIMIT
) -> tuple[Floats, Floats]:
    """Find the smallest eigenvalues (count,) and vectors (n, count) of a normalised Laplacian.

    The matrix may also be a mean of several. `without` holds orthonormal eigenvectors (n, k) to pass over.
    """
    n = matrix.shape[0]
    known = np.empty((n, 0)) if without is None else without
    if count == 0:
        return np.empty(0), np.empty((n, 0))
    if n <= dense_limit or 10 * count > n:
        return linalg.eigh(matrix + _ABOVE_SPECTRUM * known @ known.T, subset_by_index=(0, count - 1))
    # A block method finds repeated eigenvalues, which Lanczos can miss.
    lifted = aslinearoperator(matrix) + aslinearoperator(_ABOVE_SPECTRUM * known) @ aslinearoperator(known.T)
    start = np.random.default_rng(0).standard_normal((n, count))
    return lobpcg(lifted, start, largest=False, tol=1e-6, maxiter=5000)


def nontrivial_eigenpairs(graph: Matrix, count: int, dense_limit: int = DENSE_LIMIT) -> tuple[Floats, Floats]:
    """Find the smallest eigenpairs of the normalised Laplacian after the trivial D^½·1; n - 1 at most.

    A graph in several parts has the eigenvalue 0 several times, and a solver's basis for it would depend on
    rounding. Here each such vector sets one part against all the smaller ones, largest part first.
    """
    degrees = graph.sum(axis=1)
    count = min(count, len(degrees) - 1)
    parts = connected_components(graph)[1] if sparse.issparse(graph) else np.zeros(len(degrees), dtype=int)
    largest = np.argsort(-np.bincount(parts), kind="stable")[:-1][:count]
    members = np.column_stack([np.ones(len(degrees)), parts[:, None] == largest])
    null_space = np.linalg.qr(np.sqrt(degrees)[:, None] * members)[0]
    values, vectors = smallest_eigenpairs(
        normalised_laplacian(graph), count - len(largest), null_space, dense_limit
    )
    return np.concatenate([np.zeros(len(largest)), values]), np.hstack([null_space[:, 1:], vectors])
