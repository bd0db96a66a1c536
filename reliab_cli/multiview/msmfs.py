"""MSMFS: mixed sparsity regularised multi-view feature selection, and its whitened variant."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.preprocessing import normalize

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.multiview.common.base import RankingSelector, spread
from reliab_cli.multiview.common.projections import roughness, trace_problem
from reliab_cli.multiview.common.reweighting import SMOOTHING, Round, row_norms, settle
from reliab_cli.numerics.neighbours import laplacian, neighbour_graph


def msmfs_rounds(
    X: Floats,
    views: Sequence[slice],
    laplacians: Sequence[Matrix],
    n_clusters: int,
    *,
    lambda1: float,
    lambda2: float,
    whiten: bool,
) -> Iterator[Round]:
    """Descend Σ_v √Tr(PᵀXᵀL_vXP) + λ₁‖P‖₂,₁ + λ₂ Σ_v ‖P^v‖_F, subject to PᵀP = I or PᵀXᵀXP = n·I.

    X: (n, d), centred. P: (d, c), and P^v its rows for view v. A round replaces each root by its tangent.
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
        yield Round(P, weights / weights.sum(), roots.sum() + lambda1 * rows.sum() + lambda2 * blocks.sum())


class MSMFS(RankingSelector):
    """Keep the features of a sparse projection that is smooth on every view's graph (Wangila et al., 2017).

    `lambda1` drops single features and `lambda2` whole views. `fit` also sets `projection_` (P),
    `view_weights_` (scaled to sum to 1) and `objective_history_` (a value for each round).
    """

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

    def _graph(self, view: Floats) -> Matrix:
        return neighbour_graph(view, self.n_neighbors)

    def _learn(self, X: Floats, views: list[slice]) -> None:
        X = X - X.mean(axis=0)
        laplacians = [laplacian(self._graph(X[:, view])) for view in views]
        rounds = msmfs_rounds(
            X,
            views,
            laplacians,
            self.n_clusters,
            lambda1=self.lambda1,
            lambda2=self.lambda2,
            whiten=self._whiten,
        )
        last, self.objective_history_ = settle(rounds, self.max_iter, self.tol)
        self.n_iter_ = len(self.objective_history_)
        self.projection_ = spread(last.matrix, self._varies)
        self.view_weights_ = spread(last.view_weights, self._view_varies)
        self._scores = last.scores()


class WhitenedMSMFS(MSMFS):
    """MSMFS under the constraint PᵀXᵀXP = n·I, which keeps it from directions without variance.

    Its graphs join samples by the angle between their centred rows. In many dimensions the nearest by
    distance are the same few short rows for every sample; `metric="euclidean"` gives MSMFS's graphs.
    """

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
