"""FCM, label enhancement by fuzzy c-means."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, Rules
from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer, normalised
from reliab_cli.numerics.matrices import for_distances
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.cost import Cost

_LEAST_SQUARED_DISTANCE = 1e-12


class FuzzyEnhancer(Enhancer):
    """Cluster the rows softly, and give each row the labels of its clusters.

    With M the memberships from fuzzy c-means (fuzzifier 2) and A = YᵀM, label j weighs maxₖ MᵢₖAⱼₖ in row i.
    A row's own labels count only through A. It does not reproduce the published figures.

    Parameters
    ----------
    n_clusters : int, default=50
        At most as many as there are rows are used. This number, and the way from M to the distribution,
        were chosen to come near the published figures.
    max_iter : int, default=100
        The maximum number of iterations of c-means.
    tol : float, default=1e-5
        Stop once no membership moves by this much.
    random_state : int, RandomState or None, default=None
        Draws the first memberships.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.
    memberships_ : ndarray of shape (n_samples, n_clusters)
        M. Each row sums to 1.

    References
    ----------
    .. [1] Xu, Liu and Geng, "Label Enhancement for Label Distribution Learning", IJCAI 2018 and TKDE 2021.
    """

    _parameter_constraints: ClassVar[Rules] = {
        "n_clusters": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "random_state": ["random_state"],
    }

    def __init__(
        self, *, n_clusters: int = 50, max_iter: int = 100, tol: float = 1e-5, random_state: Any = None
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        start = check_random_state(self.random_state).uniform(size=(len(Y), min(self.n_clusters, len(Y))))
        M = self.memberships_ = fuzzy_memberships(X, normalised(start), self.max_iter, self.tol)
        return np.column_stack([(M * affinities).max(axis=1) for affinities in Y.T @ M])

    def _fit_cost(self, n: int, d: int, q: int) -> Cost:
        entries = n * min(self.n_clusters, n)
        return Cost(entries * (self.max_iter * (1e-8 + 1e-10 * d) + 2e-9 * q), 40 * (n * d + entries))


def fuzzy_memberships(X: sparse.csr_array, memberships: Floats, max_iter: int, tol: float) -> Floats:
    """Run fuzzy c-means with the fuzzifier 2, starting from these memberships (n, c)."""
    (points,) = for_distances(X)
    for _ in range(max_iter):
        previous, centres = memberships, normalised(memberships.T**2) @ points
        squared = euclidean_distances(points, centres, squared=True)
        memberships = normalised(1 / np.maximum(squared, _LEAST_SQUARED_DISTANCE))
        if np.abs(memberships - previous).max() < tol:
            break
    return memberships
