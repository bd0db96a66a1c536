"""The centred features that RELIAB-kernel fits its softmax to.

A model stores its weights on other columns: the placed rows, or their kernel with the landmarks.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse

from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.reliab.inner_fits import TUNING_DTYPE, InnerFit, linear_inner_fit
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.row_space import RowSpace
from reliab_cli.utils.arrays import Floats

_JITTER = 1e-6


class Features(Protocol):
    def design(self, dtype: str) -> Design | RowSpace: ...

    def on_columns(self, theta: Floats) -> Floats:
        """Convert coefficients that were fitted to the last `design` into ones on the stored columns."""

    def for_inner_fit(self, unseen: Any, n_outputs: int) -> InnerFit:
        """Prepare an inner fold, given its held-out rows' columns and all settings' number of outputs."""


class LinearFeatures:
    def __init__(self, points: sparse.csr_array, factor: float) -> None:
        self._rows, self._factor = points * factor, factor
        self._centre = self._rows.mean(axis=0)

    def design(self, dtype: str) -> Design:
        return Design(self._rows, self._centre, dtype)

    def on_columns(self, theta: Floats) -> Floats:
        return np.column_stack([theta[:, :-1] * self._factor, theta[:, -1] - theta[:, :-1] @ self._centre])

    def for_inner_fit(self, unseen: sparse.csr_array, n_outputs: int) -> InnerFit:
        return linear_inner_fit(self._rows, unseen * self._factor, self._centre, n_outputs, TUNING_DTYPE)


class _KernelFeatures:
    design: Callable[[str], Design | RowSpace]
    on_columns: Callable[[Floats], Floats]

    def for_inner_fit(self, unseen: Floats, n_outputs: int) -> InnerFit:
        return InnerFit(
            self.design(TUNING_DTYPE), lambda theta: linear_logits(unseen, self.on_columns(theta))
        )


class NystromFeatures(_KernelFeatures):
    """The kernel's columns, whitened so that the rows' inner products come near the kernel."""

    def __init__(self, among_landmarks: Floats, columns: Floats) -> None:
        """Whiten `columns` by the kernel `among_landmarks`. Both are overwritten."""
        among_landmarks.flat[:: len(among_landmarks) + 1] += _JITTER
        self._factor = linalg.cholesky(among_landmarks.T, lower=True, overwrite_a=True, check_finite=False)
        self.rows = linalg.solve_triangular(
            self._factor, columns.T, lower=True, overwrite_b=True, check_finite=False
        ).T
        self._centre = self.rows.mean(axis=0)

    def design(self, dtype: str) -> Design:
        return Design(self.rows, self._centre, dtype)

    def on_columns(self, theta: Floats) -> Floats:
        weights = theta[:, :-1].astype(np.float64)
        own = linalg.solve_triangular(self._factor, weights.T, trans="T", lower=True, check_finite=False)
        return np.column_stack([own.T, theta[:, -1] - weights @ self._centre])


class ExactFeatures(_KernelFeatures):
    """Where every row is a landmark, the features are the triangular factor of the centred kernel."""

    def __init__(self, kernel: Floats) -> None:
        """Centre `kernel` in place. `design` overwrites it, and so may be called only once."""
        self._means = kernel.mean(axis=0)
        kernel -= self._means
        kernel -= (self._means - self._means.mean())[:, None]
        self._centred = kernel

    def design(self, dtype: str) -> RowSpace:
        self._space = RowSpace(self._centred, _JITTER, dtype)
        return self._space

    def on_columns(self, theta: Floats) -> Floats:
        weights = self._space.row_weights(theta)
        weights -= weights.mean(axis=1, keepdims=True)
        return np.column_stack([weights, theta[:, -1] - weights @ self._means])
