"""Laplacian Score."""

from collections.abc import Sequence

import numpy as np

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.multiview.common.base import SingleViewSelector
from reliab_cli.numerics.neighbours import laplacian, neighbour_graph

ROUGHEST = 2.0  # no eigenvalue of a normalised Laplacian, and so no score, is larger


def laplacian_scores(X: Floats, graph: Matrix, *, centre: bool = True) -> Floats:
    """fᵀLf / fᵀDf for each column f of X, by default after taking away its D-weighted mean."""
    degrees = graph.sum(axis=1)
    centred = X - degrees @ X / degrees.sum()
    roughness = np.einsum("ij,ij->j", centred, laplacian(graph) @ centred)  # L ignores the mean
    return roughness / (degrees @ (centred if centre else X) ** 2)


class LaplacianScore(SingleViewSelector):
    """Keep the features that vary least between neighbours (He, Cai and Niyogi, 2005).

    Smaller `scores_` are better.
    """

    _smaller_is_better = True
    _worst_score = ROUGHEST

    def __init__(
        self,
        n_selected: int = 10,
        *,
        view_sizes: Sequence[int] | None = None,
        strategy: str = "concatenation",
        n_neighbors: int = 5,
    ) -> None:
        self.n_selected = n_selected
        self.view_sizes = view_sizes
        self.strategy = strategy
        self.n_neighbors = n_neighbors

    def _learn_part(self, X: Floats) -> Floats:
        return laplacian_scores(X, neighbour_graph(X, self.n_neighbors))
