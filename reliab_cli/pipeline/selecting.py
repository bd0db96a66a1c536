"""Rank features with the labels of some rows, and let a classifier answer other rows from the first few."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.estimators.feature_selection.common.column_choice import count_parameter, order_of, support_of
from reliab_cli.estimators.label_selection.no_features import NoFeatures
from reliab_cli.estimators.multilabel.mlknn import MLkNN
from reliab_cli.estimators.multilabel.mlknn_curve import mlknn_curve
from reliab_cli.estimators.multilabel.prior import LabelPrior
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.model_selection.label_noise import TrainingLabels
from reliab_cli.model_selection.outer_splits import derive_seed
from reliab_cli.numerics.matrices import as_dense, column_bounds
from reliab_cli.pipeline.classifying import accepted_input
from reliab_cli.pipeline.decisions import bounded
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.training import Trainer, predict_rows
from reliab_cli.preprocessing.text import learn_vocabularies, row_features
from reliab_cli.utils.arrays import Bools, Ints, Matrix
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The rows of a data set that a selector and its classifier learn from, with their labels."""

    source: MultiLabelData
    rows: Ints
    labels: TrainingLabels
    seed: int

    @cached_property
    def _without_features(self) -> Model:
        """Train the model that ignores the features. It also settles how missing values are filled in."""
        trainer = Trainer("the selector", lambda *_: LabelPrior(), self.seed)
        return trainer.train(self._with_words, self.rows, self.labels)[0]

    @cached_property
    def _with_words(self) -> MultiLabelData:
        """Turn texts into these rows' words, which form a last view."""
        data = self.source
        sizes, names = data.view_sizes or (data.X.shape[1],), data.view_names or ("all",)
        if not data.texts:
            return replace(data, view_sizes=sizes, view_names=names)
        blocks = learn_vocabularies(data, self.rows)
        words = tuple(name for block in blocks for name in block.feature_names)
        views = [*zip(sizes, data.view_names or ("columns",), strict=True), (len(words), "text")]
        return replace(
            data,
            X=row_features(data, np.arange(data.n_rows), blocks),
            feature_names=data.feature_names + words,
            view_sizes=tuple(size for size, _ in views if size),
            view_names=tuple(name for size, name in views if size),
            texts=(),
            text_names=(),
            encoder=None,
        )

    @cached_property
    def data(self) -> MultiLabelData:
        """Return all rows as plain numbers. Words and missing values are as these rows have settled them."""
        data = self._with_words
        return replace(data, X=self._without_features.prepare(data.X), columns=(), nominal_groups=())

    @property
    def n_features(self) -> int:
        return int(self.data.X.shape[1])

    @cached_property
    def groups(self) -> Ints | None:
        return split_groups(self.source, self.rows)

    def folds(self, n_folds: int, seed: int) -> Iterator[tuple["TrainingRows", Ints]]:
        """Yield each inner fold's training part, and the positions of its held-out rows among `rows`."""
        for train, held_out in inner_splits(len(self.rows), n_folds, seed, self.groups):
            yield replace(self, rows=self.rows[train], labels=self.labels.take(train)), held_out

    def fit(self, selector: Any) -> Any:
        """Fit a selector to these rows, in the form that it takes. It is free to change them."""
        X = self.data.X[self.rows]
        if sparse.issparse(X) and not accepted_input(selector).sparse:
            limits.CELLS.check(
                X.shape[0] * X.shape[1], f"The rows, which {type(selector).__name__} needs dense"
            )
            X = as_dense(X)
        extras = {
            name: array.copy()
            for name, array in (("groups", self.groups), ("observed", self.labels.observed))
            if array is not None and has_fit_parameter(selector, name)
        }
        try:
            selector.fit(X, self.labels.Y.astype(np.int64), **extras)
        except ValueError as error:
            if "y should be a 1d array" not in str(error):  # scikit-learn's words
                raise
            raise InputError(
                f"{type(selector).__name__} takes one label at a time, but Y has a column for each. Write a "
                "class that scores the features for each label, and sets scores_ to their sum or maximum."
            ) from error
        return selector

    def select(self, selector: Any, count: int) -> tuple[Ints, bool]:
        """Fit a selector. Return its best `count` columns, or all that it keeps, and if they are in order."""
        self.fit(selector)
        if (order := order_of(selector, self.n_features, count)) is not None:
            # Constant columns rank last for every selector. MATLAB would sort their NaN scores first.
            low, high = column_bounds(self.data.X[self.rows])
            return order[np.argsort((low == high)[order], kind="stable")][:count], True
        if count_parameter(selector):
            raise InputError(
                f"{type(selector).__name__} must put its features in order, since one fit serves every "
                "count. Set ranking_ or scores_ in fit(X, Y)."
            )
        return support_of(selector, self.n_features, may_be_empty=isinstance(selector, NoFeatures)), False

    def answers(self, trainer: Trainer, columns: Ints, counts: Sequence[int], test: Ints) -> dict[str, Any]:
        """Train on the first `count` of `columns` for each count, and answer the test rows.

        Returns `predictions` (counts, test rows, q), with `scores` of that shape or the fields of `Votes`.
        """
        if not len(columns):
            scores, predictions = self._without_features.answer(self.data.X[test])
            return {"scores": scores[None], "predictions": predictions[None]}
        # With few 0/1 columns most distances tie, and earlier rows win. Some files are sorted by class.
        order = np.random.RandomState(derive_seed("order", self.seed)).permutation(len(self.rows))
        rows, labels = self.rows[order], self.labels.take(order)
        per_row = self._without_features.labels_per_row
        if type(classifier := trainer.estimator(self.data)) is MLkNN:
            X, groups = self.data.X[:, columns[: counts[-1]]], split_groups(self.source, rows)
            curve = mlknn_curve(classifier, X[rows], labels.Y, X[test], counts, groups)
            decided = [bounded(scores, scores >= 0.5, per_row) for scores in curve.scores()]
            return {**curve._asdict(), "predictions": np.stack(decided)}
        answers: list[tuple[Matrix, Bools]] = []
        for count in counts:
            data = self._on_columns(np.sort(columns[:count]))
            model = replace(trainer.train(data, rows, labels)[0], labels_per_row=per_row)
            answers.append(predict_rows(model, data, test))
        scores, predictions = map(np.stack, zip(*answers, strict=True))
        return {"scores": scores, "predictions": predictions}

    def _on_columns(self, columns: Ints) -> MultiLabelData:
        data = self.data
        sizes = np.diff(np.searchsorted(columns, np.cumsum([0, *data.view_sizes])))
        return replace(
            data,
            X=data.X[:, columns],
            feature_names=tuple(data.feature_names[column] for column in columns),
            view_sizes=tuple(sizes[sizes > 0].tolist()),
            view_names=(),
        )
