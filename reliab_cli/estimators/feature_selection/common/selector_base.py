"""The selectors' base classes (validation, constant columns, ties, views), and their cost estimates."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.estimators.constraints import COUNT, Rules, one_of
from reliab_cli.estimators.feature_selection.common.feature_scaling import in_workable_units
from reliab_cli.numerics.graphs.eigen import DENSE_LIMIT
from reliab_cli.numerics.matrices import as_dense
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

_SECONDS_PER_PRODUCT = 5e-11  # one multiplication and addition within a large matrix product


class RankingSelector(SelectorMixin, BaseEstimator):
    """A selector that scores every column without class labels, and keeps the best `n_selected`.

    `fit` sets `scores_` and `ranking_` (column numbers, best first). Constant columns are hidden from the
    method, get the worst score and rank last. Ties go to the earlier column.

    A method supplies `_learn`, `_parameter_constraints`, and `_fit_cost(n, d)`.
    """

    n_selected: int
    _scores: Floats
    _worst_score = 0.0
    _parameter_constraints: ClassVar[Rules] = {"n_selected": [COUNT]}

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Rank the columns of X (n, d), which holds the views side by side. y is ignored."""
        self._validate_params()
        data = validate_data(self, X, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2)
        data = self._dense_rows(data)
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
        """Return the columns that a fit for `count` ≤ `n_selected` features would keep, best first."""
        check_is_fitted(self)
        return self._rank_all(count)[1][:count]

    @abstractmethod
    def _learn(self, X: Floats, views: list[slice]) -> None:
        """Run the method. X has no constant column, and no view is empty."""

    def _dense_rows(self, X: Matrix) -> Floats:
        """Return the rows that the method learns from."""
        return as_dense(X)

    def _rank(self, count: int) -> tuple[Floats, Ints]:
        """Return the scores of the columns that `_learn` saw, and their order when `count` are wanted."""
        return self._scores, best_first(self._scores)

    def _rank_all(self, count: int) -> tuple[Floats, Ints]:
        learned, order = self._rank(count)
        ranking = np.concatenate([np.flatnonzero(self._varies)[order], np.flatnonzero(~self._varies)])
        return expand_rows(learned, self._varies, self._worst_score), ranking

    def _view_sizes_for(self, X: Floats) -> Sequence[int]:
        n_clusters, sizes = getattr(self, "n_clusters", None), getattr(self, "view_sizes", None)
        if n_clusters is not None and n_clusters > len(X):
            raise InputError(f"{len(X)} samples cannot form {n_clusters} clusters. Ask for fewer.")
        return checked_view_sizes(sizes, X.shape[1])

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
    _parameter_constraints: ClassVar[Rules] = {
        **RankingSelector._parameter_constraints,
        "view_sizes": ["array-like", None],
        "strategy": [one_of("concatenation", "separation")],
    }

    @abstractmethod
    def _learn_part(self, X: Floats) -> Any:
        """Fit one part of the data. Return its columns' scores, or what `_score_part` computes them from."""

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
        counts = np.bincount(np.repeat(range(len(widths)), widths)[turns[:count]], minlength=len(widths))
        scores = [
            self._score_part(learned, wanted) for learned, wanted in zip(self._learned, counts, strict=True)
        ]
        orders = [
            part.start + best_first(-values if self._smaller_is_better else values)
            for part, values in zip(self._parts, scores, strict=True)
        ]
        return np.concatenate(scores), np.concatenate(orders)[turns]


def checked_view_sizes(sizes: Sequence[int] | None, n_features: int) -> Sequence[int]:
    """Return the views' widths, which must add up to the number of features. None means one view."""
    if sizes is None:
        return [n_features]
    if not all(isinstance(size, Integral) and int(size) > 0 for size in sizes):
        raise InputError(f"view_sizes is {sizes!r}, but must be a list of the views' widths.")
    if sum(sizes) != n_features:
        raise InputError(
            f"view_sizes adds up to {sum(sizes)}, but the data has {n_features} features. "
            "Give the width of each view as it reaches the selector."
        )
    return sizes


def best_first(scores: Floats) -> Ints:
    """Sort positions by falling score. Scores that agree to 11 digits, as copied columns' do, are tied."""
    mantissas, exponents = np.frexp(scores)
    return np.argsort(-np.ldexp(np.round(mantissas * 2**36), exponents), kind="stable")


def expand_rows(values: Floats, present: Bools, fill: float = 0.0) -> Floats:
    """Put the rows of `values` where `present` is true, and `fill` elsewhere."""
    result = np.full((len(present), *values.shape[1:]), fill)
    result[present] = values
    return result


def selection_cost(selector: Any, n: int, d: int) -> Cost:
    """Estimate the cost of a fit on n samples with d features. For a user's selector this is a guess."""
    if hasattr(selector, "_fit_cost"):
        return selector._fit_cost(n, d)
    return Cost(2e-9 * (n * d + 10 * min(n, d) ** 2) * min(n, d), 8 * (6 * n * d + 4 * n * n))


def operation_cost(products: float, floats: float) -> Cost:
    """Convert a count of multiplications, and of numbers held at once, into seconds and bytes."""
    return Cost(_SECONDS_PER_PRODUCT * products, 8 * floats)


def graph_products(n: int, d: int) -> float:
    """Count the multiplications for preparing the data and finding each sample's neighbours."""
    return n * n * (d + 100) + 500 * n * d


def solve_products(n: int, d: int) -> float:
    """Count the multiplications of one ridge regression, solved in the smaller of n and d."""
    return (n * d + min(n, d) ** 2) * min(n, d) + 200 * n * d


def spectrum_size(n: int) -> int:
    """Return the order of the dense eigenproblem that costs as much as a graph's eigenvectors."""
    return min(n, DENSE_LIMIT)
