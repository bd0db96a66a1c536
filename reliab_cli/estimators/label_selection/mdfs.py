"""MDFS: manifold regularised discriminative feature selection."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from reliab_cli.estimators.constraints import NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.reweighting import EPSILON, row_norms
from reliab_cli.estimators.label_enhancement.distances import distances_cost, nearest_rows
from reliab_cli.estimators.label_selection.common.regression import (
    RegressionSelector,
    Rounds,
    norm_weights,
    ridge_cost,
    solve_shifted,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.numerics.graphs.neighbours import laplacian
from reliab_cli.numerics.matrices import dense_if_filled
from reliab_cli.numerics.products import Multiplier
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

_START = 0.5
_SAME_ROW = 1e-12  # a squared distance at unit range that only rounding keeps from zero
_RESIDUAL = 1e-12
_USUAL_ROUNDS, _USUAL_STEPS = 6, 20


class MDFS(RegressionSelector):
    """Regress on the features an embedding of the labels that is smooth among neighbouring rows [1]_.

    With U the features at unit range, H centring, and T the labels as ±1, it minimises over F and W
    ⟨F, LF⟩ + α‖HUW − HF‖² + α‖F − T‖² + β⟨F, FL₀⟩ + γ‖W‖₂,₁. L is the Laplacian of each row's q − 1 nearest
    rows, for q labels. L₀ links every label to every other, as in the authors' code.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    alpha : float, default=1.0
        The weight of the regression, and of the embedding's distance from the labels.
    beta : float, default=1.0
        The weight of the labels' graph.
    gamma : float, default=100.0
        The weight of the penalty, which drives rows of W to zero. Tune this one first.
    max_iter : int, default=100
        The most rounds.
    tol : float, default=1e-3
        Stop once the objective changes by less than this fraction of its last value.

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
    .. [1] Zhang, Luo, Li, Zhou and Li, "Manifold Regularized Discriminative Feature Selection for
       Multi-label Learning", Pattern Recognition, 2019.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import MDFS
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> MDFS(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **RegressionSelector._parameter_constraints,
        "alpha": [POSITIVE],
        "beta": [NON_NEGATIVE],
        "gamma": [POSITIVE],
    }

    def __init__(
        self,
        n_selected: int = 10,
        *,
        alpha: float = 1.0,
        beta: float = 1.0,
        gamma: float = 100.0,
        max_iter: int = 100,
        tol: float = 1e-3,
    ) -> None:
        self.n_selected = n_selected
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = tol

    def _cost(self, size: Workload) -> Cost:
        n, d, q = size.n_rows, size.n_features, size.n_labels
        graph, step = distances_cost(n, min(d, 50 * size.n_entries // n)), ridge_cost(size)
        smoothing = _USUAL_STEPS * n * q * (1e-8 + 1.5e-10 * min(q, n / 3))
        seconds = graph.seconds + min(self.max_iter, _USUAL_ROUNDS) * (step.seconds + smoothing)
        return Cost(seconds, step.bytes + 8.0 * min(n, d) ** 2 + 200.0 * n * q + 2**27)

    def _rounds(self, U: Matrix, Y: Bools) -> Rounds:
        return mdfs_rounds(U, Y, np.full((U.shape[1], Y.shape[1]), _START), self.alpha, self.beta, self.gamma)


def mdfs_rounds(U: Matrix, Y: Bools, W: Floats, alpha: float, beta: float, gamma: float) -> Rounds:
    """Alternate between F and W, from a start W (d, q).

    F solves the Sylvester equation (L + αH + αI)F + βFL₀ = α(HUW + T). Since L₀ = qI − 11ᵀ, that splits into
    one sparse system for F's row means and one for the rest.
    """
    q, T = Y.shape[1], 2.0 * Y - 1
    L = row_laplacian(U, q - 1)
    for_means, for_rest = _Smoother(L, alpha, 0), _Smoother(L, alpha, beta * q)
    regression = _CentredRidge(U)
    fitted = regression.predict(W)
    while True:
        M = alpha * (fitted + T)
        row_means = M.mean(axis=1, keepdims=True)
        rest = for_rest.solve(M - row_means)
        F = for_means.solve(row_means) + rest
        centred = F - F.mean(axis=0)
        W = regression.solve(gamma / alpha * norm_weights(W), centred)
        fitted = regression.predict(W)
        loss = np.sum((fitted - centred) ** 2) + np.sum((F - T) ** 2)
        roughness = np.vdot(F, for_rest.L @ F) + beta * q * np.sum(rest**2)
        yield W, float(roughness + alpha * loss + gamma * row_norms(W, EPSILON).sum())


def row_laplacian(U: Matrix, n_neighbors: int) -> sparse.csr_array:
    """Link each row to its nearest rows but the first, which is itself or an earlier copy of it."""
    n = U.shape[0]
    if not n_neighbors:
        return sparse.csr_array((n, n))
    distances, nearest = nearest_rows(sparse.csr_array(U), n_neighbors + 1, with_self=True)
    links = np.full(nearest.shape, 0.5)
    first = np.argmax(distances <= distances.min(axis=1, keepdims=True) + _SAME_ROW, axis=1)
    links[np.arange(n), first] = 0
    graph = sparse.csr_array(
        (links.ravel(), nearest.ravel(), np.arange(n + 1) * nearest.shape[1]), shape=(n, n)
    )
    return laplacian(graph + graph.T)


class _Smoother:
    """Solve (L + αH + (α + shift)I)F = M by conjugate gradients, each time from the last solution."""

    def __init__(self, L: sparse.csr_array, alpha: float, shift: float) -> None:
        self.L = Multiplier(dense_if_filled(L))
        self._for_mean, self._for_centred = alpha + shift, 2 * alpha + shift
        self._diagonal = L.diagonal()[:, None] + self._for_centred
        self._last: Floats | None = None

    def solve(self, M: Floats) -> Floats:
        def multiply(flat: Floats) -> Floats:
            return (self.L @ flat.reshape(M.shape)).ravel() + self._for_centred * flat

        def precondition(flat: Floats) -> Floats:
            return (flat.reshape(M.shape) / self._diagonal).ravel()

        # All columns have the same matrix, so they converge as fast as one long vector.
        system, jacobi = (
            LinearOperator((M.size, M.size), each, dtype=float) for each in (multiply, precondition)
        )
        means = M.mean(axis=0)
        self._last, _ = cg(system, (M - means).ravel(), self._last, rtol=_RESIDUAL, M=jacobi)
        return self._last.reshape(M.shape) + means / self._for_mean


class _CentredRidge:
    """Ridge regression on V = HU, which is never formed, since it is dense even where U is sparse."""

    def __init__(self, U: Matrix) -> None:
        (n, d), self._U = U.shape, Multiplier(U)
        self._gram = None
        if d <= n:
            sums = U.sum(axis=0)
            self._gram = self._U.gram(np.ones(n))
            self._gram -= np.outer(sums, sums / n)

    def predict(self, W: Floats) -> Floats:
        product = self._U @ W
        return product - product.mean(axis=0)

    def solve(self, penalties: Floats, centred: Floats) -> Floats:
        if self._gram is not None:
            return solve_shifted(self._gram.copy(), penalties, self._U.T @ centred)
        kernel = self._U.T.gram(1 / penalties)
        means = (self._U @ (self._U.T @ np.ones((len(kernel), 1)) / penalties[:, None])) / len(kernel)
        # HKH alone is singular along the constant vector. The targets have no part there, so any multiple
        # of 11ᵀ may be added, which keeps the matrix well conditioned.
        kernel -= means
        kernel -= means.T - 2 * means.mean()
        dual = solve_shifted(kernel, np.ones(len(kernel)), centred)
        return self._U.T @ (dual - dual.mean(axis=0)) / penalties[:, None]
