"""PPT+MI: the pruned problem transformation, then mutual information."""

import warnings
from typing import ClassVar

import numpy as np
from scipy import sparse

from reliab_cli.estimators.constraints import COUNT, TWO_OR_MORE, Rules
from reliab_cli.estimators.label_selection.common.base import LabelSelector, by_score
from reliab_cli.estimators.label_selection.common.binning import (
    BinnedFeatures,
    column_blocks,
    counting_cost,
    counting_dtype,
    entropy_terms,
)
from reliab_cli.estimators.multilabel.common.base import label_sets
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_FEW_CLASSES = 64


class PPTMI(LabelSelector):
    """Score each binned feature by its mutual information with the frequent sets of labels [1]_.

    Each set of labels, the empty one too, is a class. The features are binned on all rows, and the rows of
    rare classes are then dropped.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_bins : int, default=3
        Bins of equal width into which each feature is cut.
    min_class_size : int, default=6
        A class with fewer rows is dropped. If fewer than two classes would remain, this is lowered until
        two do, with a warning.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The mutual information with the class, in bits.
    min_class_size_ : int
        The size that was used.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Doquire and Verleysen, 2011.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import PPTMI
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> PPTMI(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _parameter_constraints: ClassVar[Rules] = {
        **LabelSelector._parameter_constraints,
        "n_bins": [TWO_OR_MORE],
        "min_class_size": [COUNT],
    }

    def __init__(self, n_selected: int = 10, *, n_bins: int = 3, min_class_size: int = 6) -> None:
        self.n_selected = n_selected
        self.n_bins = n_bins
        self.min_class_size = min_class_size

    def _cost(self, size: Workload) -> Cost:
        return counting_cost(size, self.n_bins, min(size.n_label_sets, size.n_rows / self.min_class_size))

    def _learn(self, X: Matrix, Y: Bools) -> tuple[Floats, Ints]:
        _, classes = label_sets(Y)
        sizes = np.bincount(classes)
        self.min_class_size_ = min(self.min_class_size, int(np.sort(sizes)[-2]))
        if self.min_class_size_ < self.min_class_size:
            warnings.warn(
                f"PPT+MI found fewer than two sets of labels with {self.min_class_size} rows, so it keeps "
                f"those with {self.min_class_size_}. Its ranking may say little about the labels.",
                stacklevel=3,
            )
        kept = np.flatnonzero(sizes >= self.min_class_size_)
        members, terms, scores = _indicators(classes, kept), entropy_terms(sizes[kept].sum()), []
        for block in column_blocks(X, self.n_bins * len(kept)):
            tables = BinnedFeatures(block, self.n_bins).tables(members)
            scores.append(terms[tables.sum(axis=2)].sum(axis=0) - terms.take(tables).sum(axis=(0, 2)))
        return by_score(np.maximum(np.concatenate(scores) + terms[sizes[kept]].sum(), 0))


def _indicators(classes: Ints, kept: Ints) -> Matrix:
    """Mark the rows of each kept class, (n, kept), in the form that multiplies faster."""
    n, dtype = len(classes), counting_dtype(len(classes))
    if len(kept) <= _FEW_CLASSES:
        return (classes[:, None] == kept).astype(dtype)
    return sparse.csr_array((np.ones(n, dtype), (np.arange(n), classes)))[:, kept]
