"""Dummy baselines that a selector has to beat: all features, and random features."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.estimators.constraints import Rules
from reliab_cli.estimators.feature_selection.common.selector_base import RankingSelector, operation_cost
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost, Workload
from reliab_cli.numerics.matrices import column_bounds
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost


class FixedSelector(DeclaresCost, SelectorMixin, BaseEstimator):
    """A selector that keeps every feature or none, whatever the data and however many are wanted."""

    _keeps: ClassVar[bool]

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        validate_data(self, X, accept_sparse="csr")
        return self

    def _fit_cost(self, n: int, d: int) -> Cost:
        return operation_cost(100 * n * d, 2 * n * d)

    def _cost(self, size: Workload) -> Cost:
        return operation_cost(100 * size.n_entries, 2 * size.n_entries)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.full(self.n_features_in_, self._keeps)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class AllFeatures(FixedSelector):
    """Keep every feature, however few are wanted: the baseline of not selecting at all.

    Attributes
    ----------
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import AllFeatures
    >>> AllFeatures().fit_transform(np.eye(4)).shape
    (4, 4)
    """

    _keeps = True


class RandomSelector(DeclaresCost, RankingSelector):
    """Keep features drawn at random from those that are not constant: the baseline of chance.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    random_state : int, RandomState instance or None, default=0
        Seeds the draw. A comparison draws anew for each k-means run, or for each fold.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        A number drawn from [0, 1) for each feature. The largest are kept.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import RandomSelector
    >>> RandomSelector(n_selected=2).fit_transform(np.eye(4)).shape
    (4, 2)
    """

    _parameter_constraints: ClassVar[Rules] = {
        **RankingSelector._parameter_constraints,
        "random_state": ["random_state"],
    }
    _draws_for_each_run = True

    def __init__(self, n_selected: int = 10, *, random_state: int | None = 0) -> None:
        self.n_selected = n_selected
        self.random_state = random_state

    def _fit_cost(self, n: int, d: int) -> Cost:
        return operation_cost(200 * n * d, 3 * n * d)

    def _cost(self, size: Workload) -> Cost:
        return operation_cost(200 * size.n_entries, 3 * size.n_entries)

    def _dense_rows(self, X: Matrix) -> Floats:
        # The draw depends only on which columns vary, so sparse data need not be made dense.
        return np.stack(column_bounds(X))

    def _learn(self, X: Floats, views: list[slice]) -> None:
        self._scores = check_random_state(self.random_state).uniform(size=X.shape[1])
