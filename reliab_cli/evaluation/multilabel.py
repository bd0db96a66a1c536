"""The multi-label measures. docs/statistics.md defines them under both conventions."""

from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.arrays import Bools, Floats
from reliab_cli.errors import InputError, suggestion
from reliab_cli.evaluation.ranks import TrueRanks, true_ranks

Convention: TypeAlias = Literal["mulan", "scikit-learn"]
CONVENTIONS: tuple[str, ...] = get_args(Convention)


class Outcome:
    """True labels, label scores and 0/1 predictions, each (n, q). Each measure is a method.

    The scores are ranked once, and only if a measure needs it. A measure with nothing to average is NaN.
    """

    def __init__(
        self, Y: ArrayLike, scores: ArrayLike, predictions: ArrayLike, convention: str = "mulan"
    ) -> None:
        if convention not in CONVENTIONS:
            raise InputError(f"Unknown convention {convention!r}. {suggestion(convention, CONVENTIONS)}")
        self.mulan = convention == "mulan"
        self.Y = np.asarray(Y, dtype=np.bool_)
        self.scores = np.asarray(scores)
        self.predictions = np.asarray(predictions, dtype=np.bool_)
        if self.Y.ndim != 2 or not self.Y.size:
            raise InputError(
                f"The true labels must be a table with some rows, but have shape {self.Y.shape}."
            )
        for name, array in (("scores", self.scores), ("predictions", self.predictions)):
            if array.shape != self.Y.shape:
                raise InputError(f"The {name} have shape {array.shape}, but the labels {self.Y.shape}.")
        self.n_rows, self.n_labels = self.Y.shape

    @cached_property
    def _ranks(self) -> TrueRanks:
        return true_ranks(self.Y, self.scores, mulan=self.mulan)

    @cached_property
    def _n_true(self) -> Floats:
        return self._row_sums(np.ones(len(self._ranks.row)))

    def _row_sums(self, values: ArrayLike) -> Floats:
        weights = np.asarray(values, dtype=np.float64)
        return np.bincount(self._ranks.row, weights, minlength=self.n_rows).astype(np.float64)

    def one_error(self) -> float:
        no_false_label_above = self._ranks.rank == self._ranks.hits
        return float(np.mean(self._row_sums(no_false_label_above) == 0))

    def coverage(self) -> float:
        worst = np.zeros(self.n_rows, dtype=np.int64)
        np.maximum.at(worst, self._ranks.row, self._ranks.rank)
        if self.mulan:
            return float(np.maximum(worst - 1, 0).mean() / self.n_labels)
        return float(worst.mean())

    def ranking_loss(self) -> float:
        inverted = self._row_sums(self._ranks.rank - self._ranks.hits)
        return float(_ratio(inverted, self._n_true * (self.n_labels - self._n_true), 0.0).mean())

    def average_precision(self) -> float:
        precisions = self._row_sums(self._ranks.hits / self._ranks.rank)
        return _mean_of_defined(_ratio(precisions, self._n_true, np.nan if self.mulan else 1.0))

    def macro_f1(self) -> float:
        return float(self._f1(axis=0).mean())

    def micro_f1(self) -> float:
        return float(self._f1(axis=None))

    def example_f1(self) -> float:
        return float(self._f1(axis=1).mean())

    def hamming_loss(self) -> float:
        return float(np.mean(self.predictions != self.Y))

    def subset_accuracy(self) -> float:
        return float(np.mean((self.predictions == self.Y).all(axis=1)))

    def macro_auc(self) -> float:
        return _mean_of_defined(self._label_aucs())

    def micro_auc(self) -> float:
        return _auc(self.Y.ravel(), self.scores.ravel())

    def per_label(self) -> dict[str, Floats]:
        """Support (the number of true rows), precision, recall, F1 and AUC of each label."""
        support, predicted = self.Y.sum(axis=0), self.predictions.sum(axis=0)
        correct = (self.Y & self.predictions).sum(axis=0)
        when_undefined = (support + predicted == 0) * float(self.mulan)
        return {
            "support": support.astype(np.float64),
            "precision": _ratio(correct, predicted, when_undefined),
            "recall": _ratio(correct, support, when_undefined),
            "f1": self._f1(axis=0),
            "auc": self._label_aucs(),
        }

    def _f1(self, axis: int | None) -> Floats:
        correct = np.count_nonzero(self.Y & self.predictions, axis=axis)
        total = np.count_nonzero(self.Y, axis=axis) + np.count_nonzero(self.predictions, axis=axis)
        return _ratio(2 * correct, total, float(self.mulan))

    def _label_aucs(self) -> Floats:
        return np.array([_auc(*label) for label in zip(self.Y.T, self.scores.T, strict=True)])


def _ratio(above: ArrayLike, below: ArrayLike, when_undefined: ArrayLike) -> Floats:
    """above / below, where `below` holds counts."""
    return np.where(np.equal(below, 0), when_undefined, np.divide(above, np.maximum(below, 1)))


def _mean_of_defined(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan


def _auc(truth: Bools, scores: Floats) -> float:
    """The share of (true, false) pairs in the right order; equal scores count half."""
    true, false = scores[truth], np.sort(scores[~truth])
    if not true.size or not false.size:
        return np.nan
    twice_below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return float(twice_below.sum() / (2 * true.size * false.size))
