"""MSMFS: mixed sparsity regularised multi-view feature selection, and its whitened variant."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from sklearn.preprocessing import normalize

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules, one_of
from reliab_cli.estimators.feature_selection.common.reweighting import (
    SMOOTHING,
    Iteration,
    row_norms,
    run_to_convergence,
)
from reliab_cli.estimators.feature_selection.common.selector_base import (
    RankingSelector,
    expand_rows,
    graph_products,
    operation_cost,
    solve_products,
)
from reliab_cli.estimators.feature_selection.common.trace_minimisation import roughness, trace_problem
from reliab_cli.numerics.graphs.neighbours import laplacian, neighbour_graph
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost


def msmfs_iterations(
    X: Floats,
    views: Sequence[slice],
    laplacians: Sequence[Matrix],
    n_clusters: int,
    *,
    lambda1: float,
    lambda2: float,
    whiten: bool,
) -> Iterator[Iteration]:
    """Descend Σ_v √Tr(PᵀXᵀL_vXP) + λ₁‖P‖₂,₁ + λ₂ Σ_v ‖P^v‖_F, subject to PᵀP = I or PᵀXᵀXP = n·I.

    X: (n, d), centred. P: (d, c), and P^v its rows for view v. A step replaces each root by its tangent.
    """
    problem = trace_problem(X, laplacians, n_clusters)
    step = problem.whitened if whiten else problem.orthonormal
    widths = [view.stop - view.start for view in views]
    weights, diagonal = (
        np.full(len(views), 1 / len(views)),
        np.full(X.shape[1], lambda1 + lambda2, dtype=float),
    )
    while True:
        P = step(weights, diagonal)
        roots = np.sqrt(roughness(X @ P, laplacians) + SMOOTHING)
        rows = row_norms(P)
        blocks = np.sqrt([np.sum(P[view] ** 2) + SMOOTHING for view in views])
        weights = 1 / (2 * roots)
        diagonal = lambda1 / (2 * rows) + np.repeat(lambda2 / (2 * blocks), widths)
        yield Iteration(
            P, weights / weights.sum(), roots.sum() + lambda1 * rows.sum() + lambda2 * blocks.sum()
        )


class MSMFS(RankingSelector):
    """Keep the features of a sparse projection that is smooth on every view's graph.

    Minimises Σ_v √Tr(PᵀXᵀL_vXP) + λ₁‖P‖₂,₁ + λ₂ Σ_v ‖P^v‖_F with PᵀP = I, where L_v is the Laplacian of view
    v's neighbour graph, and P^v holds that view's rows of P.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    lambda1 : float, default=1.0
        Weight of the penalty that drops single features.
    lambda2 : float, default=1.0
        Weight of the penalty that drops whole views.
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
    projection_ : ndarray of shape (n_features, n_components)
        P, with at most `n_clusters` columns.
    view_weights_ : ndarray of shape (n_views,)
        Larger for a view on whose graph XP is smoother. They sum to 1.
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
    .. [1] Wangila, Gao, Zhu, Hu and Zhang, "Mixed Sparsity Regularized Multi-view Unsupervised Feature
       Selection", 2017.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import MSMFS
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> selector = MSMFS(n_selected=2, n_clusters=2, view_sizes=(3, 3)).fit(X)
    >>> selector.transform(X).shape, selector.projection_.shape
    ((60, 2), (6, 2))
    """

    _parameter_constraints: ClassVar[Rules] = {
        **RankingSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "view_sizes": ["array-like", None],
        "lambda1": [POSITIVE],
        "lambda2": [NON_NEGATIVE],
        "n_neighbors": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
    }
    _whiten = False

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        lambda1: float = 1.0,
        lambda2: float = 1.0,
        n_neighbors: int = 5,
        max_iter: int = 20,
        tol: float = 1e-4,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol

    def _fit_cost(self, n: int, d: int) -> Cost:
        squares = (5 + (1 if self.view_sizes is None else len(self.view_sizes))) * min(n, d) ** 2
        return operation_cost(
            graph_products(n, d) + self.max_iter * solve_products(n, d), 5 * n * d + squares
        )

    def _graph(self, view: Floats) -> Matrix:
        return neighbour_graph(view, self.n_neighbors)

    def _learn(self, X: Floats, views: list[slice]) -> None:
        X = X - X.mean(axis=0)
        laplacians = [laplacian(self._graph(X[:, view])) for view in views]
        iterations = msmfs_iterations(
            X,
            views,
            laplacians,
            self.n_clusters,
            lambda1=self.lambda1,
            lambda2=self.lambda2,
            whiten=self._whiten,
        )
        last, self.objective_history_ = run_to_convergence(iterations, self.max_iter, self.tol)
        self.n_iter_ = len(self.objective_history_)
        self.projection_ = expand_rows(last.matrix, self._varies)
        self.view_weights_ = expand_rows(last.view_weights, self._view_varies)
        self._scores = last.scores()


class WhitenedMSMFS(MSMFS):
    """MSMFS under the constraint PᵀXᵀXP = n·I, which keeps it from directions without variance.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    lambda1 : float, default=3.0
        Weight of the penalty that drops single features.
    lambda2 : float, default=3.0
        Weight of the penalty that drops whole views.
    metric : {"cosine", "euclidean"}, default="cosine"
        Join samples by the angle between their centred rows, or by distance, as MSMFS does. In many
        dimensions the nearest by distance are the same few short rows for every sample.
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
    projection_ : ndarray of shape (n_features, n_components)
        P, with at most `n_clusters` columns.
    view_weights_ : ndarray of shape (n_views,)
        Larger for a view on whose graph XP is smoother. They sum to 1.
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
    .. [1] Wangila, Gao, Zhu, Hu and Zhang, "Mixed Sparsity Regularized Multi-view Unsupervised Feature
       Selection", 2017. The whitened variant is this package's own, and not in that paper.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import WhitenedMSMFS
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> WhitenedMSMFS(n_selected=2, n_clusters=1, view_sizes=(3, 3)).fit(X).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **MSMFS._parameter_constraints,
        "metric": [one_of("cosine", "euclidean")],
    }
    _whiten = True

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        lambda1: float = 3.0,
        lambda2: float = 3.0,
        metric: str = "cosine",
        n_neighbors: int = 5,
        max_iter: int = 20,
        tol: float = 1e-4,
    ) -> None:
        super().__init__(
            n_selected,
            n_clusters=n_clusters,
            view_sizes=view_sizes,
            lambda1=lambda1,
            lambda2=lambda2,
            n_neighbors=n_neighbors,
            max_iter=max_iter,
            tol=tol,
        )
        self.metric = metric

    def _graph(self, view: Floats) -> Matrix:
        # A single column has only two directions, so there the angle says nothing.
        by_angle = self.metric == "cosine" and view.shape[1] > 1
        return super()._graph(normalize(view) if by_angle else view)
