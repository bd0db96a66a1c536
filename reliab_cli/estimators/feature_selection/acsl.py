"""ACSL: adaptive collaborative similarity learning.

The paper's S and A_v hold a sample's similarities in a column. Here they are in a row.
"""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.feature_scaling import unit_range
from reliab_cli.estimators.feature_selection.common.graph_learning import learn_graph, symmetric_laplacian
from reliab_cli.estimators.feature_selection.common.reweighting import (
    Iteration,
    row_norms,
    run_to_convergence,
)
from reliab_cli.estimators.feature_selection.common.ridge_solvers import TallRidge, WideRidge, ridge_problem
from reliab_cli.estimators.feature_selection.common.selector_base import (
    RankingSelector,
    expand_rows,
    graph_products,
    operation_cost,
    solve_products,
)
from reliab_cli.numerics.graphs.neighbours import link_neighbours, nearest_neighbours
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

MAX_SAMPLES = 10_000  # an iteration's eigenproblem then takes 3 GiB
# The constants of the first author's code.
_FIRST_P = 0.5
_ROW_SMOOTHING = 0.01
_MAX_PASSES, _PASS_TOLERANCE = 100, 1e-4
_WEIGHT_RIDGE = 1e-5


def cosine_graph(X: Floats, n_neighbors: int) -> sparse.csr_array:
    """Link the nearest neighbours by their cosine, and scale each non-zero row to sum to 1."""
    neighbours, directions = nearest_neighbours(X, n_neighbors)[1], normalize(X)
    cosines = [np.einsum("ij,ij->i", directions, directions[column]) for column in neighbours.T]
    return sparse.csr_array(normalize(link_neighbours(np.column_stack(cosines), neighbours), norm="l1"))


def acsl_iterations(
    X: Floats, A: Sequence[sparse.csr_array], n_clusters: int, *, alpha: float, beta: float, gamma: float
) -> Iterator[Iteration]:
    """Descend Σ_j ‖s_j - Σ_v w_jv a_vj‖² + α⟨F, LF⟩ + β(‖XP - F‖² + γ‖P‖₂,₁), with FᵀF = I.

    X: (n, d). P: (d, c). s_j and a_vj are row j of S and A_v, L is S's Laplacian, and each w_j sums to 1.
    """
    ridge = ridge_problem(X)
    diagonal: Floats = np.ones(X.shape[1])

    def embedding(L: Matrix) -> Floats:
        matrix = alpha * L + beta * ridge.residual_matrix()
        return linalg.eigh(matrix, subset_by_index=(0, n_clusters - 1), overwrite_a=True)[1]

    agreements = np.array([[_row_products(A_u, A_v) for A_v in A] for A_u in A]).T  # (n, m, m)
    weights = np.full((len(X), len(A)), 1 / len(A))
    mixture = _mix(A, weights)
    ridge.penalise(gamma * diagonal)
    L = symmetric_laplacian(mixture)
    F, P = embedding(L), np.full((X.shape[1], n_clusters), _FIRST_P)
    while True:
        diagonal = _reweight(ridge, F, P, diagonal, gamma)
        F = embedding(L)
        P, residual = ridge.solve(F)
        S = learn_graph(mixture, F, alpha / 4)
        L, weights = symmetric_laplacian(S), _sample_weights(S, A, agreements)
        mixture = _mix(A, weights)
        regression = np.sum(residual**2) + gamma * row_norms(P, 0).sum()
        objective = np.sum((S - mixture).data ** 2) + alpha * np.vdot(F, L @ F) + beta * regression
        yield Iteration(P, weights.mean(axis=0), objective)


def _reweight(ridge: TallRidge | WideRidge, F: Floats, P: Floats, diagonal: Floats, gamma: float) -> Floats:
    """Reweight the sparse regression on F until it converges. Return the diagonal, which `ridge` keeps."""

    def progress(P: Floats, residual: Floats, diagonal: Floats) -> float:
        return float(np.linalg.norm(residual) + gamma * diagonal @ np.sum(P**2, axis=1))

    before = progress(P, F - ridge.X @ P, diagonal)
    for _ in range(_MAX_PASSES):
        diagonal = 1 / (2 * row_norms(P, 0) + _ROW_SMOOTHING)
        ridge.penalise(gamma * diagonal)
        P, residual = ridge.solve(F)
        after = progress(P, residual, diagonal)
        if abs(after - before) < _PASS_TOLERANCE:
            break
        before = after
    return diagonal


