"""Pseudo-labels F (n, c) with FᵀF = I and F ≥ 0: their spectral start, and the base of AUMFS and MVFS."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import BETWEEN_0_AND_1, COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.reweighting import Iteration, run_to_convergence
from reliab_cli.estimators.feature_selection.common.selector_base import (
    RankingSelector,
    expand_rows,
    graph_products,
    operation_cost,
    solve_products,
    spectrum_size,
)
from reliab_cli.numerics.graphs.eigen import DENSE_LIMIT, nontrivial_eigenpairs, smallest_eigenpairs
from reliab_cli.numerics.graphs.neighbours import neighbour_graph, normalised_laplacian
from reliab_cli.numerics.kmeans import kmeans_runs
from reliab_cli.utils.arrays import Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

ORTHOGONALITY = 1e8  # the weight of ‖FᵀF - I‖² / 2
_OFFSET = 0.01  # over √n; a multiplicative update never leaves zero
_KMEANS_STARTS = 10
# k-means needs few digits, so the iterative eigensolver pays early, unless very many vectors are wanted.
_DENSE_ROWS, _DENSE_ROWS_PER_CLUSTER = 600, 50


class PseudoLabelSelector(RankingSelector):
    """A method that scores features by the rows of W in a regression XW ≈ F."""

    _parameter_constraints: ClassVar[Rules] = {
        **RankingSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "view_sizes": ["array-like", None],
        "alpha": [POSITIVE],
        "beta": [BETWEEN_0_AND_1],
        "n_neighbors": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "random_state": ["random_state"],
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
        return operation_cost(products, 7 * n * d + 3 * side**2 + 3 * min(n, d) ** 2)

    @abstractmethod
    def _iterations(
        self, X: Floats, views: list[slice], laplacians: list[Matrix], F: Floats
    ) -> Iterator[Iteration]:
        """Yield the method's iterations, from the centred X, each view's N_v and the first F."""

    def _learn(self, X: Floats, views: list[slice]) -> None:
        laplacians = [normalised_laplacian(neighbour_graph(X[:, view], self.n_neighbors)) for view in views]
        F = spectral_start(laplacians, self.n_clusters, kmeans_seeds(self.random_state))
        iterations = self._iterations(X - X.mean(axis=0), views, laplacians, F)
        last, self.objective_history_ = run_to_convergence(iterations, self.max_iter, self.tol)
        self.n_iter_ = len(self.objective_history_)
        self.view_weights_ = expand_rows(last.view_weights, self._view_varies)
        self._scores = last.scores()


def spectral_start(laplacians: Sequence[Matrix], n_clusters: int, seeds: Sequence[int]) -> Floats:
    """Cluster on Σ N_v, and return the indicator matrix, with unit columns, plus a small offset."""
    mean = sum(laplacians[1:], start=laplacians[0]) / len(laplacians)
    vectors = smallest_eigenpairs(mean, n_clusters)[1]
    return cluster_directions(vectors, seeds) + _OFFSET / np.sqrt(len(vectors))


def update_pseudo_labels(
    F: Floats, laplacians: Sequence[Matrix], weights: Floats, fitted: Floats, row_weights: Floats
) -> Floats:
    """Take a multiplicative step on Σ w_v Tr(FᵀN_vF) + Σ_i u_i‖fitted_i - f_i‖² and the penalty on FᵀF - I.

    Each entry is scaled by the root of its gradient's negative part over its positive part.
    """
    # N_v is I less a matrix without negative entries.
    neighbours = sum(weight * (F - N @ F) for weight, N in zip(weights, laplacians, strict=True))
    u = row_weights[:, None]
    negative = np.maximum(neighbours, 0) + u * np.maximum(fitted, 0) + ORTHOGONALITY * F
    positive = (weights.sum() + u) * F + u * np.maximum(-fitted, 0) + ORTHOGONALITY * F @ (F.T @ F)
    return normalize(F * np.sqrt(negative / np.maximum(positive, np.finfo(float).tiny)), axis=0)


def kmeans_seeds(random_state: Any) -> list[int]:
    return check_random_state(random_state).randint(2**31 - 1, size=_KMEANS_STARTS).tolist()


def indicator(labels: Ints, n_clusters: int) -> Floats:
    """Build the indicator matrix (n, c), with columns of unit length. An empty cluster's column is zero."""
    return np.eye(n_clusters)[labels] / np.sqrt(np.maximum(np.bincount(labels, minlength=n_clusters), 1))


def cluster_directions(vectors: Floats, seeds: Sequence[int]) -> Floats:
    """Run k-means on the normalised rows of c eigenvectors (n, c), and return the best run's indicator."""
    embedding, n_clusters = normalize(vectors), vectors.shape[1]
    runs = kmeans_runs(embedding, n_clusters, seeds)
    explained = [np.sum((indicator(labels, n_clusters).T @ embedding) ** 2) for labels in runs]
    return indicator(runs[np.argmax(explained)], n_clusters)


def spectral_indicator(graph: Matrix, n_clusters: int, random_state: Any) -> Floats:
    """Cluster the c smallest eigenvectors of the graph's normalised Laplacian, and return the indicator."""
    degrees = graph.sum(axis=1)
    dense_limit = min(max(_DENSE_ROWS, _DENSE_ROWS_PER_CLUSTER * n_clusters), DENSE_LIMIT)
    others = nontrivial_eigenpairs(graph, n_clusters - 1, dense_limit)[1]
    vectors = np.column_stack([np.sqrt(degrees / degrees.sum()), others])
    return cluster_directions(vectors, kmeans_seeds(random_state))
