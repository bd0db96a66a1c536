"""GLLE: graph Laplacian label enhancement."""

from math import isqrt
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.label_enhancement.distances import distance_blocks, distances_cost, nearest_rows
from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer
from reliab_cli.numerics.graphs.neighbours import laplacian, link_neighbours
from reliab_cli.numerics.graphs.propagation import GRAPH_BYTES
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

MOST_ROWS = isqrt(GRAPH_BYTES // 8) // 1000 * 1000  # whose kernel matrix is held whole
_STORED_PAIRS = 20


class GLLE(Enhancer):
    """Fit a kernel model to the labels that is smooth over the neighbour graph, and stop early.

    On z-scored features, Z = [K, 1]Θ is moved towards the minimum of ‖Z − Y‖² + λ tr(ZᵀGZ), where G is the
    graph's Laplacian and K a Gaussian kernel as wide as the mean distance. The result is softmax(Z). This
    follows the authors' released code, which has no term for label correlations. It takes up to 20,000 rows.

    Parameters
    ----------
    smoothness : float, default=0.01
        λ, the weight of the graph's term.
    n_neighbors : int, default=19
        Each row is linked to this many near rows.
    sigma : float, default=10.0
        The width of the links' weights.
    max_iter : int, default=300
        Steps of L-BFGS. The published figures are those of this early stop, not of the minimum.
    random_state : int, RandomState or None, default=None
        Draws the start of Θ.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.
    objective_history_ : ndarray of shape (n_steps,)
        The objective after each step.

    References
    ----------
    .. [1] Xu, Liu and Geng, "Label Enhancement for Label Distribution Learning", IJCAI 2018 and TKDE 2021.
    """

    _parameter_constraints: ClassVar[Rules] = {
        "smoothness": [NON_NEGATIVE],
        "n_neighbors": [COUNT],
        "sigma": [POSITIVE],
        "max_iter": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        smoothness: float = 0.01,
        n_neighbors: int = 19,
        sigma: float = 10.0,
        max_iter: int = 300,
        random_state: Any = None,
    ) -> None:
        self.smoothness = smoothness
        self.n_neighbors = n_neighbors
        self.sigma = sigma
        self.max_iter = max_iter
        self.random_state = random_state

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        n, q = Y.shape
        if n > MOST_ROWS:
            raise InputError(
                f"GLLE holds a kernel over all pairs of rows, and so takes at most {MOST_ROWS:,} rows, not "
                f"{n:,}. Give it a sample, or use lp with n_neighbors."
            )
        # z-scores with n − 1 in the variance. Centring would change no distance.
        scaled = sparse.csr_array(StandardScaler(with_mean=False).fit_transform(X)) * np.sqrt((n - 1) / n)
        squared, neighbours = nearest_rows(scaled, self.n_neighbors)
        links = link_neighbours(np.exp(-squared / (2 * self.sigma**2)), neighbours)
        K, history = mean_width_kernel(scaled), []
        found = minimize(
            loss_and_gradient,
            check_random_state(self.random_state).uniform(size=q * (n + 1)),
            (K, Y.T.astype(np.float64), self.smoothness * laplacian(links)),
            method="L-BFGS-B",
            jac=True,
            callback=lambda intermediate_result: history.append(intermediate_result.fun),
            options={"maxiter": self.max_iter, "maxcor": _STORED_PAIRS, "ftol": 0, "gtol": 0},
        )
        self.objective_history_ = np.array(history)
        return softmax(_outputs(found.x, K).T, axis=1)

    def _fit_cost(self, n: int, d: int, q: int) -> Cost:
        once, step = distances_cost(n, d), n * n * (2e-9 + 1e-10 * q) + 1.3e-7 * n * q
        return Cost(3 * once.seconds + self.max_iter * step, once.bytes + 8 * n * (n + 60 * q))


def mean_width_kernel(X: sparse.csr_array) -> Floats:
    """Compute exp(−dist² / 2m²) between all rows, with m the mean distance of different rows."""
    n, total = X.shape[0], 0.0
    K = np.empty((n, n))
    for rows, block in distance_blocks(X):
        K[rows] = block
        total += np.sqrt(block).sum()
    K /= -2 * (total / (n * (n - 1)) or 1.0) ** 2
    return np.exp(K, out=K)


def loss_and_gradient(theta: Floats, K: Floats, Y: Floats, penalty: sparse.csr_array) -> tuple[float, Floats]:
    """Compute ‖Z − Y‖² + Σ Z ∘ (Z · penalty) and its gradient. Labels are rows, which is faster in BLAS.

    theta and the gradient: (q, n + 1) flattened, the intercepts last. Y: (q, n). K and penalty: symmetric.
    """
    Z = _outputs(theta, K)
    errors, roughness = Z - Y, Z @ penalty
    slope = 2 * (errors + roughness)
    loss = (errors**2).sum() + (Z * roughness).sum()
    return float(loss), np.column_stack([slope @ K, slope.sum(axis=1)]).ravel()


def _outputs(theta: Floats, K: Floats) -> Floats:
    by_label = theta.reshape(-1, len(K) + 1)
    return by_label[:, :-1] @ K + by_label[:, -1:]
