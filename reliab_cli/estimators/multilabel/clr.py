"""Calibrated label ranking (Fürnkranz, Hüllermeier, Loza Mencía and Brinker, 2008)."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.dummy import DummyClassifier

from reliab_cli.estimators.constraints import (
    Rules,
)
from reliab_cli.estimators.multilabel.br import BinaryRelevance
from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.base_learner import NominalGroups, fit_clone, probability_of_true
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.weka.logistic import count_disagreements, fit_pairs
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost


class CalibratedLabelRanking(BinaryRelevance):
    """Calibrated label ranking: binary relevance, plus a model for each pair of labels.

    A label's score is its number of votes, divided by the number of labels.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The base learner. By default it is Weka's logistic model, with almost no penalty.
    empty_pair_fault : bool, default=False
        As in MULAN 1.5.0, let no pair vote after the first that has no training rows.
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
    pairs_ : ndarray of shape (n_pairs, 2)
        The pairs of labels that vote.
    pair_coefficients_ : sparse array of shape (n_pairs, n_features + 1)
        Each pair's weights in favour of its first label, with the intercept last.
    pair_estimators_ : list
        Each pair's fitted model, in place of `pair_coefficients_` if `estimator` is given.
    n_iter_ : ndarray of int
        Each model's iterations, with the default base learner.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Fürnkranz, Hüllermeier, Loza Mencía and Brinker, 2008.

    Examples
    --------
    >>> from reliab_cli import CalibratedLabelRanking, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = CalibratedLabelRanking(max_iter=20).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    >>> len(model.pairs_)
    15
    """

    _parameter_constraints: ClassVar[Rules] = {
        **BinaryRelevance._parameter_constraints,
        "empty_pair_fault": ["boolean"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        **BinaryRelevance._arrays,
        "pairs_": ArraySpec("pairs 2", "q"),
        "pair_coefficients_": ArraySpec("pairs d+1"),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        empty_pair_fault: bool = False,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator,
            max_iter=max_iter,
            dtype=dtype,
            nominal_groups=nominal_groups,
            random_state=random_state,
        )
        self.empty_pair_fault = empty_pair_fault

    def _cost(self, size: Workload) -> Cost:
        n_pairs, density = size.n_labels * (size.n_labels - 1) / 2, size.label_density
        pairs = self._cost_of_models(size, n_pairs, min(1.0, 2 * density), min(1.0, 4.5 * density))
        return pairs._replace(seconds=super()._cost(size).seconds + pairs.seconds)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q)."""
        features, Y = self._check_training_rows(X, y)
        self._fit(features, Y)
        self._fit_pairs(features, Y)
        return self

    def _fit_pairs(self, X: Matrix, Y: Bools) -> None:
        pairs = np.column_stack(np.triu_indices(Y.shape[1], k=1))
        has_rows = count_disagreements(Y)[pairs[:, 0], pairs[:, 1]] > 0
        self.pairs_ = pairs[np.logical_and.accumulate(has_rows) if self.empty_pair_fault else has_rows]
        if self.estimator is None:
            self.pair_coefficients_, n_iter = fit_pairs(
                as_csr(X), Y, self.pairs_, self._nominals(), self._solver_options()
            )
            self.n_iter_ = np.concatenate([self.n_iter_, n_iter])
        else:
            self.pair_estimators_ = [
                self._fit_pair(X, Y[:, first], Y[:, second]) for first, second in self.pairs_
            ]

    def _fit_pair(self, X: Matrix, first: Bools, second: Bools) -> Any:
        rows = np.flatnonzero(first != second)
        try:
            model = fit_clone(self.estimator, X[rows], first[rows], self.random_state)
            probability_of_true(model, X[:1])
        except ValueError:
            # The learner has fitted BR, so it is the pair's few rows that it refuses, as kNN does.
            return fit_clone(DummyClassifier(), X[rows], first[rows], None)
        return model

    def _first_wins(self, X: Matrix, pairs: slice) -> Bools:
        """Tell, for each row and each of these pairs, whether the pair votes for its first label."""
        if self.estimator is None:
            return linear_logits(X, self.pair_coefficients_[pairs]) >= 0
        return np.column_stack(
            [probability_of_true(model, X) >= 0.5 for model in self.pair_estimators_[pairs]]
        )

    def _votes(self, X: Matrix) -> tuple[Ints, Ints]:
        """Count the labels' votes (n, q) and the virtual label's (n, 1)."""
        relevant = super()._probabilities(X) >= 0.5
        votes = relevant.T.astype(np.int32, order="C")
        labels, starts, counts = np.unique(self.pairs_[:, 0], return_index=True, return_counts=True)
        for label, start, count in zip(labels, starts, counts, strict=True):
            pairs = slice(start, start + count)
            wins = self._first_wins(X, pairs).T
            votes[label] += wins.sum(axis=0)
            votes[self.pairs_[pairs, 1]] += ~wins
        return votes.T, (~relevant).sum(axis=1, keepdims=True)

    def _probabilities(self, X: Matrix) -> Floats:
        return self._votes(X)[0] / len(self.classes_)

    def _decide(self, X: Matrix) -> Bools:
        votes, virtual = self._votes(X)
        return votes >= virtual
