"""NDFS: nonnegative discriminative feature selection."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from reliab_cli.estimators.constraints import COUNT, POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.pseudo_labels import spectral_indicator
from reliab_cli.estimators.feature_selection.common.reweighting import (
    EPSILON,
    Iteration,
    joint_history,
    row_norms,
    run_to_convergence,
)
from reliab_cli.estimators.feature_selection.common.ridge_solvers import ridge_problem
from reliab_cli.estimators.feature_selection.common.selector_base import (
    SingleViewSelector,
    graph_products,
    operation_cost,
    solve_products,
)
from reliab_cli.numerics.graphs.neighbours import neighbour_graph, normalised_laplacian
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost

OFFSET = 0.02  # added to the first F, because a multiplicative update never leaves zero


def ndfs_iterations(
    X: Floats, N: Matrix, F: Floats, *, alpha: float, beta: float, gamma: float
) -> Iterator[Iteration]:
    """Descend ⟨F, NF⟩ + α(‖XW - F‖² + β‖W‖₂,₁) + γ/4·‖FᵀF - I‖², from F (n, c). X: (n, d). W: (d, c).

    With the ℓ2,1 term reweighted, the best W leaves ⟨F, MF⟩ for M = N + αR, and that is what is recorded.
    """
    ridge, diagonal = ridge_problem(X), np.ones(X.shape[1])
    while True:
        ridge.penalise(beta * diagonal)
        W, residual = ridge.solve(F)
        diagonal = 1 / (2 * row_norms(W, EPSILON))
        # M has negative entries, so F may turn slightly negative. The published routine does not clip.
        MF = N @ F + alpha * residual
        F = F * (gamma * F + EPSILON) / (MF + gamma * F @ (F.T @ F) + EPSILON)
        F /= row_norms(F.T, EPSILON)
        penalty = gamma / 4 * np.sum((F.T @ F - np.eye(F.shape[1])) ** 2)
        yield Iteration(W, np.ones(1), np.vdot(F, N @ F) + alpha * ridge.least_loss(F) + penalty)


class NDFS(SingleViewSelector):
    """Keep the features that predict non-negative spectral clusters.

    Minimises Tr(FᵀNF) + α(‖XW - F‖² + β‖W‖₂,₁) with F ≥ 0 and FᵀF = I, where N is the normalised Laplacian
    of the neighbour graph. X is not centred, and the default `beta` suits z-scored columns.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    strategy : {"concatenation", "separation"}, default="concatenation"
        Rank the joined views, or rank within each and share `n_selected` among them by their widths.
    alpha : float, default=1.0
        Weight of the regression. It has next to no effect unless `gamma` is small.
    beta : float, default=10.0
        Weight of the ℓ2,1 penalty, and the parameter to tune. Larger values leave fewer features.
    gamma : float, default=1e8
        Weight of the penalty that holds FᵀF = I. At the default, F keeps the clusters that it starts from.
    n_neighbors : int, default=5
        Neighbours of each sample in the graph.
    max_iter : int, default=30
        Iterations. All are run: the method has no stopping rule.
    random_state : int, RandomState instance or None, default=0
        Seeds the spectral clustering from which F starts.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The norm of each feature's row of W. Larger is better.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    objective_history_ : ndarray of shape (n_iter_,)
        The reweighted objective with its penalty on FᵀF - I, after each iteration; under separation, the sum
        over the views. The first values are nearly all penalty, and it may rise.
    n_iter_ : int
        The number of iterations that were run.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Li, Yang, Liu, Zhou and Lu, "Unsupervised Feature Selection Using Nonnegative Spectral
       Analysis", AAAI, 2012.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import NDFS
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> NDFS(n_selected=2, n_clusters=2).fit(X).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **SingleViewSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "alpha": [POSITIVE],
        "beta": [POSITIVE],
        "gamma": [POSITIVE],
        "n_neighbors": [COUNT],
        "max_iter": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        strategy: str = "concatenation",
        alpha: float = 1.0,
        beta: float = 10.0,
        gamma: float = 1e8,
        n_neighbors: int = 5,
        max_iter: int = 30,
        random_state: int | None = 0,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.strategy = strategy
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit_cost(self, n: int, d: int) -> Cost:
        iterations = self.max_iter * solve_products(n, d) / 2
        return operation_cost(graph_products(n, d) + iterations, 5 * n * d + 3 * min(n, d) ** 2)

    def _learn(self, X: Floats, views: list[slice]) -> None:
        super()._learn(X, views)
        self.objective_history_ = joint_history([history for _, history in self._learned])
        self.n_iter_ = len(self.objective_history_)

    def _learn_part(self, X: Floats) -> tuple[Iteration, Floats]:
        graph = neighbour_graph(X, self.n_neighbors)
        F = spectral_indicator(graph, self.n_clusters, self.random_state) + OFFSET
        iterations = ndfs_iterations(
            X, normalised_laplacian(graph), F, alpha=self.alpha, beta=self.beta, gamma=self.gamma
        )
        return run_to_convergence(iterations, self.max_iter, tol=None)

    def _score_part(self, learned: tuple[Iteration, Floats], count: int) -> Floats:
        return learned[0].scores()
