"""Rough time and memory of a fit, to order tasks and to keep them within a memory budget."""

from typing import Any, NamedTuple

import numpy as np

from reliab_cli.arrays import Bools, Matrix
from reliab_cli.cost import Cost

# Seconds in float64 on one core: per non-zero of X in a product, and per multiplication within BLAS.
ENTRY_SECONDS, BLAS_SECONDS = 1.3e-10, 5e-11
_LOGIT_SECONDS, _HISTORY_SECONDS = 1e-8, 1e-9
USUAL_ITERATIONS = 100


class Workload(NamedTuple):
    """The sizes from which a method works out its cost."""

    n_rows: int
    n_features: int
    n_entries: int  # the non-zeros of X
    positives: tuple[int, ...]  # of each label
    n_label_sets: int  # the distinct rows of Y

    @property
    def n_labels(self) -> int:
        return len(self.positives)

    @property
    def data_bytes(self) -> float:
        """The copies of X and Y that any method makes."""
        return 60.0 * self.n_entries + 100.0 * self.n_rows * self.n_labels

    def linear_seconds(
        self, n_models: float, max_iter: int, dtype: str = "float64", rows: float = 1.0, history: float = 10
    ) -> float:
        """Linear models that each see the share `rows`, and whose optimiser recalls `history` steps."""
        products = rows * (self.n_entries * ENTRY_SECONDS + self.n_rows * _LOGIT_SECONDS)
        step = products + history * self.n_features * _HISTORY_SECONDS
        return n_models * min(max_iter, USUAL_ITERATIONS) * step * np.dtype(dtype).itemsize / 8


def estimate_cost(estimator: Any, X: Matrix, Y: Bools) -> Cost:
    """What the estimator declares. One that declares nothing counts as a linear model for each label."""
    n_entries = np.count_nonzero(X) if isinstance(X, np.ndarray) else X.nnz
    n_label_sets = len(set(map(bytes, np.packbits(Y, axis=1))))
    size = Workload(len(Y), X.shape[1], int(n_entries), tuple(Y.sum(axis=0).tolist()), n_label_sets)
    if isinstance(estimator, DeclaresCost):
        return estimator._cost(size)
    return _usual_cost(size)


def advice_before(estimator: Any, X: Matrix, Y: Bools) -> str:
    """What would make a long fit much shorter, if the estimator knows of something."""
    if not isinstance(estimator, DeclaresCost):
        return ""
    estimator._validate_params()  # type: ignore[attr-defined]
    return estimate_cost(estimator, X, Y).advice


class DeclaresCost:
    def _cost(self, size: Workload) -> Cost:
        return _usual_cost(size)


def _usual_cost(size: Workload) -> Cost:
    seconds = size.linear_seconds(size.n_labels, USUAL_ITERATIONS, history=50)
    return Cost(seconds, size.data_bytes + 2**27 + 16.0 * size.n_labels * size.n_features)
