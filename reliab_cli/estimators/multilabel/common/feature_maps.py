"""The centred features that RELIAB-kernel fits its softmax to, and the way back to the columns it stores."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse

from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.trials import TRIAL_DTYPE, Trial, linear_trial
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.row_space import RowSpace
from reliab_cli.utils.arrays import Floats

_JITTER = 1e-6


class Features(Protocol):
    def design(self, dtype: str) -> Design | RowSpace: ...

    def on_columns(self, theta: Floats) -> Floats:
        """Coefficients that were fitted to the last `design`, as coefficients on the stored columns."""

    def for_trials(self, unseen: Any, n_outputs: int) -> Trial:
        """unseen: the stored columns of the held-out rows. n_outputs: of all settings together."""


class LinearFeatures:
    def __init__(self, points: sparse.csr_array, factor: float) -> None:
        self._rows, self._factor = points * factor, factor
        self._centre = self._rows.mean(axis=0)

    def design(self, dtype: str) -> Design:
        return Design(self._rows, self._centre, dtype)

    def on_columns(self, theta: Floats) -> Floats:
        return np.column_stack([theta[:, :-1] * self._factor, theta[:, -1] - theta[:, :-1] @ self._centre])

    def for_trials(self, unseen: sparse.csr_array, n_outputs: int) -> Trial:
        return linear_trial(self._rows, unseen * self._factor, self._centre, n_outputs, TRIAL_DTYPE)


class _KernelFeatures:
    design: Callable[[str], Design | RowSpace]
    on_columns: Callable[[Floats], Floats]

    def for_trials(self, unseen: Floats, n_outputs: int) -> Trial:
        return Trial(self.design(TRIAL_DTYPE), lambda theta: linear_logits(unseen, self.on_columns(theta)))


class NystromFeatures(_KernelFeatures):
    """The kernel's columns, whitened so that the rows' inner products come near the kernel."""

    def __init__(self, among_landmarks: Floats, columns: Floats) -> None:
        """Both are overwritten."""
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
        """`kernel` is overwritten, and `design` may be asked for once."""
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
