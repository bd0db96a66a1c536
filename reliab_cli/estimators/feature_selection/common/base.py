"""What the selectors share: validation, constant columns, ties, and sharing a count among views."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.estimators.feature_selection.common.parameters import (
    COUNT,
    WIDTHS,
    Requirement,
    check_parameters,
    one_of,
)
from reliab_cli.estimators.feature_selection.common.units import in_workable_units
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.errors import InputError


class RankingSelector(SelectorMixin, BaseEstimator):
    """A selector that scores every column without class labels, and keeps the best `n_selected`.

    `fit` sets `scores_` and `ranking_` (column numbers, best first). Constant columns are hidden from the
    method, get the worst score and rank last. Ties go to the earlier column.

    A method supplies `_learn`, a rule in `_rules` for each of its parameters, and `_fit_cost(n, d)`.
    """

    n_selected: int
    _scores: Floats
    _worst_score = 0.0
    _rules: ClassVar[dict[str, Requirement]] = {"n_selected": COUNT}
    # scikit-learn's sign that `_validate_params` works without data.
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Rank the columns of X (n, d), which holds the views side by side. y is ignored."""
        self._validate_params()
        data = validate_data(self, X, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2)
        data = data.toarray() if sparse.issparse(data) else data
        sizes = self._view_sizes_for(data)
        self._varies = np.ptp(data, axis=0) > 0
        if not self._varies.any():
            raise InputError("Every feature is constant, so none is better than another.")
        widths = np.add.reduceat(self._varies, np.cumsum([0, *sizes[:-1]]))
        self._view_varies = widths > 0
        edges = np.cumsum([0, *widths[self._view_varies]])
        varying = in_workable_units(np.ascontiguousarray(data[:, self._varies]))
        self._learn(varying, [slice(*pair) for pair in pairwise(edges)])
        self.scores_, self.ranking_ = self._rank_all(self.n_selected)
        return self

    def best_columns(self, count: int) -> Ints:
        """What a fit with `n_selected=count` would keep, best first, for any count up to `n_selected`."""
        check_is_fitted(self)
        return self._rank_all(count)[1][:count]

    @abstractmethod
    def _learn(self, X: Floats, views: list[slice]) -> None:
        """The method itself. X has no constant column, and no view is empty."""

    def _rank(self, count: int) -> tuple[Floats, Ints]:
        """The scores of the columns that `_learn` saw, and their order when `count` are wanted."""
        return self._scores, best_first(self._scores)

    def _rank_all(self, count: int) -> tuple[Floats, Ints]:
        learned, order = self._rank(count)
        ranking = np.concatenate([np.flatnonzero(self._varies)[order], np.flatnonzero(~self._varies)])
        return spread(learned, self._varies, self._worst_score), ranking

    def _validate_params(self) -> None:
        check_parameters(self.get_params(), self._rules)

    def _view_sizes_for(self, X: Floats) -> Sequence[int]:
        n_clusters, sizes = getattr(self, "n_clusters", None), getattr(self, "view_sizes", None)
        if n_clusters is not None and n_clusters > len(X):
            raise InputError(f"{len(X)} samples cannot form {n_clusters} clusters. Ask for fewer.")
        if sizes is not None and sum(sizes) != X.shape[1]:
            raise InputError(
                f"view_sizes adds up to {sum(sizes)}, but the data has {X.shape[1]} features. "
                "Give the width of each view as it reaches the selector."
            )
        return [X.shape[1]] if sizes is None else sizes

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_[: self.n_selected])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SingleViewSelector(RankingSelector):
    """A method that knows nothing of views.

    It sees them joined (`strategy="concatenation"`), or one at a time (`"separation"`). Then the ranking
    takes turns among the views, so that any count is shared among them by their widths.
    """

    strategy: str
    _smaller_is_better = False
    _rules = RankingSelector._rules | {
        "view_sizes": WIDTHS,
        "strategy": one_of("concatenation", "separation"),
    }

    @abstractmethod
    def _learn_part(self, X: Floats) -> Any:
        """The scores of X's columns, or whatever `_score_part` makes them from."""

    def _score_part(self, learned: Any, count: int) -> Floats:
        return learned

    def _learn(self, X: Floats, views: list[slice]) -> None:
        self._parts = views if self.strategy == "separation" else [slice(0, X.shape[1])]
        self._learned = [self._learn_part(X[:, part]) for part in self._parts]

    def _rank(self, count: int) -> tuple[Floats, Ints]:
        widths = [part.stop - part.start for part in self._parts]
        # Sainte-Laguë's rule: unlike rounded quotas, it never takes a place from a view as the count grows.
        turns = np.argsort(
            np.concatenate([(np.arange(width) + 0.5) / width for width in widths]), kind="stable"
        )
        shares = np.bincount(np.repeat(range(len(widths)), widths)[turns[:count]], minlength=len(widths))
        scores = [
            self._score_part(learned, share) for learned, share in zip(self._learned, shares, strict=True)
        ]
        orders = [
            part.start + best_first(-values if self._smaller_is_better else values)
            for part, values in zip(self._parts, scores, strict=True)
        ]
        return np.concatenate(scores), np.concatenate(orders)[turns]


def best_first(scores: Floats) -> Ints:
    """Positions by falling score. Scores that agree to 11 digits, as copied columns' do, are tied."""
    mantissas, exponents = np.frexp(scores)
    return np.argsort(-np.ldexp(np.round(mantissas * 2**36), exponents), kind="stable")


def spread(values: Floats, present: Bools, fill: float = 0.0) -> Floats:
    """Put the rows of `values` where `present` is true, and `fill` elsewhere."""
    result = np.full((len(present), *values.shape[1:]), fill)
    result[present] = values
    return result
