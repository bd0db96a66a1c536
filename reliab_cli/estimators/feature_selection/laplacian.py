"""Laplacian Score."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from reliab_cli.estimators.constraints import COUNT, Rules
from reliab_cli.estimators.feature_selection.common.selector_base import (
    SingleViewSelector,
    graph_products,
    operation_cost,
)
from reliab_cli.numerics.graphs.neighbours import laplacian, neighbour_graph
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost

WORST_SCORE = 2.0  # no eigenvalue of a normalised Laplacian, and so no score, is larger


class LaplacianScore(SingleViewSelector):
    """Keep the features that vary least between neighbours.

    A column f, less its D-weighted mean, scores fᵀLf / fᵀDf, where D holds the degrees and L is the
    Laplacian of the neighbour graph.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    strategy : {"concatenation", "separation"}, default="concatenation"
        Rank the joined views, or rank within each and share `n_selected` among them by their widths.
    n_neighbors : int, default=5
        Neighbours of each sample in the graph.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's score, from 0 to 2. Smaller is better.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] He, Cai and Niyogi, 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import LaplacianScore
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> LaplacianScore(n_selected=2).fit(X).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **SingleViewSelector._parameter_constraints,
        "n_neighbors": [COUNT],
    }
    _smaller_is_better = True
    _worst_score = WORST_SCORE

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

    def _fit_cost(self, n: int, d: int) -> Cost:
        return operation_cost(graph_products(n, d), 5 * n * d)

    def _learn_part(self, X: Floats) -> Floats:
        return laplacian_scores(X, neighbour_graph(X, self.n_neighbors))


def laplacian_scores(X: Floats, graph: Matrix, *, centre: bool = True) -> Floats:
    """Compute fᵀLf / fᵀDf for each column f of X, by default after subtracting its D-weighted mean."""
    degrees = graph.sum(axis=1)
    centred = X - degrees @ X / degrees.sum()
    roughness = np.einsum("ij,ij->j", centred, laplacian(graph) @ centred)  # L ignores the mean
    return roughness / (degrees @ (centred if centre else X) ** 2)
