"""UDFS: unsupervised discriminative feature selection."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from scipy import sparse

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.reweighting import (
    Iteration,
    joint_history,
    row_norms,
    run_to_convergence,
)
from reliab_cli.estimators.feature_selection.common.selector_base import (
    SingleViewSelector,
    expand_rows,
    graph_products,
    operation_cost,
    solve_products,
)
from reliab_cli.estimators.feature_selection.common.trace_minimisation import roughness, trace_problem
from reliab_cli.numerics.graphs.neighbours import nearest_neighbours
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost

LOCAL_RIDGE = 0.1


def local_discriminant(X: Floats, n_neighbors: int) -> sparse.csr_array:
    """Build G (n, n), the sum of H(ZZᵀ + 0.1·I)⁻¹H, where Z is a sample and its neighbours, centred by H."""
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


def udfs_iterations(X: Floats, G: Matrix, n_clusters: int, gamma: float) -> Iterator[Iteration]:
    """Descend Tr(PᵀXᵀGXP) + γ‖P‖₂,₁ subject to PᵀP = I. X: (n, d), centred. P: (d, c)."""
    problem = trace_problem(X, [G], n_clusters)
    weight, diagonal = np.ones(1), np.full(X.shape[1], gamma, dtype=float)
    while True:
        P = problem.orthonormal(weight, diagonal)
        rows = row_norms(P)
        diagonal = gamma / (2 * rows)
        yield Iteration(P, weight, roughness(X @ P, [G])[0] + gamma * rows.sum())


class UDFS(SingleViewSelector):
    """Keep the features of a sparse projection that discriminates within neighbourhoods.

    Minimises Tr(PᵀXᵀGXP) + γ‖P‖₂,₁ with PᵀP = I, where G sums the neighbourhoods' inverse scatter.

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
    gamma : float, default=1.0
        Weight of the ℓ2,1 penalty. Larger values leave fewer features.
    n_neighbors : int, default=5
        Other samples in each sample's neighbourhood.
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
        P, with at most `n_clusters` columns; under separation, the views' own, one below the other.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each iteration; under separation, the sum over the views.
    n_iter_ : int
        The number of iterations that were run.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Yang et al., 2011.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import UDFS
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> selector = UDFS(n_selected=2, n_clusters=2).fit(X)
    >>> selector.transform(X).shape, selector.projection_.shape
    ((60, 2), (6, 2))
    """

    _parameter_constraints: ClassVar[Rules] = {
        **SingleViewSelector._parameter_constraints,
        "n_clusters": [COUNT],
        "gamma": [POSITIVE],
        "n_neighbors": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
    }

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

    def _fit_cost(self, n: int, d: int) -> Cost:
        return operation_cost(
            graph_products(n, d) + self.max_iter * solve_products(n, d), 5 * n * d + 6 * min(n, d) ** 2
        )

    def _learn(self, X: Floats, views: list[slice]) -> None:
        super()._learn(X, views)
        projections = [last.matrix for last, _ in self._learned]
        width = max(P.shape[1] for P in projections)
        stacked = np.vstack([np.pad(P, ((0, 0), (0, width - P.shape[1]))) for P in projections])
        self.projection_ = expand_rows(stacked, self._varies)
        self.objective_history_ = joint_history([history for _, history in self._learned])
        self.n_iter_ = len(self.objective_history_)

    def _learn_part(self, X: Floats) -> tuple[Iteration, Floats]:
        G = local_discriminant(X, self.n_neighbors)
        return run_to_convergence(
            udfs_iterations(X - X.mean(axis=0), G, self.n_clusters, self.gamma), self.max_iter, self.tol
        )

    def _score_part(self, learned: tuple[Iteration, Floats], count: int) -> Floats:
        return learned[0].scores()
