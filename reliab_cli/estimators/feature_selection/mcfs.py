"""MCFS: multi-cluster feature selection."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from reliab_cli.estimators.constraints import COUNT, Rules
from reliab_cli.estimators.feature_selection.common.selector_base import (
    SingleViewSelector,
    graph_products,
    operation_cost,
    spectrum_size,
)
from reliab_cli.numerics.graphs.eigen import nontrivial_eigenpairs
from reliab_cli.numerics.graphs.neighbours import neighbour_graph
from reliab_cli.numerics.lars import lars_paths
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.cost import Cost


class MCFS(SingleViewSelector):
    """Keep the features that best rebuild a spectral embedding.

    Each of the c smallest non-trivial solutions of Ly = μDy is regressed on X by least angle regression.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep, and steps of each regression, so the ranking depends on it.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    strategy : {"concatenation", "separation"}, default="concatenation"
        Rank the joined views, or rank within each and share `n_selected` among them by their widths.
    n_neighbors : int, default=5
        Neighbours of each sample in the graph.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's largest absolute coefficient. Larger is better.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Cai, Zhang and He, 2010.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import MCFS
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> MCFS(n_selected=2, n_clusters=1).fit(X).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **SingleViewSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "n_neighbors": [COUNT],
    }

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

    def _fit_cost(self, n: int, d: int) -> Cost:
        side, steps = spectrum_size(n), min(self.n_selected, n, d)
        paths = 10 * self.n_clusters * steps * d * (steps + (n if d > n else 0))
        floats = 4 * n * d + 3 * side**2 + min(n, d) ** 2 + self.n_clusters * steps**2
        return operation_cost(graph_products(n, d) + 2 * side**3 + paths, floats)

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
