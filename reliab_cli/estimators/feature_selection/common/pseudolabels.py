"""What AUMFS and MVFS share: pseudo-labels F (n, c) with FᵀF = I and F ≥ 0, and a regression on them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

from reliab_cli.estimators.feature_selection.common.base import RankingSelector, spread
from reliab_cli.estimators.feature_selection.common.costs import (
    counted,
    graph_products,
    solve_products,
    spectrum_size,
)
from reliab_cli.estimators.feature_selection.common.parameters import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    WIDTHS,
    number,
)
from reliab_cli.estimators.feature_selection.common.reweighting import Round, settle
from reliab_cli.estimators.feature_selection.common.spectral import cluster_directions, kmeans_seeds
from reliab_cli.numerics.graphs.eigen import smallest_eigenpairs
from reliab_cli.numerics.graphs.neighbours import neighbour_graph, normalised_laplacian
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost

ORTHOGONALITY = 1e8  # the weight of ‖FᵀF - I‖² / 2
_OFFSET = 0.01  # over √n; a multiplicative update never leaves zero


class PseudoLabelSelector(RankingSelector):
    """A method that scores features by the rows of W in a regression XW ≈ F."""

    _rules = RankingSelector._rules | {
        "n_clusters": COUNT,
        "view_sizes": WIDTHS,
        "alpha": POSITIVE,
        "beta": number(
            "a share above 0 and below 1 (1 would drop every feature)", lambda value: 0 < value < 1
        ),
        "n_neighbors": COUNT,
        "max_iter": COUNT,
        "tol": NOT_NEGATIVE,
        "random_state": SEED,
    }

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        alpha: float = 1.0,
        beta: float = 0.3,
        n_neighbors: int = 5,
        max_iter: int = 20,
        tol: float = 1e-4,
        random_state: int | None = 0,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.alpha = alpha
        self.beta = beta
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit_cost(self, n: int, d: int) -> Cost:
        side = spectrum_size(n)
        products = graph_products(n, d) + 2 * side**3 + self.max_iter * solve_products(n, d)
        return counted(products, 7 * n * d + 3 * side**2 + 3 * min(n, d) ** 2)

    @abstractmethod
    def _rounds(self, X: Floats, views: list[slice], laplacians: list[Matrix], F: Floats) -> Iterator[Round]:
        """The method's rounds, from the centred X, each view's N_v and the first F."""

    def _learn(self, X: Floats, views: list[slice]) -> None:
        laplacians = [normalised_laplacian(neighbour_graph(X[:, view], self.n_neighbors)) for view in views]
        F = spectral_start(laplacians, self.n_clusters, kmeans_seeds(self.random_state))
        rounds = self._rounds(X - X.mean(axis=0), views, laplacians, F)
        last, self.objective_history_ = settle(rounds, self.max_iter, self.tol)
        self.n_iter_ = len(self.objective_history_)
        self.view_weights_ = spread(last.view_weights, self._view_varies)
        self._scores = last.scores()


def spectral_start(laplacians: Sequence[Matrix], n_clusters: int, seeds: Sequence[int]) -> Floats:
    """The indicator of a spectral clustering on Σ N_v, with unit columns, plus a small offset."""
    mean = sum(laplacians[1:], start=laplacians[0]) / len(laplacians)
    vectors = smallest_eigenpairs(mean, n_clusters)[1]
    return cluster_directions(vectors, seeds) + _OFFSET / np.sqrt(len(vectors))


def weighted_ridge(X: Floats, F: Floats, row_weights: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """W (d, c) and XW + b (n, c) that minimise Σ_i u_i‖x_iW + b - f_i‖² + Σ_k q_k‖w_k‖², in min(n, d)²."""
    shares = row_weights / row_weights.sum()
    centred, mean = X - shares @ X, shares @ F
    roots, scales = np.sqrt(row_weights)[:, None], penalties**-0.5
    Z, targets = centred * roots * scales, (F - mean) * roots
    V = (
        _solve_shifted(Z.T @ Z, Z.T @ targets)
        if Z.shape[1] <= len(Z)
        else Z.T @ _solve_shifted(Z @ Z.T, targets)
    )
    W = V * scales[:, None]
    return W, centred @ W + mean


def update_labels(
    F: Floats, laplacians: Sequence[Matrix], weights: Floats, fitted: Floats, row_weights: Floats
) -> Floats:
    """A multiplicative step on Σ w_v Tr(FᵀN_vF) + Σ_i u_i‖fitted_i - f_i‖² and the penalty on FᵀF - I.

    Each entry is scaled by the root of its gradient's negative part over its positive part.
    """
    # N_v is I less a matrix without negative entries.
    neighbours = sum(weight * (F - N @ F) for weight, N in zip(weights, laplacians, strict=True))
    u = row_weights[:, None]
    negative = np.maximum(neighbours, 0) + u * np.maximum(fitted, 0) + ORTHOGONALITY * F
    positive = (weights.sum() + u) * F + u * np.maximum(-fitted, 0) + ORTHOGONALITY * F @ (F.T @ F)
    return normalize(F * np.sqrt(negative / np.maximum(positive, np.finfo(float).tiny)), axis=0)


def _solve_shifted(gram: Floats, right: Floats) -> Floats:
    return linalg.lu_solve(linalg.lu_factor(gram + np.eye(len(gram))), right)
