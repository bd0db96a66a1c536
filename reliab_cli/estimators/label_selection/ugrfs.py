"""UGRFS: uncertainty-aware global-view reconstruction, for features in several views."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state, gen_batches

from reliab_cli.estimators.constraints import NON_NEGATIVE, Rules
from reliab_cli.estimators.feature_selection.common.reweighting import EPSILON, row_norms
from reliab_cli.estimators.feature_selection.common.selector_base import checked_view_sizes
from reliab_cli.estimators.label_selection.common.regression import (
    RegressionSelector,
    Rounds,
    norm_weights,
    product_seconds,
)
from reliab_cli.estimators.label_selection.ugrfs_label_sets import LabelSetSpace
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.numerics.graphs.neighbours import laplacian
from reliab_cli.numerics.matrices import dense_if_filled
from reliab_cli.numerics.products import Multiplier
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

_SMOOTH = 1e-12  # a view's roughness, as a fraction of its size, that only rounding keeps from zero
_BLOCK_ENTRIES = 2**18
_CACHED_ENTRIES, _LEAST_COLUMNS = 2**16, 32
_USUAL_ROUNDS = 200


class UGRFS(RegressionSelector):
    """Regress the labels on each view, with a learned confidence in each of its rows [1]_.

    For each view X at unit range, with A = diag(c)X and D = KZ, it minimises over non-negative W, c and Z
    ‖AW − Y‖² + α⟨D, LD⟩ + β‖D − A‖² + γ‖D − νX‖² + δ‖W‖₂,₁. K is a kernel and L a graph's Laplacian, both on
    the rows' labels, and ν is the view's weight. It follows the authors' code where that departs from their
    paper. Since W ≥ 0, a feature that only speaks against labels scores low.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    view_sizes : list of int or None, default=None
        The widths of the views, which stand side by side in X. None means one view.
    alpha : float, default=1.0
        The weight of the reconstruction's smoothness on the labels' graph.
    beta : float, default=1.0
        The weight of its distance from the rows, scaled by their confidences.
    gamma : float, default=1.0
        The weight of its distance from the weighted view.
    delta : float, default=1.0
        The weight of the penalty, which drives rows of W to zero.
    max_iter : int, default=500
        The most rounds.
    tol : float, default=1e-3
        Stop once the objective changes by less than this fraction of its last value.
    random_state : int, RandomState instance or None, default=1
        Seeds the start. The authors' code has 1.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The norm of the feature's row of W.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each round.
    n_iter_ : int
        Rounds that were run.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Hao, Liu and Gao, "Uncertainty-Aware Global-View Reconstruction for Multi-View Multi-Label
       Feature Selection", AAAI, 2025.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import UGRFS
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> UGRFS(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _fewest_rounds = 3
    _parameter_constraints: ClassVar[Rules] = {
        **RegressionSelector._parameter_constraints,
        **{name: [NON_NEGATIVE] for name in ("alpha", "beta", "gamma", "delta")},
        "view_sizes": ["array-like", None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_selected: int = 10,
        *,
        view_sizes: Sequence[int] | None = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        gamma: float = 1.0,
        delta: float = 1.0,
        max_iter: int = 500,
        tol: float = 1e-3,
        random_state: int | None = 1,
    ) -> None:
        self.n_selected = n_selected
        self.view_sizes = view_sizes
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.delta = delta
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        n, d, q, r = size.n_rows, size.n_features, size.n_labels, size.n_label_sets
        step = 2e-4 + 3 * product_seconds(size) + 3e-9 * (size.n_entries + n * q) + r * d * (3e-8 + 1e-11 * r)
        seconds = 1e-8 * (n * d + r * n + r * r) + min(self.max_iter, _USUAL_ROUNDS) * step
        return Cost(
            seconds, 32.0 * r * r + 40.0 * r * d + 48.0 * (n + d) * q + 2e3 * n + 120.0 * size.n_entries
        )

    def _rounds(self, U: Matrix, Y: Bools) -> Rounds:
        sizes = checked_view_sizes(self.view_sizes, self.n_features_in_)
        # Without the constant columns, and without the views that have no others.
        edges = np.unique([0, *np.cumsum(self._varies)[np.cumsum(sizes) - 1]])
        views = [dense_if_filled(U[:, start:stop]) for start, stop in pairwise(edges)]
        space, random = LabelSetSpace(Y), check_random_state(self.random_state)
        confidences = [random.rand(len(Y)) for _ in views]
        weights = [random.rand(view.shape[1], Y.shape[1]) for view in views]
        starts = [_draw_coefficients(space, view.shape[1], random) for view in views]
        fits = [
            self._view_rounds(space, Y.astype(np.float64), *each)
            for each in zip(
                views, view_weights(views, space.graph), confidences, weights, starts, strict=True
            )
        ]
        for states in zip(*fits, strict=True):
            yield np.vstack([W for W, _ in states]), sum(objective for _, objective in states)

    def _view_rounds(
        self, space: LabelSetSpace, Y: Floats, view: Matrix, nu: float, c: Floats, W: Floats, Z: Floats
    ) -> Rounds:
        """Update one view's W, c and Z in turn. Views meet only in ν and in the test for stopping."""
        beta, gamma = self.beta, self.gamma
        X, x_x, y_y = Multiplier(view), (view * view).sum(axis=1), Y.sum()
        links = self.alpha * (space.summing @ space.graph @ space.summing.T)
        S, diagonal = Multiplier(dense_if_filled(links)), links.sum(axis=1) + (beta + gamma) * space.sizes
        # Columns are independent here, and a narrow block of them stays in the cache for a whole update.
        width = _LEAST_COLUMNS * max(1, _CACHED_ENTRIES // (_LEAST_COLUMNS * len(Z)))
        by_column = sparse.csc_array(view)
        blocks = [
            _Reconstruction(by_column[:, columns], Z[:, columns].copy(), space, S, diagonal)
            for columns in gen_batches(view.shape[1], width)
        ]
        outputs, d_x = X @ W, np.sum([block.d_x for block in blocks], axis=0)
        while True:
            slope = X.T @ (c[:, None] ** 2 * outputs) + self.delta * norm_weights(W)[:, None] * W
            W = W * (X.T @ (c[:, None] * Y)) / (slope + EPSILON)
            outputs = X @ W
            y_o, o_o = np.einsum("ij,ij->i", Y, outputs), np.einsum("ij,ij->i", outputs, outputs)
            c = c * (beta * d_x + y_o) / (c * (beta * x_x + o_o) + EPSILON)
            attraction = gamma * nu + beta * c
            for block in blocks:
                block.update(attraction)
            d_x = np.sum([block.d_x for block in blocks], axis=0)
            regression = c**2 @ o_o - 2 * c @ y_o + y_y + self.delta * row_norms(W, 0).sum()
            quadratic = sum(block.quadratic for block in blocks)
            reconstruction = quadratic - 2 * attraction @ d_x + (beta * c**2 + gamma * nu**2) @ x_x
            yield W, float(regression + reconstruction)


class _Reconstruction:
    """Some columns of D = KZ, which reconstructs those of a view X from the labels.

    Rows with the same labels have the same row of D, and their rows of Z change by the same factor. So D
    has a row for each of the r label sets, and Z has their sums and then the intercept.

    `quadratic` is the objective's ⟨D, (diag(diagonal) − S)D⟩, and `d_x` each row's product of D and X.
    """

    def __init__(self, X: Matrix, Z: Floats, space: LabelSetSpace, S: Multiplier, diagonal: Floats) -> None:
        self._Z, self._K, self._S, self._diagonal = Z, space.kernel, S, diagonal[:, None]
        # Each row of X stands at its label set's place in a flattened D.
        entries, (n, width) = sparse.coo_array(X), X.shape
        places = entries.col + width * space.set_of_row[entries.row]
        self._X = sparse.csr_array((entries.data, (entries.row, places)), shape=(n, Z[:-1].size))
        self._transposed = self._X.T
        self._reconstruct()

    def update(self, attraction: Floats) -> None:
        """Multiply Z by the ratio of the gradient's two parts. `attraction` is γν + βc, for each row."""
        above, below = self._above, self._below
        above += (self._transposed @ attraction).reshape(above.shape)
        self._Z[-1] *= above.sum(axis=0) / (below.sum(axis=0) + EPSILON)
        self._Z[:-1] *= (self._K @ above) / (self._K @ below + EPSILON)
        self._reconstruct()

    def _reconstruct(self) -> None:
        D = self._K @ self._Z[:-1] + self._Z[-1]
        self._above, self._below = self._S @ D, self._diagonal * D
        self.quadratic = np.vdot(D, self._below) - np.vdot(D, self._above)
        self.d_x = self._X @ D.ravel()


def view_weights(views: list[Matrix], graph: sparse.csr_array) -> Floats:
    """Weigh each view by 1 / ⟨X, LX⟩, or all equally if one of them does not vary along the graph."""
    if len(views) == 1:
        return np.ones(1)
    L, degrees = laplacian(graph), graph.sum(axis=1)
    roughness = np.array([(view * (L @ view)).sum() for view in views])
    sizes = np.array([degrees @ (view * view).sum(axis=1) for view in views])
    weights = np.ones(len(views)) if (roughness <= _SMOOTH * sizes).any() else 1 / roughness
    return weights / weights.sum()


def _draw_coefficients(space: LabelSetSpace, width: int, random: np.random.RandomState) -> Floats:
    """Draw Z (n + 1, width), a block of rows at a time, and sum its first n rows by label set."""
    Z, summing = np.zeros((len(space.sizes) + 1, width)), space.summing.tocsc()
    for rows in gen_batches(summing.shape[1], max(len(Z), _BLOCK_ENTRIES // width)):
        Z[:-1] += summing[:, rows] @ random.rand(rows.stop - rows.start, width)
    Z[-1] = random.rand(width)
    return Z
