"""Classifiers whose scores are no probabilities, and the scaled rows that the later baselines work on."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.scaling import extremes, shift_and_scale
from reliab_cli.estimators.multilabel.common.stored import Layout
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.least_squares import LinearMap
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

RANGE_LAYOUT = {"low_": Layout("d"), "high_": Layout("d")}
MARGIN_LAYOUT = {"constant_labels_": Layout("q"), "coefficients_": Layout("q d+1")}
_SLOW_FROM = 10.0  # the logit beyond which a confidence follows the logarithm of the score


class MarginClassifier(MultiLabelClassifier):
    """Subclasses supply `_scores`, which aim at `_targets`, and set `constant_labels_`.

    The confidence is a logistic function of the score, so it ranks alike. It is 0.5 between the targets.
    """

    constant_labels_: Ints

    _targets: ClassVar[tuple[int, int]]  # of an absent label and of a present one

    def decision_function(self, X: ArrayLike) -> Floats:
        """The method's own score for each row and label, (n, q)."""
        return self._scores(self._check_features(X))

    def _scores(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _confidences(self, X: Matrix) -> Floats:
        absent, present = self._targets
        logits = 4 * (self._scores(X) - absent) / (present - absent) - 2
        # An outlying row's confidences would otherwise all round to 1, and its labels would tie.
        near = logits.clip(-_SLOW_FROM, _SLOW_FROM)
        return expit(near + np.arcsinh(logits - near))

    def _passes_cut(self, scores: Floats) -> Bools:
        return scores > sum(self._targets) / 2

    def _decide(self, X: Matrix) -> Bools:
        return np.where(
            self.constant_labels_ == 0, self._passes_cut(self._scores(X)), self.constant_labels_ > 0
        )


def constant_labels(present: Bools, absent: Bools) -> Ints:
    """-1 for a label that no row has, 1 for one that no row lacks, and otherwise 0."""
    return np.where(present.any(axis=0), ~absent.any(axis=0), -1)


def feature_range(X: sparse.csr_array, scale: bool) -> tuple[Floats, Floats]:
    """The values of each column that `ScaledRows.of` maps to 0 and to 1."""
    return extremes(X) if scale else (np.zeros(X.shape[1]), np.ones(X.shape[1]))


class ScaledRows(NamedTuple):
    """The rows diag(row_factors) · (matrix − offset), in parts that keep sparse data sparse."""

    matrix: sparse.csr_array
    offset: Floats
    row_factors: Floats

    @classmethod
    def of(cls, X: Matrix, low: Floats, high: Floats) -> "ScaledRows":
        """Map low to 0 and high to 1, without clipping. A column where they are equal becomes 0."""
        factors = np.divide(1, high - low, out=np.zeros(len(low)), where=high > low)
        # These columns had no zeros to fill, and may lie so far from 0 that a late shift would lose digits.
        is_far = (low > 0) | (high < 0)
        return cls(
            shift_and_scale(as_csr(X), low * is_far, factors), low * ~is_far * factors, np.ones(X.shape[0])
        )

    def with_unit_length(self) -> "ScaledRows":
        parts = self.matrix.power(2).sum(axis=1) + self.offset @ self.offset
        squares = parts - 2 * (self.matrix @ self.offset)
        return self._replace(row_factors=np.where(squares > 1e-12 * parts, squares, np.inf) ** -0.5)

    def used_columns(self) -> Ints:
        """The columns that are not all 0, and then the position of the intercept."""
        n_columns = len(self.offset)
        is_used = (np.bincount(self.matrix.indices, minlength=n_columns) > 0) | (self.offset != 0)
        return np.append(np.flatnonzero(is_used), n_columns)

    def linear_map(self, columns: Ints, intercept: bool) -> LinearMap:
        """On the `used_columns` of these or of other rows."""
        return LinearMap(self.matrix[:, columns[:-1]], self.offset[columns[:-1]], self.row_factors, intercept)

    def scores(self, coefficients: Floats) -> Floats:
        """(n, models) for coefficients (models, d + 1) with the intercept last."""
        weights = coefficients[:, :-1].T
        return (self.matrix @ weights - self.offset @ weights) * self.row_factors[:, None] + coefficients[
            :, -1
        ]


def on_all_columns(coefficients: Floats, columns: Ints) -> Floats:
    """Coefficients on `used_columns`, with zeros for the other columns."""
    spread = np.zeros((len(coefficients), columns[-1] + 1))
    spread[:, columns] = coefficients
    return spread
