"""SPEC: spectral feature selection."""

from collections.abc import Sequence

import numpy as np

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.errors import InputError
from reliab_cli.multiview.common.base import SingleViewSelector
from reliab_cli.multiview.laplacian import ROUGHEST, laplacian_scores
from reliab_cli.numerics.eigen import nontrivial_eigenpairs
from reliab_cli.numerics.neighbours import neighbour_graph, rbf_graph

MAX_RBF_SAMPLES = 15_000  # the graph and its Laplacian then take 3.4 GiB


def leading_alignment(X: Floats, graph: Matrix, n_clusters: int) -> Floats:
    """φ₃ = Σ (2 - μ_j)(gᵀξ_j)² over the eigenpairs 0 < j < c of N, with g = D^½f at unit length."""
    values, vectors = nontrivial_eigenpairs(graph, n_clusters - 1)
    weighted = np.sqrt(graph.sum(axis=1))[:, None] * X
    return (2 - values) @ (vectors.T @ weighted) ** 2 / (weighted**2).sum(axis=0)


class SPEC(SingleViewSelector):
    """Keep the features that agree best with the spectrum of a similarity graph (Zhao and Liu, 2007).

    `criterion` is "phi1" or "phi2" (smaller `scores_` are better), or "phi3" (larger are better), which
    alone needs `n_clusters`. `graph` is the dense "rbf" or the sparse "knn".
    """

    _optional_parameters = frozenset({"view_sizes", "n_clusters"})

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int | None = None,
        view_sizes: Sequence[int] | None = None,
        strategy: str = "concatenation",
        criterion: str = "phi2",
        graph: str = "rbf",
        n_neighbors: int = 5,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.strategy = strategy
        self.criterion = criterion
        self.graph = graph
        self.n_neighbors = n_neighbors

    def _learn(self, X: Floats, views: list[slice]) -> None:
        if self.criterion == "phi3" and (self.n_clusters or 0) < 2:
            raise InputError("SPEC: criterion 'phi3' needs the number of clusters, and at least 2.")
        if self.graph == "rbf" and len(X) > MAX_RBF_SAMPLES:
            raise InputError(
                f"SPEC: the dense graph takes up to {MAX_RBF_SAMPLES:,} samples, not {len(X):,}. "
                "Set graph to 'knn'."
            )
        self._smaller_is_better = self.criterion != "phi3"
        self._worst_score = ROUGHEST if self._smaller_is_better else 0.0
        super()._learn(X, views)

    def _learn_part(self, X: Floats) -> Floats:
        graph = rbf_graph(X) if self.graph == "rbf" else neighbour_graph(X, self.n_neighbors)
        if self.criterion == "phi3" and self.n_clusters:
            return leading_alignment(X, graph, self.n_clusters)
        # φ₁ = gᵀNg is fᵀLf / fᵀDf, and φ₂'s division by 1 - (gᵀξ₀)² centres f.
        return laplacian_scores(X, graph, centre=self.criterion == "phi2")
