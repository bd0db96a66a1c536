"""What a selector has to beat: keeping everything, and choosing blindly."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.arrays import Bools, Floats
from reliab_cli.multiview.common.base import RankingSelector


class AllFeatures(SelectorMixin, BaseEstimator):
    """Keep every feature, however few are wanted."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        validate_data(self, X, accept_sparse="csr")
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.ones(self.n_features_in_, dtype=bool)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class RandomSelector(RankingSelector):
    """Keep features drawn at random from those that are not constant."""

    _draws_for_each_run = True

    def __init__(self, n_selected: int = 10, *, random_state: int | None = 0) -> None:
        self.n_selected = n_selected
        self.random_state = random_state

    def _learn(self, X: Floats, views: list[slice]) -> None:
        self._scores = check_random_state(self.random_state).uniform(size=X.shape[1])
