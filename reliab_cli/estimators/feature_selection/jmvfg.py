"""JMVFG: joint multi-view unsupervised feature selection and graph learning."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.feature_scaling import unit_range
from reliab_cli.estimators.feature_selection.common.graph_learning import learn_graph, symmetric_laplacian
from reliab_cli.estimators.feature_selection.common.pseudo_labels import spectral_indicator
from reliab_cli.estimators.feature_selection.common.reweighting import (
    EPSILON,
    Iteration,
    row_norms,
    run_to_convergence,
)
from reliab_cli.estimators.feature_selection.common.ridge_solvers import smooth_ridge
from reliab_cli.estimators.feature_selection.common.selector_base import (
    RankingSelector,
    expand_rows,
    graph_products,
    operation_cost,
    solve_products,
)
from reliab_cli.numerics.graphs.neighbours import link_neighbours, nearest_neighbours
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

MAX_SAMPLES = 15_000  # the distances between all samples then take 1.7 GiB
_NON_NEGATIVITY = 1e4  # the weight of the pull on H towards max(H, 0)
_UNDERFLOW = 1e-300


def median_graph(X: Floats, n_neighbors: int) -> sparse.csr_array:
    """Link neighbours by exp(-dist² / 2σ⁴), with σ the median of all n² distances.

    The paper has σ², and the authors' code σ⁴. Where that code would divide by zero, neighbours weigh 1.
    """
    sigma = np.median(euclidean_distances(X), overwrite_input=True)
    distances, neighbours = nearest_neighbours(X, n_neighbors)
    weights = np.exp(-(distances**2) / (2 * sigma**4)) if sigma else np.ones_like(distances)
    weights[weights.max(axis=1) < _UNDERFLOW] = 1
    return link_neighbours(weights, neighbours)


def best_view_weights(overlaps: Floats, sizes: Floats) -> Floats:
    """Find the δ on the simplex that minimises Σ_v ‖S - δ_vA_v‖², from each ⟨A_v, S⟩ and ‖A_v‖²."""
    kept = np.ones(len(sizes), dtype=bool)
    while True:
        level = (1 - np.sum(overlaps / sizes, where=kept)) / np.sum(1 / sizes, where=kept)
        weights = np.where(kept, (overlaps + level) / sizes, 0)
        if weights.min() >= 0:
            return weights
        kept &= weights >= 0


def jmvfg_iterations(
    views: Sequence[Floats],
    graphs: Sequence[sparse.csr_array],
    H: Floats,
    *,
    eta: float,
    gamma: float,
    beta: float,
) -> Iterator[Iteration]:
    """Descend Σ_v ‖Y_v - HB_vᵀ‖² + η‖W_v‖₂,₁ + γ⟨Y_v, LY_v⟩ + β‖S - δ_vA_v‖², from H (n, c).

    Y_v = X_vW_v, B_v (c, c) is orthogonal, L is S's Laplacian, and A_v the view's graph with row sums of m.
    """
    m, (n, c) = len(views), H.shape
    A = [sparse.diags_array(m / graph.sum(axis=1)) @ graph for graph in graphs]
    sizes = np.array([A_v.multiply(A_v).sum() for A_v in A])
    S = sum(A[1:], start=A[0]) / m
    L, overlaps = symmetric_laplacian(S), np.array([A_v.multiply(S).sum() for A_v in A])
    diagonals: list[Floats] = [np.ones(X.shape[1]) for X in views]
    # Not yet orthogonal, as in the authors' code.
    B: list[Floats] = [(X @ np.eye(X.shape[1], c)).T @ H for X in views]
    while True:
        weights = best_view_weights(overlaps, sizes)
        C = sparse.eye_array(n, format="csr") + gamma * L
        W = [smooth_ridge(X, C, eta * u, H @ B_v.T) for X, u, B_v in zip(views, diagonals, B, strict=True)]
        diagonals = [1 / (2 * row_norms(W_v, EPSILON)) for W_v in W]
        Y = [X @ W_v for X, W_v in zip(views, W, strict=True)]
        B = [_polar(Y_v.T @ H) for Y_v in Y]
        joined = np.hstack(Y)
        H = _polar(joined @ np.vstack(B) + _NON_NEGATIVITY * np.maximum(H, 0))
        mixture = sum(weight * A_v for weight, A_v in zip(weights, A, strict=True)) / m
        S = learn_graph(mixture, joined, gamma / (4 * beta * m))
        L, overlaps = symmetric_laplacian(S), np.array([A_v.multiply(S).sum() for A_v in A])

        stacked = np.vstack(W)
        misfit = np.sum((joined - H @ np.vstack(B).T) ** 2)
        disagreement = m * np.sum(S.data**2) - 2 * weights @ overlaps + weights**2 @ sizes
        penalties = eta * row_norms(stacked, 0).sum() + gamma * np.vdot(joined, L @ joined)
        yield Iteration(stacked, weights, misfit + penalties + beta * disagreement)


def _polar(matrix: Floats) -> Floats:
    """Return the nearest matrix with orthonormal columns."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


