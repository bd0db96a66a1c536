"""The state of a trained model, and its answers for rows that are already encoded."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.table import stack
from reliab_cli.numerics.matrices import as_csr, with_short_indices
from reliab_cli.pipeline.classifying import (
    decides_at_one_half,
    gives_shortlists,
    holds_out_rows,
    label_scores,
    predictions,
)
from reliab_cli.pipeline.decisions import ANY, ONE, DecisionRule, LabelsPerRow, bounded
from reliab_cli.pipeline.model_card import ModelCard, Quality
from reliab_cli.pipeline.precision import OperatingPoint, best_labels, operating_point
from reliab_cli.preprocessing.imputation import fill_absent_categories, has_missing, impute
from reliab_cli.preprocessing.text import TextFeatures, text_columns
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import Shortlist

_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """A fitted estimator with its features and thresholds.

    Predicting, explaining, evaluating and storing all work on this class. Its subclass `Model` offers them to
    users, and documents the fields.
    """

    method: str
    estimator: Any = field(repr=False)
    label_names: tuple[str, ...]
    columns: tuple[Column, ...] = field(repr=False)
    fill: Floats | None = field(repr=False)
    is_sparse: bool = field(repr=False)
    # A model of format 1 inside a user's own class is restored without the fields that have a default.
    vocabularies: tuple[TextFeatures, ...] = field(default=(), repr=False)
    id_name: str | None = None
    _sample: Matrix | None = field(default=None, repr=False)  # training rows, to try a stored copy on
    thresholds: Floats | None = field(default=None, repr=False)
    labels_per_row: LabelsPerRow = field(default=ANY, repr=False)
    card: ModelCard | None = field(default=None, repr=False)  # formats 1 to 3 have none
    version: str | None = field(default=None, repr=False)  # of the release that wrote its file
    has_many_labels: bool = field(default=False, repr=False)  # so its answers are shortlists

    @property
    def quality(self) -> Quality | None:
        return self.card["quality"] if self.card else None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # without what is cached

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        words = (name for block in self.vocabularies for name in block.feature_names)
        return (*(name for column in self.columns for name in column.encoded_names), *words)

    @cached_property
    def n_encoded(self) -> int:
        """Count the features of the `columns`, which come before those of text."""
        return sum(len(column.encoded_names) for column in self.columns)

    @cached_property
    def n_features(self) -> int:
        return self.n_encoded + sum(len(block.feature_names) for block in self.vocabularies)

    @cached_property
    def text_names(self) -> tuple[str, ...]:
        return text_columns(self.vocabularies)

    def answer(self, X: Matrix, rule: DecisionRule | None = None) -> tuple[Floats, Bools]:
        """Return the scores and the predictions, for a matrix with the columns of `feature_names`."""
        rule, scores = rule or DecisionRule(), self.scores(X)
        if rule.precision is not None:
            return scores, self.decisions_at_precision(scores, rule.precision)
        own = self.own_decisions(X, scores, may_be_none=rule.at_least == 0) if rule.asks_method else None
        return scores, rule.apply(scores, own)

    def shortlist(self, X: Matrix, rule: DecisionRule | None = None) -> Shortlist:
        """Answer as `answer` does, with only each row's best labels. No table of all scores is kept."""
        rule = rule or DecisionRule()
        rule.check_within_shortlist()
        if not gives_shortlists(self.estimator):
            step = max(1, _BLOCK_CELLS // len(self.label_names))
            blocks = (self.answer(X[start : start + step], rule) for start in range(0, X.shape[0], step))
            return Shortlist.joined([Shortlist.of(*answer) for answer in blocks])
        best = self.estimator.shortlist(self.prepare(X))
        if rule.precision is not None:
            return replace(best, decided=self.decisions_at_precision(best.scores, rule.precision))
        decided = best.decided if self.thresholds is None else best.scores > self.thresholds[best.labels]
        own = bounded(best.scores, decided, self.labels_per_row)
        own = own & decided if rule.at_least == 0 else own
        return replace(best, decided=rule.apply(best.scores, own if rule.asks_method else None))

    def decisions_at_precision(self, scores: Floats, precision: float) -> Bools:
        """Mark the scores that reach the threshold for this precision."""
        point = self.operating_point(precision)
        decided = np.zeros(scores.shape, bool) if point is None else scores >= point.threshold
        return decided & best_labels(scores) if self.labels_per_row == ONE else decided

    def own_decisions(self, X: Matrix, scores: Floats, *, may_be_none: bool = False) -> Bools:
        """Return the labels that the method or its thresholds set, as many in a row as `labels_per_row`."""
        if self.thresholds is not None:
            decided = scores > self.thresholds
        elif holds_out_rows(self.estimator):  # its own `predict` would compute the scores again
            decided = scores > self.estimator.thresholds_
        elif decides_at_one_half(self.estimator):
            decided = scores >= 0.5
        else:
            decided = predictions(self.estimator, self.prepare(X), len(self.label_names))
        kept = bounded(scores, decided, self.labels_per_row)
        return kept & decided if may_be_none else kept

    def operating_point(self, precision: float) -> OperatingPoint | None:
        """Find the threshold that reached this precision on held-out rows. Return None if none did."""
        if not self.card or self.card["precision_curve"] is None:
            cause = "none of its rows were held out" if self.card else "it is from an earlier release"
            raise InputError(
                f"--precision needs held-out scores, but the model has none: {cause}. "
                "Fit it anew, or use --threshold."
            )
        return operating_point(self.card["precision_curve"], precision)

    def precision_notes(self, rule: DecisionRule) -> list[str]:
        """Say so if the rule asks for a precision that cannot be reached."""
        if rule.precision is None or self.operating_point(rule.precision):
            return []
        assert self.card
        best = np.floor(1000 * self.card["precision_curve"][:, 0].max(initial=0)) / 1000
        return [
            f"a precision of {rule.precision:g} cannot be reached on the held-out rows, so no label is set. "
            f"The most that they support is {best:g}."
        ]

    def scores(self, X: Matrix) -> Floats:
        """Return each label's score, for a matrix with the columns of `feature_names`."""
        return label_scores(self.estimator, self.prepare(X), len(self.label_names))

    def _rows_to_check(self) -> Matrix:
        if self._sample is not None:
            return self._sample
        return np.zeros((1, self.n_features)) if self.fill is None else self.fill[None]

    def prepare(self, X: Matrix) -> Matrix:
        """Return a copy of X in the form that the estimator takes. The estimator is free to change it."""
        filled = fill_absent_categories(X, self.columns)
        if self.fill is not None and has_missing(filled):
            filled = impute(filled, self.fill)
        if self.is_sparse and not has_missing(filled):
            return with_short_indices(as_csr(filled))
        if sparse.issparse(X):
            limits.CELLS.check(X.shape[0] * X.shape[1], f"The rows, which {self.method} needs dense")
        prepared = stack([filled], axis=0, dense=True)
        return prepared.copy() if isinstance(X, np.ndarray) and np.may_share_memory(prepared, X) else prepared
