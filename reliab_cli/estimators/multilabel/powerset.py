"""The label powerset: each set of labels is one class."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax

from reliab_cli.estimators.constraints import CLASSIFIER, COUNT, DTYPES, TWO_OR_MORE, Rules
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, label_sets, linear_logits
from reliab_cli.estimators.multilabel.common.base_learner import acceptable, fit_clone, refuse_regressor
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.self_tuning import (
    Grid,
    check_groups,
    choose_setting,
    grid_values,
)
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.softmax import SoftmaxObjective, SoftmaxSetting, fit_softmax
from reliab_cli.preprocessing.scaling import balanced
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_TOLERANCE = 1e-6


class LabelPowerset(MultiLabelClassifier):
    """One multi-class model, whose classes are the sets of labels that occur in the training rows.

    It predicts the most probable set. A label's score is the probability of all sets that hold it.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The multi-class learner. By default it is multinomial logistic regression with a ridge, to which the
        next four parameters apply.
    ridge : float or list of float, default=0.5
        Weight of the squared coefficients; scikit-learn's C is 1 / (2·ridge). A list is chosen from.
    max_iter : int, default=100
        The most L-BFGS steps.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists, by average precision plus micro-F1.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the solver. "float32" is faster on large data.
    random_state : int, RandomState or None, default=None
        Draws the inner folds, and seeds a learner that has no seed of its own.

    Attributes
    ----------
    label_sets_ : ndarray of shape (n_sets, n_labels)
        The classes.
    coefficients_ : ndarray of shape (n_sets, n_features + 1)
        Each class's weights, with the intercept last.
    best_params_ : dict
        The chosen `ridge`.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each iteration of the final fit.
    n_iter_ : int
        Iterations of the final fit.
    estimator_ : classifier
        The fitted `estimator`, if one is given, in place of the last four.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Tsoumakas, Katakis and Vlahavas, 2011, whose RAkEL is an ensemble of such models.

    Examples
    --------
    >>> from reliab_cli import LabelPowerset, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = LabelPowerset().fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        "estimator": [CLASSIFIER, None],
        "max_iter": [COUNT],
        "inner_folds": [TWO_OR_MORE],
        "dtype": [DTYPES],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {"label_sets_": ArraySpec("sets q")}

    def __init__(
        self,
        estimator: Any = None,
        *,
        ridge: Grid = 0.5,
        max_iter: int = 100,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.ridge = ridge
        self.max_iter = max_iter
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        refuse_regressor(self.estimator)
        self._ridges()

    def _ridges(self) -> list[float]:
        return grid_values("ridge", self.ridge, zero_allowed=False)

    def _cost(self, size: Workload) -> Cost:
        n_ridges, n_sets = len(self._ridges()), size.n_label_sets
        n_fits = 1 + (n_ridges > 1) * n_ridges * (self.inner_folds - 1)
        memory = n_sets * (30.0 * np.dtype(self.dtype).itemsize * size.n_features + 40.0 * size.n_rows)
        return Cost(size.linear_seconds(n_fits * n_sets, self.max_iter, self.dtype), size.data_bytes + memory)

    def _stored_arrays(self) -> dict[str, ArraySpec]:
        return self._arrays | ({"coefficients_": ArraySpec("sets d+1")} if self.estimator is None else {})

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        features, Y = self._check_training_rows(X, y)
        groups = check_groups(groups, len(Y))
        self.label_sets_, classes = label_sets(Y)
        if self.estimator is not None:
            self.estimator_ = fit_clone(self.estimator, features, classes, self.random_state)
            return self
        rows, ridges = as_csr(features), self._ridges()

        def candidates(train: Ints, held_out: Ints) -> Iterator[tuple[Floats, Bools]]:
            sets, own = label_sets(Y[train])
            for coefficients, _ in self._fit_each(rows[train], own, ridges):
                probabilities = softmax(linear_logits(rows[held_out], coefficients), axis=1)
                yield probabilities @ sets, sets[probabilities.argmax(axis=1)]

        best = ridges[choose_setting(candidates, len(ridges), Y, self.inner_folds, self.random_state, groups)]
        self.best_params_ = {"ridge": best}
        self.coefficients_, history = next(self._fit_each(rows, classes, [best]))
        self.objective_history_, self.n_iter_ = np.array(history), len(history)
        return self

    def _fit_each(
        self, X: sparse.csr_array, classes: Ints, ridges: list[float]
    ) -> Iterator[tuple[Floats, list[float]]]:
        """Yield each ridge's coefficients and history.

        Multinomial logistic regression is RELIAB's softmax, with all of a row's importance on one class.
        """
        scaling, degrees = balanced(X), classes[:, None] == np.arange(classes.max() + 1)
        design = Design(scaling.stretch(X), scaling.offset, self.dtype)
        objective = SoftmaxObjective(design, degrees, np.zeros_like(degrees), fit_intercept=True)
        settings = [SoftmaxSetting(tau=1.0, beta=0.0, ridge=ridge) for ridge in ridges]
        for theta, history in fit_softmax(objective, settings, self.max_iter, _TOLERANCE):
            yield scaling.unscale(theta), history

    def _set_probabilities(self, X: Matrix) -> Floats:
        """Compute each label set's probability, (n, sets)."""
        if self.estimator is None:
            return softmax(linear_logits(X, self.coefficients_), axis=1)
        X = acceptable(self.estimator_, X)
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(X)
        return np.equal.outer(self.estimator_.predict(X), np.arange(len(self.label_sets_))).astype(np.float64)

    def _probabilities(self, X: Matrix) -> Floats:
        return np.minimum(self._set_probabilities(X) @ self.label_sets_, 1)

    def _decide(self, X: Matrix) -> Bools:
        return self.label_sets_[self._set_probabilities(X).argmax(axis=1)]
