"""Partial multi-label learning with noisy label identification (Xie and Huang, 2020)."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, ENTRY_SECONDS, Workload
from reliab_cli.estimators.multilabel.common.margins import (
    MARGIN_ARRAYS,
    RANGE_ARRAYS,
    MarginClassifier,
    constant_labels,
)
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.least_squares import RidgeSystem, ridge_system
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.preprocessing.scaling import ScaledRows, feature_range, on_all_columns
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_FIRST_MU, _MU_GROWTH, _LAST_MU = 1e-4, 1.1, 1e10
_SETTLED, _FEASIBLE = 1e-5, 1e-7
_MOST_DECOMPOSED = 2000


class PMLNI(MarginClassifier):
    """For candidate labels of which some are false: a low-rank classifier, plus sparse weights for the noise.

    Features are mapped to [−1, 1]. `decision_function` gives the authors' scores, and `predict_proba` a
    logistic function of them. Each row has a threshold of its own.

    Parameters
    ----------
    ridge : float, default=10.0
        λ, the weight of the squared sum of both sets of weights.
    beta : float, default=0.5
        Weight of the classifier's singular values.
    gamma : float, default=0.5
        Weight of the L1 penalty on the noise weights. They are 0 unless it is below `beta`, and take over the
        signal if it is far below.
    max_iter : int, default=500
        The most steps of the alternating direction method.

    Attributes
    ----------
    coefficients_ : ndarray of shape (n_labels, n_features + 1)
        The classifier's weights on the scaled rows, with the intercept last.
    noise_coefficients_ : sparse array of shape (n_labels, n_features + 1)
        The noise weights, which play no part in predicting.
    cut_weights_ : ndarray of shape (n_labels + 1,)
        A row's threshold as a linear function of its scores.
    low_, high_ : ndarray of shape (n_features,)
        The values of each feature that scaling maps to the ends of its range.
    constant_labels_ : ndarray of shape (n_labels,)
        -1 for a label that no training row has, 1 for one that none lacks, else 0. The first two are
        predicted as they were.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each iteration of the final fit.
    n_iter_ : int
        Iterations of the final fit.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Xie and Huang, 2020 and 2022.

    Examples
    --------
    >>> from reliab_cli import PMLNI, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = PMLNI().fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _targets = (0, 1)
    _parameter_constraints: ClassVar[Rules] = {
        "ridge": [POSITIVE],
        "beta": [NON_NEGATIVE],
        "gamma": [NON_NEGATIVE],
        "max_iter": [COUNT],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        **MARGIN_ARRAYS,
        **RANGE_ARRAYS,
        "cut_weights_": ArraySpec("q+1"),
    }

    def __init__(
        self, *, ridge: float = 10.0, beta: float = 0.5, gamma: float = 0.5, max_iter: int = 500
    ) -> None:
        self.ridge = ridge
        self.beta = beta
        self.gamma = gamma
        self.max_iter = max_iter

    def _cost(self, size: Workload) -> Cost:
        d, q, order = size.n_features, size.n_labels, min(size.n_rows, size.n_features)
        product = 2 * size.n_entries * ENTRY_SECONDS + 200 * d * BLAS_SECONDS
        if order > _MOST_DECOMPOSED and order**2 > 2 * size.n_entries:
            order, product = 0, 10 * product
        step = q * (3 * product + 2 * (order**2 + d * q) * BLAS_SECONDS)
        seconds = self.max_iter * step + 5 * order**3 * BLAS_SECONDS
        return Cost(seconds, size.data_bytes + 40.0 * order**2 + 150.0 * d * q + 2**26)

    def _fit(self, X: Matrix, Y: Bools) -> None:
        self.low_, self.high_, columns, system = once(_prepare, as_csr(X))
        classifier, noise, history = self._separate(system, Y)
        self.coefficients_ = on_all_columns(classifier, columns)
        self.noise_coefficients_ = sparse.csr_array(on_all_columns(noise, columns))
        self.objective_history_, self.n_iter_ = np.array(history), len(history)
        self.constant_labels_ = constant_labels(Y, ~Y)
        self.cut_weights_ = fit_row_threshold(system.rows.outputs(classifier).T, Y)

    def _separate(self, system: RidgeSystem, Y: Bools) -> tuple[Floats, Floats, list[float]]:
        """Fit the classifier U and the noise weights V, each (q, columns), by ADMM."""
        moments, n_candidates = system.rows.gradients(Y.T), Y.sum()
        W, U, V, multipliers = np.zeros((4, *moments.shape))
        mu, history = _FIRST_MU, []
        for _ in range(self.max_iter):
            W = system.solve(moments + mu * (U + V) + multipliers, self.ridge + mu, W)
            aim, earlier = W - multipliers / mu, U
            U, nuclear_norm = _shrink_singular_values(aim - V, self.beta / mu)
            V = aim - U
            V -= V.clip(-self.gamma / mu, self.gamma / mu)
            both, size = U + V, np.linalg.norm(W)
            squares = np.vdot(both, system.normal(both) + self.ridge * both - 2 * moments) + n_candidates
            history.append(squares / 2 + self.beta * nuclear_norm + self.gamma * np.abs(V).sum())
            if settled := mu * np.linalg.norm(U - earlier) <= _SETTLED * size:
                mu = min(_MU_GROWTH * mu, _LAST_MU)
            both -= W
            multipliers += mu * both
            if settled and np.linalg.norm(both) <= _FEASIBLE * size:
                break
        return U, V, history

    def _scores(self, X: Matrix) -> Floats:
        return _between_minus_one_and_one(X, self.low_, self.high_).scores(self.coefficients_)

    def _passes_threshold(self, scores: Floats) -> Bools:
        # The authors leave the intercepts out here, although the threshold was fitted with them.
        thresholds = (scores - self.coefficients_[:, -1]) @ self.cut_weights_[:-1] + self.cut_weights_[-1]
        return scores >= thresholds[:, None]


