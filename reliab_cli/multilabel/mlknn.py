"""ML-kNN (Zhang and Zhou, 2007)."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils._param_validation import Interval

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import COUNT, MultiLabelClassifier
from reliab_cli.multilabel.common.scaling import unit_range
from reliab_cli.numerics.design import as_csr, for_distances


class MLkNN(MultiLabelClassifier):
    """A label's posterior, given how many of the nearest training rows have it.

    Distances are Euclidean, on features scaled to [0, 1]; of equally near rows the earlier ones count.
    smoothing: added to every count from which a probability is estimated.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_neighbors": [COUNT],
        "smoothing": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(self, *, n_neighbors: int = 10, smoothing: float = 1.0) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing

    def _fit(self, X: Matrix, Y: Bools) -> None:
        scaling = unit_range(as_csr(X))
        self.factors_ = np.zeros(X.shape[1])
        self.factors_[scaling.columns] = scaling.factors
        self.points_, self.labels_ = self._scale(X), Y
        k, s = min(self.n_neighbors, len(Y) - 1), self.smoothing
        counts = self._count_neighbours(self.points_, k, leave_self_out=True)
        joint = []
        for has in (Y, ~Y):
            seen = np.array([np.bincount(counts[has[:, j], j], minlength=k + 1) for j in range(Y.shape[1])])
            n_rows = has.sum(axis=0)[:, None]
            joint.append((s + n_rows) * (s + seen) / (s * (k + 1) + n_rows))
        self.posteriors_ = joint[0] / (joint[0] + joint[1])

    def _scale(self, X: Matrix) -> sparse.csr_array:
        return as_csr(as_csr(X) @ sparse.diags_array(self.factors_))

    def _count_neighbours(self, points: sparse.csr_array, k: int, leave_self_out: bool) -> Ints:
        labels = sparse.csr_array(self.labels_, dtype=np.int64)

        def count(distances: Floats, first: int) -> Ints:
            distances = distances.round(9)  # so that rounding errors do not decide among equal distances
            if leave_self_out:
                np.fill_diagonal(distances[:, first:], np.inf)
            kth = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
            nearer, tied = distances < kth, distances == kth
            chosen = nearer | (tied & (tied.cumsum(axis=1) <= k - nearer.sum(axis=1, keepdims=True)))
            return (sparse.csr_array(chosen) @ labels).toarray()

        if k == 0:
            return np.zeros((points.shape[0], labels.shape[1]), np.int64)
        known, queries = for_distances(self.points_, points)
        chunks = pairwise_distances_chunked(
            queries, known, reduce_func=count, working_memory=64, squared=True
        )
        return np.vstack(list(chunks))

    def _confidences(self, X: Matrix) -> Floats:
        counts = self._count_neighbours(self._scale(X), self.posteriors_.shape[1] - 1, leave_self_out=False)
        return self.posteriors_[np.arange(len(self.posteriors_)), counts]
