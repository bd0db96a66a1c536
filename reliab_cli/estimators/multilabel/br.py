"""Binary relevance (Boutell, Luo, Shen and Brown, 2004)."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.base_learner import (
    NominalGroups,
    Transformation,
    fit_clone,
    probability_of_true,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import check_observed, labels_by_known_rows
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.weka.logistic import fit_binary
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost


class BinaryRelevance(Transformation):
    """Binary relevance: one binary model for each label.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The base learner. By default it is Weka's logistic model, with almost no penalty.
    max_iter : int, default=1000
        The most iterations of the default base learner.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the default base learner. "float32" is faster on large data.
    nominal_groups : list of lists of int, default=None
        The column numbers of each nominal feature, so that identifiers can be dropped as Weka drops them.
    random_state : int, RandomState or None, default=None
        Seeds a base learner that has no seed of its own.

    Attributes
    ----------
    coefficients_ : ndarray of shape (n_labels, n_features + 1)
        Each label's weights, with the intercept last.
    estimators_ : list
        Each label's fitted model, in place of `coefficients_` if `estimator` is given.
    n_iter_ : ndarray of int
        Each model's iterations, with the default base learner.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Boutell, Luo, Shen and Brown, 2004.

    Examples
    --------
    >>> from reliab_cli import BinaryRelevance, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = BinaryRelevance().fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _family = "br"
    _arrays: ClassVar[dict[str, ArraySpec]] = {"coefficients_": ArraySpec("q d+1")}

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_iter = max_iter
        self.dtype = dtype
        self.nominal_groups = nominal_groups
        self.random_state = random_state

    _passes_all_rows = True  # to a base learner, whose own folds can therefore be set

    def _cost(self, size: Workload) -> Cost:
        return self._cost_of_models(size, size.n_labels)

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Entries of y where `observed` (n, q) is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        self._fit(features, Y, known)
        return self

    def _fit(self, X: Matrix, Y: Bools, known: Bools | None = None) -> None:
        if self.estimator is not None:
            self.estimators_: list[Any] = [None] * Y.shape[1]
            for rows, labels in labels_by_known_rows(Y, known):
                for label in labels:
                    self.estimators_[label] = fit_clone(
                        self.estimator, X[rows], Y[rows, label], self.random_state
                    )
            return
        features, nominals, options = as_csr(X), self._nominals(), self._solver_options()
        self.coefficients_ = np.empty((Y.shape[1], X.shape[1] + 1))
        self.n_iter_ = np.empty(Y.shape[1], np.int64)
        for rows, labels in labels_by_known_rows(Y, known):
            self.coefficients_[labels], self.n_iter_[labels] = once(
                fit_binary, features[rows], Y[rows][:, labels], nominals, options
            )

    def _probabilities(self, X: Matrix) -> Floats:
        if self.estimator is None:
            return expit(linear_logits(X, self.coefficients_))
        return np.column_stack([probability_of_true(model, X) for model in self.estimators_])
