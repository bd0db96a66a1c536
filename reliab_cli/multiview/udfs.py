"""UDFS: unsupervised discriminative feature selection."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.multiview.common.base import SingleViewSelector, spread
from reliab_cli.multiview.common.projections import roughness, trace_problem
from reliab_cli.multiview.common.reweighting import Round, row_norms, settle
from reliab_cli.numerics.neighbours import nearest_neighbours

LOCAL_RIDGE = 0.1


def local_discriminant(X: Floats, n_neighbors: int) -> sparse.csr_array:
    """G (n, n): the sum of H(ZZᵀ + 0.1·I)⁻¹H, where Z is a sample and its neighbours, centred by H."""
    patches = np.column_stack([np.arange(len(X)), nearest_neighbours(X, n_neighbors)[1]])
    size = patches.shape[1]
    H = np.eye(size) - 1 / size
    grams = np.array([Z @ Z.T for Z in (H @ X[patch] for patch in patches)])
    # Beside large values the ridge is lost in rounding, and a plain inverse would meet a singular matrix.
    values, vectors = np.linalg.eigh(grams)
    halves = H @ vectors / np.sqrt(np.maximum(values, 0) + LOCAL_RIDGE)[:, None, :]
    blocks = halves @ halves.transpose(0, 2, 1)
    rows, columns = np.repeat(patches, size, axis=1), np.tile(patches, size)
    return sparse.csr_array((blocks.ravel(), (rows.ravel(), columns.ravel())), shape=(len(X), len(X)))


def udfs_rounds(X: Floats, G: Matrix, n_clusters: int, gamma: float) -> Iterator[Round]:
    """Descend Tr(PᵀXᵀGXP) + γ‖P‖₂,₁ subject to PᵀP = I. X: (n, d), centred. P: (d, c)."""
    problem = trace_problem(X, [G], n_clusters)
    weight, diagonal = np.ones(1), np.full(X.shape[1], gamma, dtype=float)
    while True:
        P = problem.orthonormal(weight, diagonal)
        rows = row_norms(P)
        diagonal = gamma / (2 * rows)
        yield Round(P, weight, roughness(X @ P, [G])[0] + gamma * rows.sum())


class UDFS(SingleViewSelector):
    """Keep the features of a sparse projection that discriminates within neighbourhoods (Yang et al., 2011).

    `fit` also sets `projection_` (P) and `objective_history_`. Under separation these are the views'
    projections, one below the other, and the sum of their objectives.
    """

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        strategy: str = "concatenation",
        gamma: float = 1.0,
        n_neighbors: int = 5,
        max_iter: int = 20,
        tol: float = 1e-4,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.strategy = strategy
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol

    def _learn(self, X: Floats, views: list[slice]) -> None:
        super()._learn(X, views)
        projections = [last.matrix for last, _ in self._learned]
        histories = [history for _, history in self._learned]
        width = max(P.shape[1] for P in projections)
        stacked = np.vstack([np.pad(P, ((0, 0), (0, width - P.shape[1]))) for P in projections])
        self.projection_ = spread(stacked, self._varies)
        self.n_iter_ = max(map(len, histories))
        self.objective_history_ = sum(
            np.pad(past, (0, self.n_iter_ - len(past)), "edge") for past in histories
        )

    def _learn_part(self, X: Floats) -> tuple[Round, Floats]:
        G = local_discriminant(X, self.n_neighbors)
        return settle(
            udfs_rounds(X - X.mean(axis=0), G, self.n_clusters, self.gamma), self.max_iter, self.tol
        )

    def _score_part(self, learned: tuple[Round, Floats], count: int) -> Floats:
        return learned[0].scores()
