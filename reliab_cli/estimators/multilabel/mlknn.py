"""ML-kNN (Zhang and Zhou, 2007)."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.metrics import pairwise_distances_chunked

from reliab_cli.estimators.constraints import COUNT, POSITIVE, Rules
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import ENTRY_SECONDS, Workload
from reliab_cli.estimators.multilabel.common.self_tuning import check_groups
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.matrices import as_csr, for_distances
from reliab_cli.preprocessing.scaling import unit_range
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

DISTANCE_DECIMALS = 9  # of a squared distance, so that rounding errors do not decide among equal ones


class MLkNN(MultiLabelClassifier):
    """Multi-label k-nearest neighbours: a label's posterior, given how many neighbours have it.

    Distances are Euclidean, on features scaled to [0, 1]; of equally near rows the earlier ones count.

    Parameters
    ----------
    n_neighbors : int, default=10
        The rows that count.
    smoothing : float, default=1.0
        Added to every count from which a probability is estimated.

    Attributes
    ----------
    factors_ : ndarray of shape (n_features,)
        One over each feature's range; 0 for a constant one.
    points_ : sparse array of shape (n_rows, n_features)
        The scaled training rows.
    labels_ : ndarray of shape (n_rows, n_labels)
        Their labels.
    posteriors_ : ndarray of shape (n_labels, n_neighbors + 1)
        Each label's probability for each count among the neighbours.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Zhang and Zhou, 2007.

    Examples
    --------
    >>> from reliab_cli import MLkNN, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = MLkNN().fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        "n_neighbors": [COUNT],
        "smoothing": [POSITIVE],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "factors_": ArraySpec("d"),
        "points_": ArraySpec("rows d"),
        "labels_": ArraySpec("rows q"),
        "posteriors_": ArraySpec("q counts"),
    }

    def __init__(self, *, n_neighbors: int = 10, smoothing: float = 1.0) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing

    def _cost(self, size: Workload) -> Cost:
        return Cost(
            size.n_rows**2 * (1e-7 + size.n_features * ENTRY_SECONDS),
            size.data_bytes + min(2**29, 40.0 * size.n_rows**2),
        )

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) do not count as each other's neighbours.
        """
        features, Y = self._check_training_rows(X, y)
        groups = check_groups(groups, len(Y))
        if groups is None:
            groups = np.arange(len(Y))
        self.factors_ = range_factors(features)
        self.points_, self.labels_ = scaled(features, self.factors_), Y
        k = usable_neighbours(self.n_neighbors, groups)
        counts = once(_count_neighbours, self.points_, Y, self.points_, k, groups)
        self.posteriors_ = posteriors(counts, Y, k, self.smoothing)
        return self

    def _probabilities(self, X: Matrix) -> Floats:
        k = self.posteriors_.shape[1] - 1
        counts = once(_count_neighbours, self.points_, self.labels_, scaled(X, self.factors_), k)
        return self.posteriors_[np.arange(len(self.posteriors_)), counts]


def range_factors(X: Matrix) -> Floats:
    """Compute one over each column's range, and 0 for a constant one."""
    scaling, factors = unit_range(as_csr(X)), np.zeros(X.shape[1])
    factors[scaling.columns] = scaling.factors
    return factors


def scaled(X: Matrix, factors: Floats) -> sparse.csr_array:
    return as_csr(as_csr(X) @ sparse.diags_array(factors))


def usable_neighbours(wanted: int, groups: Ints) -> int:
    """Limit the neighbours to as many as every training row has outside its group."""
    return min(wanted, len(groups) - int(np.bincount(groups).max()))


def posteriors(counts: Ints, Y: Bools, k: int, smoothing: float) -> Floats:
    """Estimate each label's probability for each count among k neighbours, (q, k + 1).

    counts: (n, q), how many of each training row's neighbours have the label.
    """
    q, s = Y.shape[1], smoothing
    cells = counts + (k + 1) * np.arange(q)
    with_label = np.bincount(cells[Y], minlength=q * (k + 1))
    joint = []
    for seen in (with_label, np.bincount(cells.ravel(), minlength=q * (k + 1)) - with_label):
        table = seen.reshape(q, k + 1)
        n_rows = table.sum(axis=1, keepdims=True)
        joint.append((s + n_rows) * (s + table) / (s * (k + 1) + n_rows))
    return joint[0] / (joint[0] + joint[1])


def _count_neighbours(
    points: sparse.csr_array, Y: Bools, queries: sparse.csr_array, k: int, groups: Ints | None = None
) -> Ints:
    """Count how many of each query's k nearest points have each label.

    With `groups`, the queries are the points themselves, and no point is a neighbour within its own group.
    """
    labels = sparse.csr_array(Y, dtype=np.int64)

    def count(distances: Floats, first: int) -> Ints:
        distances = distances.round(DISTANCE_DECIMALS)
        if groups is not None:
            distances[groups[first : first + len(distances), None] == groups] = np.inf
        kth = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
        nearer, tied = distances < kth, distances == kth
        chosen = nearer | (tied & (tied.cumsum(axis=1) <= k - nearer.sum(axis=1, keepdims=True)))
        return (sparse.csr_array(chosen) @ labels).toarray()

    if k == 0:
        return np.zeros((queries.shape[0], labels.shape[1]), np.int64)
    known, unknown = for_distances(points, queries)
    chunks = pairwise_distances_chunked(unknown, known, reduce_func=count, working_memory=64, squared=True)
    return np.vstack(list(chunks))
