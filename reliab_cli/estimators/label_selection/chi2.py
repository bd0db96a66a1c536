"""The χ² filter."""

from typing import ClassVar

import numpy as np

from reliab_cli.estimators.constraints import TWO_OR_MORE, Rules
from reliab_cli.estimators.label_selection.common.base import LabelSelector, by_score
from reliab_cli.estimators.label_selection.common.binning import (
    BinnedFeatures,
    column_blocks,
    counting_cost,
    with_all_rows,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost


class ChiSquared(LabelSelector):
    """Score each binned feature by its largest χ² statistic against a label [1]_.

    This is Pearson's statistic of the table of bins against the label, without a continuity correction.
    scikit-learn's `chi2` is another: it sums a feature's values, and ignores the rows where it is zero.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_bins : int, default=3
        Bins of equal width into which each feature is cut.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The largest statistic over the labels.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Spolaôr and Tsoumakas, BioASQ workshop, 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import ChiSquared
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> ChiSquared(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **LabelSelector._parameter_constraints,
        "n_bins": [TWO_OR_MORE],
    }

    def __init__(self, n_selected: int = 10, *, n_bins: int = 3) -> None:
        self.n_selected = n_selected
        self.n_bins = n_bins

    def _cost(self, size: Workload) -> Cost:
        return counting_cost(size, self.n_bins, size.n_labels + 1)

    def _learn(self, X: Matrix, Y: Bools) -> tuple[Floats, Ints]:
        blocks = (BinnedFeatures(block, self.n_bins) for block in column_blocks(X, self.n_bins * Y.shape[1]))
        return by_score(np.concatenate([chi_squared(features, Y).max(axis=1) for features in blocks]))


def chi_squared(features: BinnedFeatures, Y: Bools) -> Floats:
    """Compute the statistic of each feature and label, (d, q). A code that no row has adds nothing."""
    n, positives = len(Y), Y.sum(axis=0)
    tables = features.tables(with_all_rows(Y, features.dtype))
    with_code, with_both = tables[:, :, :1], tables[:, :, 1:]
    excess = (n * with_both - with_code * positives).astype(np.float64)  # n times (seen − expected)
    return (excess**2 / np.maximum(with_code, 1)).sum(axis=0) / (positives * (n - positives))
