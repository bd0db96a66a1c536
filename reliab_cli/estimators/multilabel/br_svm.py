"""Binary relevance (Boutell, Luo, Shen and Brown, 2004) with linear support vector machines."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from reliab_cli.estimators.constraints import TWO_OR_MORE, Rules, one_of
from reliab_cli.estimators.multilabel.common.base import draw_seed, linear_logits
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.margins import MARGIN_ARRAYS, MarginClassifier, constant_labels
from reliab_cli.estimators.multilabel.common.self_tuning import (
    Grid,
    check_groups,
    choose_setting,
    grid_values,
)
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    labels_by_known_rows,
    mask_of_rows,
    training_entries,
)
from reliab_cli.numerics.matrices import as_csr, with_short_indices
from reliab_cli.preprocessing.scaling import balanced, shift_and_scale
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_ENTRY_SECONDS = 2e-7  # per non-zero of X, for one model
_CONSTANT_MARGIN = 5.0  # beyond what other labels' margins usually reach
# LIBLINEAR penalises the intercept as the weight of a constant feature. A larger feature makes that slight.
_INTERCEPT_FEATURE = 3.0


class BinaryRelevanceSVM(MarginClassifier):
    """A linear support vector machine for each label, by LIBLINEAR.

    Features are scaled as for `TunedBinaryRelevance`. `decision_function` gives the margins, and
    `predict_proba` a logistic function of them, which is not calibrated.

    Parameters
    ----------
    C : float or list of float, default=(0.001, 0.01, 0.1, 1.0)
        Weight of the loss, the same for all labels. A list is chosen from.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The loss, as in scikit-learn's `LinearSVC`.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists, by average precision plus micro-F1.
    random_state : int, RandomState or None, default=None
        Draws the inner folds, and the solver's order of the rows.

    Attributes
    ----------
    best_params_ : dict
        The chosen `C`.
    coefficients_ : ndarray of shape (n_labels, n_features + 1)
        Each label's weights, with the intercept last.
    constant_labels_ : ndarray of shape (n_labels,)
        -1 for a label that no training row has, 1 for one that none lacks, else 0. The first two are
        predicted as they were.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Boutell, Luo, Shen and Brown, 2004.
    .. [2] LIBLINEAR, through scikit-learn's `LinearSVC`.

    Examples
    --------
    >>> from reliab_cli import BinaryRelevanceSVM, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = BinaryRelevanceSVM(C=0.01, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _targets = (-1, 1)
    _is_thread_safe = False  # LIBLINEAR has one generator for all threads
    _parameter_constraints: ClassVar[Rules] = {
        "loss": [one_of("hinge", "squared_hinge")],
        "inner_folds": [TWO_OR_MORE],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = MARGIN_ARRAYS

    def __init__(
        self,
        *,
        C: Grid = (0.001, 0.01, 0.1, 1.0),
        loss: str = "squared_hinge",
        inner_folds: int = 3,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        self._choices()

    def _choices(self) -> list[float]:
        return grid_values("C", self.C, zero_allowed=False)

    def _cost(self, size: Workload) -> Cost:
        n_choices = len(self._choices())
        n_models = size.n_labels * (1 + (n_choices > 1) * n_choices * (self.inner_folds - 1))
        return Cost(
            n_models * (1e-3 + size.n_entries * _ENTRY_SECONDS),
            size.data_bytes + 32.0 * size.n_labels * size.n_features,
        )

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, observed: ArrayLike | None = None
    ) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together. Entries of y where `observed` (n, q)
        is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        rows, choices, groups = as_csr(features), self._choices(), check_groups(groups, len(Y))

        def candidates(train: Ints, held_out: Ints) -> Iterator[tuple[Floats, Bools]]:
            for coefficients in self._fit_each(rows[train], Y[train], mask_of_rows(known, train), choices):
                margins = linear_logits(rows[held_out], coefficients)
                yield margins, self._passes_threshold(margins)

        best = choices[
            choose_setting(candidates, len(choices), Y, self.inner_folds, self.random_state, groups, known)
        ]
        self.best_params_ = {"C": best}
        self.constant_labels_ = constant_labels(Y, ~Y & training_entries(Y, known))
        (self.coefficients_,) = self._fit_each(rows, Y, known, [best])
        return self

    def _fit_each(
        self, X: sparse.csr_array, Y: Bools, known: Bools | None, choices: list[float]
    ) -> Iterator[Floats]:
        """Yield the coefficients (q, d + 1) for each C."""
        scaling, constants = balanced(X), constant_labels(Y, ~Y & training_entries(Y, known))
        kept = X[:, scaling.columns]
        # Centring a column with few non-zeros would fill it, and its mean is small as it is.
        is_filled = np.bincount(kept.indices, minlength=kept.shape[1]) > len(Y) / 2
        scaling = scaling._replace(offset=scaling.offset * is_filled)
        points = shift_and_scale(kept, scaling.offset / scaling.factors, scaling.factors)
        if not len(scaling.columns):  # LIBLINEAR wants a feature
            points = sparse.csr_array((len(Y), 1))
        points, seed = with_short_indices(points), draw_seed(self.random_state)
        for C in choices:
            model = LinearSVC(C=C, loss=self.loss, intercept_scaling=_INTERCEPT_FEATURE, random_state=seed)
            coefficients = np.zeros((Y.shape[1], len(scaling.columns) + 1))
            coefficients[:, -1] = _CONSTANT_MARGIN * constants
            # Its advice, to raise a limit that is no parameter here, would come for every label and fold.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                for rows, labels in labels_by_known_rows(Y, known):
                    known_points = points[rows]
                    for label in labels[constants[labels] == 0]:
                        model.fit(known_points, Y[rows, label])
                        weights = model.coef_[0, : len(scaling.columns)]
                        coefficients[label] = np.append(weights, model.intercept_)
            yield scaling.unscale(coefficients)

    def _scores(self, X: Matrix) -> Floats:
        return linear_logits(X, self.coefficients_)
