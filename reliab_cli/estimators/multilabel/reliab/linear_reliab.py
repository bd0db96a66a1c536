"""RELIAB (Li, Zhang and Geng, 2015): label importance by propagation, then a softmax model fitted to it."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from reliab_cli.estimators.constraints import (
    NON_NEGATIVE,
    POSITIVE,
    Rules,
)
from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.self_tuning import Grid, check_groups, tuning_score
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.reliab.importance_degrees import spread_labels
from reliab_cli.estimators.multilabel.reliab.inner_fits import TUNING_DTYPE, linear_inner_fit
from reliab_cli.estimators.multilabel.reliab.softmax_classifier import (
    SoftmaxClassifier,
    ranking_costs,
    read_logits,
)
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.softmax import SoftmaxObjective, SoftmaxSetting, entropy_of_degrees, fit_softmax
from reliab_cli.preprocessing.scaling import ColumnScaling, unit_range, unscaled
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

TAUS = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
BETAS = (0.001, 0.01, 0.1, 1.0, 10.0)
# Settings this near the best tuning score in float32 are tried again in float64. In a long run,
# rounding grows until it decides near ties in either precision.
_NEAR_TIE, _SHORT_RUN = 0.004, 100
_FINEST_FLOAT32_TOL = 1e-6


class Reliab(SoftmaxClassifier):
    """RELIAB: a softmax model, fitted to label importances that are propagated between similar rows.

    Propagation over a graph of the training rows estimates how much each label matters to each row, and the
    softmax is fitted to these importance degrees. A label's score is its probability in the softmax, which
    also has a virtual label. A label is predicted where its score exceeds the virtual label's.

    Parameters
    ----------
    tau : float or list of float, default=(0.1, 0.15, ..., 0.5)
        The virtual label's importance before propagation; a higher one predicts fewer labels. A list is
        chosen from.
    beta : float or list of float, default=(0.001, 0.01, 0.1, 1.0, 10.0)
        Weight of the term that ranks relevant labels above irrelevant ones. A list is chosen from.
    ridge : float or list of float, default=0.0
        Weight of the squared coefficients in the objective. A list is chosen from.
    alpha : float, default=0.5
        Strength of propagation, from 0 to below 1.
    sigma : float, default=1.0
        Width of the graph's Gaussian weights.
    n_neighbors : int, default=None
        Link each row to this many near rows, not to all; for large data.
    scale : bool, default=True
        Map the features to [0, 1].
    fit_intercept : bool, default=True
        Give each label an intercept. The paper has none.
    max_iter : int, default=30
        L-BFGS steps. Without a ridge, stopping early is the only regulariser.
    tol : float, default=1e-9
        Also stop after a step that lowers the objective by less than this fraction.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists, by average precision plus micro-F1.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the solver. "float32" is faster on large data. Either way, lists are first searched in
        float32.
    random_state : int, RandomState or None, default=None
        Draws the inner folds.

    Attributes
    ----------
    best_params_ : dict
        The chosen `tau`, `beta` and `ridge`.
    coefficients_ : ndarray of shape (n_labels + 1, n_features + 1)
        The weights of the virtual label and then of each label, with the intercept last.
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
    .. [1] Li, Zhang and Geng, "Leveraging Implicit Relative Labeling-Importance Information for Effective
       Multi-Label Learning", ICDM, 2015.

    Examples
    --------
    >>> from reliab_cli import Reliab, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = Reliab(tau=(0.2, 0.4), beta=1.0, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    >>> model.best_params_["beta"]
    1.0
    """

    _family = "reliab"
    _parameter_constraints: ClassVar[Rules] = {
        **SoftmaxClassifier._parameter_constraints,
        "sigma": [POSITIVE],
        "tol": [NON_NEGATIVE],
        "scale": ["boolean"],
        "fit_intercept": ["boolean"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {"coefficients_": ArraySpec("q+1 d+1")}

    def __init__(
        self,
        *,
        tau: Grid = TAUS,
        beta: Grid = BETAS,
        ridge: Grid = 0.0,
        alpha: float = 0.5,
        sigma: float = 1.0,
        n_neighbors: int | None = None,
        scale: bool = True,
        fit_intercept: bool = True,
        max_iter: int = 30,
        tol: float = 1e-9,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.tau = tau
        self.beta = beta
        self.ridge = ridge
        self.alpha = alpha
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        features, Y = self._check_training_rows(X, y)
        rows = as_csr(features)
        best = self._choose(rows, Y, check_groups(groups, len(Y)))
        self.best_params_ = best._asdict()
        scaling, stretched, spread = self._first_stage(rows, Y)
        design = Design(stretched, scaling.offset, self.dtype)
        objective = SoftmaxObjective(design, spread, ranking_costs(Y), self.fit_intercept)
        theta, history = next(fit_softmax(objective, [best], self.max_iter, self.tol))
        self.coefficients_ = scaling.unscale(theta)
        self.objective_history_ = np.array(history) - entropy_of_degrees(spread, best.tau)
        self.n_iter_ = len(history)
        return self

    def _choose(self, X: sparse.csr_array, Y: Bools, groups: Ints | None) -> SoftmaxSetting:
        """Choose the setting with the best tuning score on the inner folds."""
        settings = self._settings()
        if len(settings) == 1:
            return settings[0]
        splits = inner_splits(len(Y), self.inner_folds, self.random_state, groups)
        stages = [self._first_stage(X[train], Y[train]) for train, _ in splits]

        def mean_scores(tried: list[SoftmaxSetting], dtype: str) -> Floats:
            totals, n_outputs = np.zeros(len(tried)), len(tried) * (Y.shape[1] + 1)
            for (train, held_out), (scaling, stretched, spread) in zip(splits, stages, strict=True):
                unseen = scaling.stretch(X[held_out])
                design, logits_of = linear_inner_fit(stretched, unseen, scaling.offset, n_outputs, dtype)
                objective = SoftmaxObjective(design, spread, ranking_costs(Y[train]), self.fit_intercept)
                fits = fit_softmax(objective, tried, self.max_iter, self.tol)
                totals += [tuning_score(Y[held_out], *read_logits(logits_of(theta))) for theta, _ in fits]
            return totals / max(len(splits), 1)

        is_short = self.max_iter <= _SHORT_RUN
        # float32 cannot hold unscaled features of any size, nor see a long run's last small gains.
        if self.dtype == TUNING_DTYPE or not self.scale or not (is_short or self.tol >= _FINEST_FLOAT32_TOL):
            return settings[mean_scores(settings, self.dtype).argmax()]
        rough = mean_scores(settings, TUNING_DTYPE)
        close = [settings[k] for k in np.flatnonzero(rough >= rough.max() - _NEAR_TIE)]
        if len(close) == 1 or not is_short:
            return settings[rough.argmax()]
        return close[mean_scores(close, self.dtype).argmax()]

    def _first_stage(self, X: sparse.csr_array, Y: Bools) -> tuple[ColumnScaling, sparse.csr_array, Floats]:
        """Scale these rows and propagate their labels. Return the scaling, the scaled rows and F."""
        scaling = unit_range(X) if self.scale else unscaled(X)
        X = scaling.stretch(X)
        return scaling, X, once(spread_labels, X, Y, self.alpha, self.sigma, self.n_neighbors, self.dtype)

    def _logits(self, X: Matrix) -> Floats:
        return linear_logits(X, self.coefficients_)


class ReliabNonReg(Reliab):
    """RELIAB without its ranking term: β is 0, and τ is still chosen.

    Parameters
    ----------
    tau : float or list of float, default=(0.1, 0.15, ..., 0.5)
        The virtual label's importance before propagation; a higher one predicts fewer labels. A list is
        chosen from.
    ridge : float or list of float, default=0.0
        Weight of the squared coefficients in the objective. A list is chosen from.
    alpha : float, default=0.5
        Strength of propagation, from 0 to below 1.
    sigma : float, default=1.0
        Width of the graph's Gaussian weights.
    n_neighbors : int, default=None
        Link each row to this many near rows, not to all; for large data.
    scale : bool, default=True
        Map the features to [0, 1].
    fit_intercept : bool, default=True
        Give each label an intercept. The paper has none.
    max_iter : int, default=30
        L-BFGS steps. Without a ridge, stopping early is the only regulariser.
    tol : float, default=1e-9
        Also stop after a step that lowers the objective by less than this fraction.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists, by average precision plus micro-F1.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the solver. "float32" is faster on large data. Either way, lists are first searched in
        float32.
    random_state : int, RandomState or None, default=None
        Draws the inner folds.

    Attributes
    ----------
    best_params_ : dict
        The chosen `tau`, `beta` and `ridge`.
    coefficients_ : ndarray of shape (n_labels + 1, n_features + 1)
        The weights of the virtual label and then of each label, with the intercept last.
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
    .. [1] Li, Zhang and Geng, "Leveraging Implicit Relative Labeling-Importance Information for Effective
       Multi-Label Learning", ICDM, 2015.

    Examples
    --------
    >>> from reliab_cli import ReliabNonReg, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = ReliabNonReg(tau=0.3).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    def __init__(
        self,
        *,
        tau: Grid = TAUS,
        ridge: Grid = 0.0,
        alpha: float = 0.5,
        sigma: float = 1.0,
        n_neighbors: int | None = None,
        scale: bool = True,
        fit_intercept: bool = True,
        max_iter: int = 30,
        tol: float = 1e-9,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.tau = tau
        self.ridge = ridge
        self.alpha = alpha
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    beta = 0.0