def _between_minus_one_and_one(X: Matrix, low: Floats, high: Floats) -> ScaledRows:
    rows = ScaledRows.of(X, low, high)
    return rows._replace(matrix=2 * rows.matrix, offset=2 * rows.offset + (high > low))


def _prepare(X: sparse.csr_array) -> tuple[Floats, Floats, Ints, RidgeSystem]:
    """Do the work that does not depend on the parameters."""
    low, high = feature_range(X, scale=True)
    rows = _between_minus_one_and_one(X, low, high)
    columns = rows.used_columns()
    return low, high, columns, ridge_system(rows.linear_map(columns, intercept=True), _MOST_DECOMPOSED)


def _shrink_singular_values(matrix: Floats, amount: float) -> tuple[Floats, float]:
    """Lower each singular value by `amount`, to 0 at least. Return the matrix and their new sum."""
    if len(matrix) > matrix.shape[1]:
        shrunk, total = _shrink_singular_values(matrix.T, amount)
        return shrunk.T, total
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    kept = squares > amount**2
    values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return (vectors * (1 - amount / values)) @ vectors.T @ matrix, float((values - amount).sum())


def fit_row_threshold(scores: Floats, Y: Bools) -> Floats:
    """Regress each row's threshold with the fewest errors on its scores. The intercept is last."""
    order = np.argsort(scores, axis=1, kind="stable")
    ranked, truth = np.take_along_axis(scores, order, axis=1), np.take_along_axis(Y, order, axis=1)
    thresholds = np.column_stack(
        [ranked[:, 0] - 0.1, (ranked[:, :-1] + ranked[:, 1:]) / 2, ranked[:, -1] + 0.1]
    )
    # Raising the threshold past a true label adds an error, and past a false one removes one.
    errors = np.column_stack([np.zeros(len(Y)), np.where(truth, 1, -1).cumsum(axis=1)])
    best = thresholds[np.arange(len(Y)), errors.argmin(axis=1)]
    return np.linalg.lstsq(np.column_stack([scores, np.ones(len(Y))]), best, rcond=1e-10)[0]
