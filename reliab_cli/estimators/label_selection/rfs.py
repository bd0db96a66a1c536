"""RFS: robust feature selection, with ℓ2,1 norms on the loss and on the weights."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from reliab_cli.estimators.constraints import POSITIVE, Rules
from reliab_cli.estimators.feature_selection.common.reweighting import row_norms
from reliab_cli.estimators.label_selection.common.regression import (
    RegressionSelector,
    Rounds,
    norm_weights,
    ridge,
    ridge_cost,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.numerics.products import Multiplier
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

_USUAL_ROUNDS = 40


class RFS(RegressionSelector):
    """Regress the labels on the features, with a robust loss and a penalty that drops whole features [1]_.

    With A the features at unit range after a column of ones, it minimises ‖AW − Y‖₂,₁ + γ‖W‖₂,₁. The
    intercept is penalised too, as in MLC_toolbox. The problem is convex.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    gamma : float, default=1.0
        The weight of the penalty. A larger one drives more rows of W to zero.
    max_iter : int, default=99
        The most rounds.
    tol : float, default=1e-5
        Stop once the objective changes by less than this fraction of its last value, or of 1 if that is more.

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
    .. [1] Nie, Huang, Cai and Ding, "Efficient and Robust Feature Selection via Joint l2,1-Norms
       Minimization", NIPS, 2010.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import RFS
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> RFS(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _least_scale = 1.0
    _parameter_constraints: ClassVar[Rules] = {
        **RegressionSelector._parameter_constraints,
        "gamma": [POSITIVE],
    }

    def __init__(
        self, n_selected: int = 10, *, gamma: float = 1.0, max_iter: int = 99, tol: float = 1e-5
    ) -> None:
        self.n_selected = n_selected
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = tol

    def _cost(self, size: Workload) -> Cost:
        step = ridge_cost(size)
        return Cost(min(self.max_iter, _USUAL_ROUNDS) * step.seconds, step.bytes)

    def _rounds(self, U: Matrix, Y: Bools) -> Rounds:
        ones = np.ones((len(Y), 1))
        A = Multiplier(
            sparse.hstack([sparse.csr_array(ones), U]) if sparse.issparse(U) else np.hstack([ones, U])
        )
        targets = Y.astype(np.float64)
        row_weights: Floats = np.ones(len(Y))
        feature_weights: Floats = np.full(A.shape[1], float(self.gamma))
        while True:
            W = ridge(A, row_weights, self.gamma * feature_weights, targets)
            residuals = A @ W - targets
            yield W[1:], float(row_norms(residuals, 0).sum() + self.gamma * row_norms(W, 0).sum())
            row_weights, feature_weights = norm_weights(residuals), norm_weights(W)