class JMVFG(RankingSelector):
    """Keep the features that map each view to shared clusters, and stay smooth on a graph learnt from all.

    Minimises Σ_v ‖X_vW_v - HB_vᵀ‖² + η‖W_v‖₂,₁ + γ Tr(W_vᵀX_vᵀLX_vW_v) + β‖S - δ_vA_v‖², where H holds the
    clusters, A_v is view v's neighbour graph, and L the Laplacian of the learnt graph S. Each column is first
    mapped to [0, 1]. It follows the authors' code, but starts H from spectral clusters without added noise.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    eta : float, default=1.0
        Weight of the ℓ2,1 penalty, and the parameter that matters most.
    gamma : float, default=1.0
        Weight of smoothness on the learnt graph.
    beta : float, default=0.001
        How closely the learnt graph follows the views' own.
    n_neighbors : int, default=5
        Neighbours of each sample in each view's graph.
    max_iter : int, default=20
        The maximum number of iterations.
    tol : float, default=1e-4
        Stop once the objective changes by no more than this, or this fraction of its value.
    random_state : int, RandomState instance or None, default=0
        Seeds the spectral clustering from which H starts.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The norm of each feature's row of W_v. Larger is better.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    view_weights_ : ndarray of shape (n_views,)
        δ, each view's weight in the learnt graph. They sum to 1.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each iteration.
    n_iter_ : int
        The number of iterations that were run.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Fang, Huang, Wang and Tang, "Joint Multi-view Unsupervised Feature Selection and Graph Learning",
       IEEE TETCI, 2023.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import JMVFG
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> JMVFG(n_selected=2, n_clusters=2, view_sizes=(3, 3)).fit(X).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **RankingSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "view_sizes": ["array-like", None],
        "eta": [POSITIVE],
        "gamma": [NON_NEGATIVE],
        "beta": [POSITIVE],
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
        eta: float = 1.0,
        gamma: float = 1.0,
        beta: float = 1e-3,
        n_neighbors: int = 5,
        max_iter: int = 20,
        tol: float = 1e-4,
        random_state: int | None = 0,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.eta = eta
        self.gamma = gamma
        self.beta = beta
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit_cost(self, n: int, d: int) -> Cost:
        per_iteration = solve_products(n, d) + 500 * n * n
        return operation_cost(4 * graph_products(n, d) + self.max_iter * per_iteration, 5 * n * d + 4 * n * n)

    def _learn(self, X: Floats, views: list[slice]) -> None:
        if len(X) > MAX_SAMPLES:
            raise InputError(
                f"JMVFG compares all pairs of samples, and takes up to {MAX_SAMPLES:,}, not {len(X):,}. "
                "Select on a sample of the rows, or use ndfs or mvfs."
            )
        X = unit_range(X)
        H = spectral_indicator(median_graph(X, self.n_neighbors), self.n_clusters, self.random_state)
        parts = [np.ascontiguousarray(X[:, view]) for view in views]
        graphs = [median_graph(part, self.n_neighbors) for part in parts]
        iterations = jmvfg_iterations(parts, graphs, H, eta=self.eta, gamma=self.gamma, beta=self.beta)
        last, self.objective_history_ = run_to_convergence(
            iterations, self.max_iter, self.tol, absolute=self.tol
        )
        self.n_iter_ = len(self.objective_history_)
        self.view_weights_ = expand_rows(last.view_weights, self._view_varies)
        self._scores = last.scores()
