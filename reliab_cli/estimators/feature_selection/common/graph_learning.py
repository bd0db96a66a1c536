"""The step in which JMVFG and ACSL learn a graph whose rows lie on the simplex."""

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from reliab_cli.numerics.graphs.neighbours import laplacian
from reliab_cli.utils.arrays import Floats, Matrix

_BLOCK = 2**17  # entries worked on at once, which then stay in the processor's cache
_DENSE_FRACTION = 0.05  # of non-zero entries, above which dense products are faster


def onto_simplex(rows: Floats) -> Floats:
    """Project each row onto the simplex: the nearest vector with entries ≥ 0 that sum to 1."""
    rows = rows - rows.max(axis=1, keepdims=True)
    falling = np.sort(rows, axis=1)[:, ::-1]
    # (u₁ + … + u_k - 1) / k rises for as long as u_k lies above it, so its peak is the threshold.
    thresholds = (np.cumsum(falling, axis=1) - 1) / np.arange(1, rows.shape[1] + 1)
    return np.maximum(rows - thresholds.max(axis=1, keepdims=True), 0)


def learn_graph(target: sparse.csr_array, Y: Floats, weight: float) -> sparse.csr_array:
    """Minimise ‖S - target‖² + 2·weight·Σ S_ij ‖y_i - y_j‖² over S (n, n) with rows on the simplex."""
    Y, n = Y - Y.mean(axis=0), len(Y)
    norms = np.einsum("ij,ij->i", Y, Y)
    blocks = []
    for rows in gen_batches(n, max(1, _BLOCK // n)):
        # A row's own ‖y_i‖² is left out: the simplex ignores what is added to a whole row.
        gaps = norms - 2 * Y[rows] @ Y.T
        blocks.append(sparse.csr_array(onto_simplex(target[rows].toarray() - weight * gaps)))
    return sparse.vstack(blocks, format="csr")


def symmetric_laplacian(S: sparse.csr_array) -> Matrix:
    """Build the Laplacian of (S + Sᵀ) / 2; dense if S is well filled."""
    L = sparse.csr_array(laplacian((S + S.T) / 2))
    return L.toarray() if L.nnz > _DENSE_FRACTION * L.shape[0] ** 2 else L
