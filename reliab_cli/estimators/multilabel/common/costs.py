"""Estimate the time and memory of a fit, to order fits and to keep them within a memory budget."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.utils.arrays import LabelTable, Matrix
from reliab_cli.utils.cost import Cost

# Seconds in float64 on one core: per non-zero of X in a product, and per multiplication within BLAS.
ENTRY_SECONDS, BLAS_SECONDS = 1.3e-10, 5e-11
_LOGIT_SECONDS, _HISTORY_SECONDS = 1e-8, 1e-9
_USUAL_ITERATIONS, _LONGEST_SOFTMAX_RUN = 100, 500


class Workload(NamedTuple):
    """The data's sizes, from which a method estimates its cost."""

    n_rows: int
    n_features: int
    n_entries: int  # the non-zeros of X
    positives: tuple[int, ...]  # of each label
    n_label_sets: int  # the distinct rows of Y

    @property
    def n_labels(self) -> int:
        return len(self.positives)

    @property
    def label_density(self) -> float:
        return sum(self.positives) / (self.n_rows * self.n_labels)

    @property
    def data_bytes(self) -> float:
        """Estimate the memory of the copies of X and Y that any method makes."""
        return 60.0 * self.n_entries + 100.0 * self.n_rows * self.n_labels

    def weka_seconds(self, n_models: float, max_iter: int, rows: float, passed: float) -> float:
        """Estimate the time of this many of Weka's logistic models.

        Each learns from the fraction `rows` of the rows, in matrix products that pass over the fraction
        `passed`. These constants, and those of `softmax_seconds`, are fitted to the times in results/.
        """
        iterations = min(max_iter, 5 * min(rows * self.n_rows, 2000) ** 0.54)
        live_features = -self.n_features * np.expm1(-0.23 * rows * self.n_entries / self.n_features)
        products = passed * (n_models + 4) * self.n_entries * 2e-10
        return iterations * (products + n_models * (passed * self.n_rows * 5e-9 + live_features * 4.5e-8))

    def softmax_seconds(self, n_settings: int, max_iter: int, n_folds: int) -> float:
        """Estimate the time of every setting on each inner fold, and of the best one on all rows."""
        is_dense = self.n_entries >= DENSE_FROM * self.n_rows * self.n_features
        a_pass = self.n_entries * (9e-11 if is_dense else 2.8e-10)

        def step(n_outputs: int, rows: float) -> float:
            products = rows * ((n_outputs + 80) * a_pass + n_outputs * self.n_rows * 8e-9)
            return products + n_outputs * self.n_features * 7e-9

        tuning = n_folds and n_folds * step(n_settings * (self.n_labels + 1), 1 - 1 / n_folds)
        return min(max_iter, _LONGEST_SOFTMAX_RUN) * (tuning + step(self.n_labels + 1, 1))

    def linear_seconds(
        self, n_models: float, max_iter: int, dtype: str = "float64", rows: float = 1.0, history: float = 10
    ) -> float:
        """Estimate the time of L-BFGS models that see the fraction `rows` and keep `history` steps."""
        products = rows * (self.n_entries * ENTRY_SECONDS + self.n_rows * _LOGIT_SECONDS)
        step = products + history * self.n_features * _HISTORY_SECONDS
        return n_models * min(max_iter, _USUAL_ITERATIONS) * step * np.dtype(dtype).itemsize / 8


def estimate_cost(
    estimator: Any, X: Matrix, Y: LabelTable, formula: Callable[[Workload], Cost] | None = None
) -> Cost:
    """Get the estimator's own estimate. One that has none counts as a linear model for each label."""
    n_entries = np.count_nonzero(X) if isinstance(X, np.ndarray) else X.nnz
    label_sets = np.packbits(Y, axis=1) if isinstance(Y, np.ndarray) else np.split(Y.indices, Y.indptr[1:-1])
    positives, n_label_sets = tuple(Y.sum(axis=0).tolist()), len(set(map(bytes, label_sets)))
    size = Workload(X.shape[0], X.shape[1], int(n_entries), positives, n_label_sets)
    return (formula or (estimator._cost if isinstance(estimator, DeclaresCost) else _usual_cost))(size)


def advice_before(estimator: Any, X: Matrix, Y: LabelTable) -> str:
    """Say what would make a long fit much shorter, or return "" if the estimator knows of nothing."""
    if not isinstance(estimator, DeclaresCost):
        return ""
    estimator._validate_params()  # type: ignore[attr-defined]
    return estimate_cost(estimator, X, Y).advice


class DeclaresCost:
    """The mixin of an estimator that estimates the cost of its own fit."""

    def _cost(self, size: Workload) -> Cost:
        return _usual_cost(size)


def _usual_cost(size: Workload) -> Cost:
    seconds = size.linear_seconds(size.n_labels, _USUAL_ITERATIONS, history=50)
    return Cost(seconds, size.data_bytes + 2**27 + 16.0 * size.n_labels * size.n_features)