def _sample_weights(S: sparse.csr_array, A: Sequence[sparse.csr_array], agreements: Floats) -> Floats:
    """Find (n, m) weights: for each sample j, those that sum to 1 and best mix its rows a_vj into s_j."""
    overlaps = np.column_stack([_row_products(A_v, S) for A_v in A])
    grams = _row_products(S, S)[:, None, None] - overlaps[:, :, None] - overlaps[:, None, :] + agreements
    solutions = np.linalg.solve(grams + _WEIGHT_RIDGE * np.eye(len(A)), np.ones(len(A)))
    return solutions / solutions.sum(axis=1, keepdims=True)


def _mix(A: Sequence[sparse.csr_array], weights: Floats) -> sparse.csr_array:
    terms = [sparse.diags_array(column) @ A_v for column, A_v in zip(weights.T, A, strict=True)]
    return sum(terms[1:], start=terms[0])


def _row_products(first: sparse.csr_array, second: sparse.csr_array) -> Floats:
    return first.multiply(second).sum(axis=1)


class ACSL(RankingSelector):
    """Keep the features that predict the clusters of a graph which each sample mixes from the views.

    Minimises Σ_j ‖s_j - Σ_v w_jv a_vj‖² + α Tr(FᵀLF) + β(‖XP - F‖² + γ‖P‖₂,₁) with FᵀF = I, where s_j and
    a_vj are sample j's similarities in the learnt graph and in view v's, and L is the learnt graph's
    Laplacian. Each column is first mapped to [0, 1]. It is the first author's code, repaired so that each
    step agrees with this objective. An iteration's time grows with the cube of the number of samples.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    alpha : float, default=1.0
        How strongly the learnt graph is drawn to `n_clusters` separate parts.
    beta : float, default=1.0
        Weight of the regression.
    gamma : float, default=1.0
        Weight of the ℓ2,1 penalty within the regression. Larger values leave fewer features.
    n_neighbors : int, default=5
        Neighbours of each sample in each view's graph.
    max_iter : int, default=20
        The maximum number of iterations.
    tol : float, default=1e-4
        Stop once the objective changes by no more than this fraction of its value.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The norm of each feature's row of P. Larger is better.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    view_weights_ : ndarray of shape (n_views,)
        Each view's weight w_jv, averaged over the samples. They sum to 1, and may be negative.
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
    .. [1] Dong, Zhu, Song, Li and Cheng, "Adaptive Collaborative Similarity Learning for Unsupervised
       Multi-view Feature Selection", IJCAI, 2018.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import ACSL
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> selector = ACSL(n_selected=2, n_clusters=2, view_sizes=(3, 3)).fit(X)
    >>> selector.transform(X).shape, selector.view_weights_.shape
    ((60, 2), (2,))
    """

    _parameter_constraints: ClassVar[Rules] = {
        **RankingSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "view_sizes": ["array-like", None],
        "alpha": [POSITIVE],
        "beta": [POSITIVE],
        "gamma": [POSITIVE],
        "n_neighbors": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
    }

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        gamma: float = 1.0,
        n_neighbors: int = 5,
        max_iter: int = 20,
        tol: float = 1e-4,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol

    def _fit_cost(self, n: int, d: int) -> Cost:
        per_iteration = 2 * solve_products(n, d) + 2 * n**3 + 500 * n * n
        return operation_cost(graph_products(n, d) + self.max_iter * per_iteration, 5 * n * d + 6 * n * n)

    def _learn(self, X: Floats, views: list[slice]) -> None:
        if len(X) > MAX_SAMPLES:
            raise InputError(
                f"ACSL solves a dense eigenproblem of all samples, and takes up to {MAX_SAMPLES:,}, "
                f"not {len(X):,}. Select on a sample of the rows, or use ndfs or mvfs."
            )
        X = unit_range(X)
        graphs = [cosine_graph(X[:, view], self.n_neighbors) for view in views]
        iterations = acsl_iterations(
            X, graphs, self.n_clusters, alpha=self.alpha, beta=self.beta, gamma=self.gamma
        )
        last, self.objective_history_ = run_to_convergence(iterations, self.max_iter, self.tol)
        self.n_iter_ = len(self.objective_history_)
        self.view_weights_ = expand_rows(last.view_weights, self._view_varies)
        self._scores = last.scores()
