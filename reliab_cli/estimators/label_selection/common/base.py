"""The base class of the supervised selectors: validation, constant columns and labels, ties and limits."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.estimators.constraints import COUNT, Rules
from reliab_cli.estimators.feature_selection.common.selector_base import expand_rows
from reliab_cli.estimators.multilabel.common.base import label_sets
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost, Workload
from reliab_cli.numerics.matrices import as_dense, column_bounds, dense_if_filled
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError

MEMORY_LIMIT = 8e9  # bytes


class LabelSelector(DeclaresCost, SelectorMixin, BaseEstimator):
    """A selector that scores every column with the help of 0/1 labels, and keeps the best `n_selected`.

    `fit` sets `scores_` and `ranking_` (column numbers, best first). Constant columns and labels are hidden
    from the method; such columns get the worst score and rank last.

    A method supplies `_learn`, `_parameter_constraints` and `_cost`.
    """

    n_selected: int
    _worst_score = 0.0
    _parameter_constraints: ClassVar[Rules] = {"n_selected": [COUNT]}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the columns of X (n, d), dense or sparse, by 0/1 labels y (n, q) or by classes y (n,)."""
        self._validate_params()
        data, labels = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True, ensure_min_samples=2
        )
        if labels.ndim == 2:  # before sparse labels are made dense
            self._check_memory(8.0 * labels.shape[0] * labels.shape[1], data, labels)
        Y = _varying_labels(labels)
        data = dense_if_filled(data)
        self._varies = _varying_columns(data)
        if not self._varies.all():
            data = data[:, self._varies]
        positives = tuple(Y.sum(axis=0).tolist())
        size = Workload(len(Y), data.shape[1], data.size, positives, len(label_sets(Y)[0]))
        self._check_memory(self._cost(size).bytes, data, Y)
        scores, order = self._learn(data, Y)
        self.scores_ = expand_rows(scores, self._varies, self._worst_score)
        self.ranking_ = np.concatenate([np.flatnonzero(self._varies)[order], np.flatnonzero(~self._varies)])
        return self

    @abstractmethod
    def _learn(self, X: Matrix, Y: Bools) -> tuple[Floats, Ints]:
        """Return the columns' scores and their order. No column of X or Y is constant; X is read-only."""

    def _check_memory(self, needed: float, X: Matrix, Y: Bools) -> None:
        if needed > MEMORY_LIMIT:
            raise InputError(
                f"{type(self).__name__} needs about {math.ceil(needed / 1e9):,} GB for {X.shape[0]:,} rows, "
                f"{X.shape[1]:,} features and {Y.shape[1]:,} labels, and its limit is "
                f"{MEMORY_LIMIT / 1e9:.0f} GB. Give it fewer rows, features or labels."
            )

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_[: self.n_selected])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def by_score(scores: Floats) -> tuple[Floats, Ints]:
    """Return the scores and their order. Those that agree to 12 decimals of the largest are tied."""
    relative = scores / (np.abs(scores).max(initial=0) or 1.0)
    return scores, np.argsort(-np.round(relative, 12), kind="stable")


def _varying_columns(X: Matrix) -> Bools:
    low, high = column_bounds(X)
    if (too_wide := high / 2 - low / 2 > np.finfo(float).max / 2).any():
        raise InputError(f"The range of column {too_wide.argmax()} is too wide to compute with. Rescale it.")
    if (low == high).all():
        raise InputError("Every feature is constant, so none is better than another.")
    return low < high


def _varying_labels(y: Any) -> Bools:
    if y.ndim == 1:
        y = LabelBinarizer().fit_transform(y)
    values = sparse.coo_array(y).tocsr().data if sparse.issparse(y) else y
    if (is_other := (values != 0) & (values != 1)).any():
        raise InputError(
            f"y holds {values[is_other].tolist()[0]!r}, but must be a 0/1 matrix with a column for each "
            "label. MultiLabelBinarizer makes such a matrix."
        )
    Y = as_dense(y.astype(np.bool_))
    varies = Y.any(axis=0) & ~Y.all(axis=0)
    if not varies.any():
        raise InputError(
            "Every label is constant, as if all rows were of one class, so no feature tells of any."
        )
    return np.ascontiguousarray(Y[:, varies])
