"""SPEC: spectral feature selection."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from reliab_cli.estimators.constraints import COUNT, Rules, one_of
from reliab_cli.estimators.feature_selection.common.selector_base import (
    SingleViewSelector,
    graph_products,
    operation_cost,
    spectrum_size,
)
from reliab_cli.estimators.feature_selection.laplacian import WORST_SCORE, laplacian_scores
from reliab_cli.numerics.graphs.eigen import nontrivial_eigenpairs
from reliab_cli.numerics.graphs.neighbours import neighbour_graph, rbf_graph
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

MAX_RBF_SAMPLES = 15_000  # the graph and its Laplacian then take 3.4 GiB


def leading_alignment(X: Floats, graph: Matrix, n_clusters: int) -> Floats:
    """Compute φ₃ = Σ (2 - μ_j)(gᵀξ_j)² over the eigenpairs 0 < j < c of N, with g = D^½f at unit length."""
    values, vectors = nontrivial_eigenpairs(graph, n_clusters - 1)
    weighted = np.sqrt(graph.sum(axis=1))[:, None] * X
    return (2 - values) @ (vectors.T @ weighted) ** 2 / (weighted**2).sum(axis=0)


class SPEC(SingleViewSelector):
    """Keep the features that agree best with the spectrum of a similarity graph.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=None
        Clusters expected among the samples. Only "phi3" needs it.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    strategy : {"concatenation", "separation"}, default="concatenation"
        Rank the joined views, or rank within each and share `n_selected` among them by their widths.
    criterion : {"phi1", "phi2", "phi3"}, default="phi2"
        A feature's roughness on the graph, the same after centring it, or its agreement with the
        `n_clusters` - 1 smoothest non-trivial eigenvectors.
    graph : {"rbf", "knn"}, default="rbf"
        A Gaussian kernel between all samples, of which there may be 15,000, or between neighbours only.
    n_neighbors : int, default=5
        Neighbours of each sample in the "knn" graph.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The criterion. Smaller is better for "phi1" and "phi2", and larger for "phi3".
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Zhao and Liu, 2007.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import SPEC
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> SPEC(n_selected=2).fit(X).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **SingleViewSelector._parameter_constraints,
        "n_clusters": [COUNT, None],
        "criterion": [one_of("phi1", "phi2", "phi3")],
        "graph": [one_of("rbf", "knn")],
        "n_neighbors": [COUNT],
    }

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

    def _fit_cost(self, n: int, d: int) -> Cost:
        pairs = n * n if self.graph == "rbf" else 0
        side = spectrum_size(n) if self.criterion == "phi3" else 0
        return operation_cost(
            graph_products(n, d) + pairs * (d + 300) + 2 * side**3, 5 * n * d + 3 * pairs + 3 * side**2
        )

    def _learn(self, X: Floats, views: list[slice]) -> None:
        if self.criterion == "phi3" and (self.n_clusters or 0) < 2:
            raise InputError("SPEC: criterion 'phi3' needs the number of clusters, and at least 2.")
        if self.graph == "rbf" and len(X) > MAX_RBF_SAMPLES:
            raise InputError(
                f"SPEC: the dense graph takes up to {MAX_RBF_SAMPLES:,} samples, not {len(X):,}. "
                "Set graph to 'knn'."
            )
        self._smaller_is_better = self.criterion != "phi3"
        self._worst_score = WORST_SCORE if self._smaller_is_better else 0.0
        super()._learn(X, views)

    def _learn_part(self, X: Floats) -> Floats:
        graph = rbf_graph(X) if self.graph == "rbf" else neighbour_graph(X, self.n_neighbors)
        if self.criterion == "phi3" and self.n_clusters:
            return leading_alignment(X, graph, self.n_clusters)
        # φ₁ = gᵀNg is fᵀLf / fᵀDf, and φ₂'s division by 1 - (gᵀξ₀)² centres f.
        return laplacian_scores(X, graph, centre=self.criterion == "phi2")
