"""The base class of the classifiers whose own scores are margins, not probabilities."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

RANGE_ARRAYS = {"low_": ArraySpec("d"), "high_": ArraySpec("d")}
MARGIN_ARRAYS = {"constant_labels_": ArraySpec("q"), "coefficients_": ArraySpec("q d+1")}
_SLOW_FROM = 10.0  # the logit beyond which a probability follows the logarithm of the score


class MarginClassifier(MultiLabelClassifier):
    """A subclass supplies `_scores`, which aim at `_targets`, and sets `constant_labels_`.

    `predict_proba` is a logistic function of the score, so it ranks alike. It is 0.5 halfway between the
    targets.
    """

    constant_labels_: Ints

    _targets: ClassVar[tuple[int, int]]  # of an absent label and of a present one

    def decision_function(self, X: ArrayLike) -> Floats:
        """Compute the method's own score for each row and label, (n, q)."""
        return self._scores(self._check_features(X))

    def _scores(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _probabilities(self, X: Matrix) -> Floats:
        absent, present = self._targets
        logits = 4 * (self._scores(X) - absent) / (present - absent) - 2
        # An outlying row's probabilities would otherwise all round to 1, and its labels would tie.
        near = logits.clip(-_SLOW_FROM, _SLOW_FROM)
        return expit(near + np.arcsinh(logits - near))

    def _passes_threshold(self, scores: Floats) -> Bools:
        return scores > sum(self._targets) / 2

    def _decide(self, X: Matrix) -> Bools:
        return np.where(
            self.constant_labels_ == 0, self._passes_threshold(self._scores(X)), self.constant_labels_ > 0
        )


def constant_labels(present: Bools, absent: Bools) -> Ints:
    """Mark a label that no row has with -1, one that no row lacks with 1, and the others with 0."""
    return np.where(present.any(axis=0), ~absent.any(axis=0), -1)
