"""ML, label enhancement by manifold learning."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.label_enhancement.distances import distances_cost, nearest_rows
from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer
from reliab_cli.numerics.matrices import as_dense, for_distances
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.cost import Cost


class ManifoldEnhancer(Enhancer):
    """Find label values that neighbours reconstruct as they do the features.

    W holds the weights with which each row's neighbours best add up to it. For each label, u minimises
    ‖(I − W)u‖², with u ≥ 1 where the label is relevant and u ≤ −1 elsewhere. A row's values, less their
    minimum and plus `floor`, are divided by their sum. It does not reproduce the published figures.

    Parameters
    ----------
    n_neighbors : int, default=None
        The rows that reconstruct each row. None means one more than there are labels.
    ridge : float, default=0.01
        Regularises the weights, as a fraction of the trace of the neighbours' Gram matrix.
    floor : float, default=0.01
        The weight of a row's lowest label. It and `ridge` were chosen to come near the published figures,
        for want of the paper's own.
    max_iter : int, default=1000
        The most steps of L-BFGS-B for one label.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.

    References
    ----------
    .. [1] Xu, Liu and Geng, "Label Enhancement for Label Distribution Learning", IJCAI 2018 and TKDE 2021.
    """

    _parameter_constraints: ClassVar[Rules] = {
        "n_neighbors": [COUNT, None],
        "ridge": [POSITIVE],
        "floor": [NON_NEGATIVE],
        "max_iter": [COUNT],
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = None,
        ridge: float = 0.01,
        floor: float = 0.01,
        max_iter: int = 1000,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.ridge = ridge
        self.floor = floor
        self.max_iter = max_iter

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        W = reconstruction_weights(X, self.n_neighbors or Y.shape[1] + 1, self.ridge)
        residual = sparse.eye_array(len(Y), format="csr") - W
        U = np.column_stack([label_values(residual, relevant, self.max_iter) for relevant in Y.T])
        return U - U.min(axis=1, keepdims=True) + self.floor

    def _fit_cost(self, n: int, d: int, q: int) -> Cost:
        once, links = distances_cost(n, d), n * (self.n_neighbors or q + 1)
        steps = (q + 5) / 2 * min(self.max_iter, 200)
        return Cost(once.seconds + 1e-4 * n + steps * (1.5e-7 * n + 2e-9 * links), once.bytes + 60 * links)


def reconstruction_weights(X: sparse.csr_array, n_neighbors: int, ridge: float) -> sparse.csr_array:
    """Find the weights (n, n), summing to 1 in each row, with which its neighbours best reconstruct a row."""
    (points,), (_, neighbours) = for_distances(X), nearest_rows(X, n_neighbors)
    n, count = neighbours.shape
    weights = np.ones((n, count))
    for row, near in enumerate(neighbours):
        patch = as_dense(points[np.append(near, row)])
        offsets = patch[:-1] - patch[-1]
        gram = offsets @ offsets.T
        if (trace := gram.trace()) > 0:
            weights[row] = np.linalg.solve(gram / trace + ridge * np.eye(count), weights[row])
    weights /= weights.sum(axis=1, keepdims=True)
    return sparse.csr_array((weights.ravel(), neighbours.ravel(), count * np.arange(n + 1)), shape=(n, n))


def label_values(residual: sparse.csr_array, relevant: Bools, max_iter: int) -> Floats:
    """Minimise ‖residual · u‖² over u (n,), with u ≥ 1 where `relevant` and u ≤ −1 elsewhere."""
    signs, transposed = np.where(relevant, 1.0, -1.0), residual.T.tocsr()

    def loss_and_gradient(sizes: Floats) -> tuple[float, Floats]:
        errors = residual @ (signs * sizes)
        return float(errors @ errors), 2 * signs * (transposed @ errors)

    options = {"ftol": 1e-12, "gtol": 1e-6, "maxiter": max_iter}
    start = np.ones(len(signs))
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, bounds=Bounds(1), options=options)
    return signs * found.x
