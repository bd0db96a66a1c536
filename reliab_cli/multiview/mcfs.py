"""MCFS: multi-cluster feature selection."""

from collections.abc import Sequence

import numpy as np

from reliab_cli.arrays import Floats, Ints
from reliab_cli.multiview.common.base import SingleViewSelector
from reliab_cli.numerics.eigen import nontrivial_eigenpairs
from reliab_cli.numerics.lars import lars_paths
from reliab_cli.numerics.neighbours import neighbour_graph


class MCFS(SingleViewSelector):
    """Keep the features that best rebuild a spectral embedding (Cai, Zhang and He, 2010).

    Each of the c smallest non-trivial solutions of Ly = μDy is regressed on X by `n_selected` steps of
    LARS. A feature's score is its largest absolute coefficient, so the ranking depends on `n_selected`.
    """

    def __init__(
        self,
        n_selected: int = 10,
        *,
        n_clusters: int = 5,
        view_sizes: Sequence[int] | None = None,
        strategy: str = "concatenation",
        n_neighbors: int = 5,
    ) -> None:
        self.n_selected = n_selected
        self.n_clusters = n_clusters
        self.view_sizes = view_sizes
        self.strategy = strategy
        self.n_neighbors = n_neighbors

    def _learn_part(self, X: Floats) -> tuple[int, list[tuple[Ints, Floats]]]:
        graph = neighbour_graph(X, self.n_neighbors)
        embedding = nontrivial_eigenpairs(graph, self.n_clusters)[1] / np.sqrt(graph.sum(axis=1))[:, None]
        return X.shape[1], list(lars_paths(X, embedding, self.n_selected))

    def _score_part(self, learned: tuple[int, list[tuple[Ints, Floats]]], count: int) -> Floats:
        width, paths = learned
        scores = np.zeros(width)
        for columns, coefficients in paths:
            if steps := min(count, len(columns)):
                scores[columns] = np.maximum(scores[columns], np.abs(coefficients[steps - 1]))
        return scores
