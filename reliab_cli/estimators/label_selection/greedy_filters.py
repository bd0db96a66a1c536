"""PMU, D2F and SCLS: filters that pick one feature at a time, by mutual information.

With S the features picked so far, each takes the feature f with the largest J. Their terms are
R(f) = Σ_l I(f; y_l) and T(f, s) = Σ_l I(f; s; y_l), where I(a; b; c) = I(a; b) − I(a; b | c).
"""

from abc import abstractmethod
from collections.abc import Generator
from typing import ClassVar, TypeAlias

import numpy as np

from reliab_cli.estimators.constraints import TWO_OR_MORE, Rules
from reliab_cli.estimators.label_selection.common.base import LabelSelector, by_score
from reliab_cli.estimators.label_selection.common.binning import (
    BinnedFeatures,
    counting_cost,
)
from reliab_cli.estimators.label_selection.common.information import LabelInformation
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

Criterion: TypeAlias = Generator[Floats, int, None]  # yields every feature's J, and is sent the next pick

_TIED = 1e-10


class GreedyFilter(LabelSelector):
    """The search. A method supplies `_criterion`."""

    _worst_score = -np.inf
    _parameter_constraints: ClassVar[Rules] = {
        **LabelSelector._parameter_constraints,
        "n_bins": [TWO_OR_MORE],
    }

    def __init__(self, n_selected: int = 10, *, n_bins: int = 3) -> None:
        self.n_selected = n_selected
        self.n_bins = n_bins

    @abstractmethod
    def _criterion(self, features: BinnedFeatures, Y: Bools) -> Criterion:
        """Yield J for an empty S, and again after each pick that is sent."""

    def _learn(self, X: Matrix, Y: Bools) -> tuple[Floats, Ints]:
        criterion = self._criterion(BinnedFeatures(X, self.n_bins), Y)
        scores, is_left = np.empty(X.shape[1]), np.ones(X.shape[1], np.bool_)
        picks: list[int] = []
        for _ in range(min(self.n_selected, X.shape[1])):
            values = criterion.send(picks[-1]) if picks else next(criterion)
            scores[is_left] = values[is_left]
            picks.append(int(np.argmax(is_left & (scores >= scores[is_left].max() - _TIED))))
            is_left[picks[-1]] = False
        return scores, np.concatenate([picks, np.flatnonzero(is_left)[by_score(scores[is_left])[1]]])

    def _search_cost(self, size: Workload, n_steps: int, n_groups: int) -> Cost:
        once = counting_cost(size, self.n_bins, size.n_labels + 1, held=np.inf)
        is_sparse = size.n_entries < DENSE_FROM * size.n_rows * size.n_features
        cells = size.n_features * n_groups * (self.n_bins - is_sparse) ** 2
        step = 2e-4 + 4e-9 * cells + size.n_entries * (1e-10 if is_sparse else 1e-9)
        tables = 8.0 * self.n_bins**2 * size.n_features * n_groups
        return Cost(once.seconds + n_steps * step, once.bytes + tables)


class PMU(GreedyFilter):
    """Pick features by their information on labels and on pairs of labels, less their redundancy [1]_.

    J = R(f) − Σ_{l<m} I(f; y_l; y_m) − Σ_{s∈S} T(f, s), as in the authors' code.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep. The search stops there, and the others follow by their J in its last step.
    n_bins : int, default=3
        Bins of equal width into which each feature is cut.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        J, in bits, when the feature was picked, or else in the last step. It need not fall along the ranking.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Lee and Kim, Pattern Recognition Letters, 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import PMU
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> PMU(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    def _cost(self, size: Workload) -> Cost:
        return self._search_cost(
            size, min(self.n_selected, size.n_features) + size.n_labels, size.n_labels + 1
        )

    def _criterion(self, features: BinnedFeatures, Y: Bools) -> Criterion:
        information = LabelInformation(features, Y)
        relevance = information.relevance
        # Σ_l T(f, y_l) has each pair of labels twice, and I(f; y_l; y_l) = I(f; y_l) once.
        pairs = (sum(information.given([np.flatnonzero(label)])[1] for label in Y.T) - relevance) / 2
        values = relevance - pairs
        while True:
            pick = yield values
            values = values - information.given(features.rows_by_code(pick))[1]


class D2F(GreedyFilter):
    """Pick features by their information on the labels, less what they share of it with earlier picks [1]_.

    J = R(f) − Σ_{s∈S} T(f, s).

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep. The search stops there, and the others follow by their J in its last step.
    n_bins : int, default=3
        Bins of equal width into which each feature is cut.
    as_released : bool, default=False
        Follow the authors' program, which subtracts the whole sum again in every step. The j-th pick's T
        then counts once for each step since.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        J, in bits, when the feature was picked, or else in the last step. It need not fall along the ranking.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Lee and Kim, Expert Systems with Applications, 2015.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import D2F
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> D2F(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **GreedyFilter._parameter_constraints,
        "as_released": ["boolean"],
    }

    def __init__(self, n_selected: int = 10, *, n_bins: int = 3, as_released: bool = False) -> None:
        super().__init__(n_selected, n_bins=n_bins)
        self.as_released = as_released

    def _cost(self, size: Workload) -> Cost:
        return self._search_cost(size, min(self.n_selected, size.n_features), size.n_labels + 1)

    def _criterion(self, features: BinnedFeatures, Y: Bools) -> Criterion:
        information = LabelInformation(features, Y)
        values, redundancy = information.relevance, np.zeros(features.n_features)
        while True:
            pick = yield values
            redundancy += information.given(features.rows_by_code(pick))[1]
            values = (values if self.as_released else information.relevance) - redundancy


class SCLS(GreedyFilter):
    """Pick features by their information on the labels, scaled by how little earlier picks tell of them [1]_.

    J = R(f) · (1 − Σ_{s∈S} I(f; s) / H(f)). After many picks the bracket turns negative, and the method then
    favours the less relevant features.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep. The search stops there, and the others follow by their J in its last step.
    n_bins : int, default=3
        Bins of equal width into which each feature is cut.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        J, in bits, when the feature was picked, or else in the last step. It need not fall along the ranking.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Lee and Kim, Pattern Recognition, 2017.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import SCLS
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> SCLS(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    def _cost(self, size: Workload) -> Cost:
        return self._search_cost(size, min(self.n_selected, size.n_features), 1)

    def _criterion(self, features: BinnedFeatures, Y: Bools) -> Criterion:
        relevance = LabelInformation(features, Y).relevance
        unlabelled = LabelInformation(features, Y[:, :0])
        # A column whose values differ only in their last bit may fall into one bin.
        entropy = np.where(unlabelled.entropy > 0, unlabelled.entropy, 1)
        shared = np.zeros(features.n_features)
        while True:
            pick = yield relevance * (1 - shared / entropy)
            shared += unlabelled.given(features.rows_by_code(pick))[0]
