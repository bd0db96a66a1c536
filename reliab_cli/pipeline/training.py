"""The one training path, which `run`, `fit`, `compare` and `fit_model` call with some rows of a data set.

All that is learnt, from the words of a text to the thresholds, comes from those rows alone.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.validation import has_fit_parameter

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.estimators.multilabel.common.costs import advice_before
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.model_selection.grid_search import best_setting
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.model_selection.label_noise import TrainingLabels, training_labels
from reliab_cli.model_selection.thresholds import keeping_constants, learn_thresholds
from reliab_cli.pipeline.classifying import accepted_input, check_classifier, holds_out_rows
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.pipeline.validation import takes_validation, validation_arguments, validation_split
from reliab_cli.preprocessing.imputation import fill_absent_categories, fill_values, has_missing
from reliab_cli.preprocessing.text import (
    TextFeatures,
    learn_vocabularies,
    row_features,
    text_layout,
    wanted_kinds,
)
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import counted

GRID_FOLDS = 3
THRESHOLD_FOLDS = 5
_SAMPLE_ROWS = 100

Setting = dict[str, Any]


@dataclass(frozen=True)
class Trainer:
    """A method with all that decides how it is trained, apart from the rows.

    Attributes
    ----------
    method : str
        A built-in name, or ``module:Class``.
    build : callable
        Makes a new estimator from the parameters that reliab offers to any method, and a setting.
    seed : int
        The method's `random_state`, and that of the inner folds.
    cut : {"micro_f1", "macro_f1"}, optional
        Learn thresholds for this metric from held-out scores.
    settings : sequence of dict
        The points of a grid. `tune_by`, under `convention`, chooses among several.
    """

    method: str
    build: Callable[[dict[str, Any], Setting], Any]
    seed: int
    cut: str | None = None
    settings: Sequence[Setting] = ({},)
    tune_by: Metric | None = None
    convention: str = DEFAULT_CONVENTION

    def estimator(self, data: MultiLabelData, setting: Setting | None = None) -> Any:
        """Build an unfitted estimator, by default at the first setting."""
        offered = {"random_state": self.seed, "nominal_groups": data.nominal_groups}
        estimator = self.build(offered, self.settings[0] if setting is None else setting)
        check_classifier(estimator)
        if self.cut and holds_out_rows(estimator):
            estimator.set_params(cut=self.cut)
        return estimator

    def check(self, data: MultiLabelData) -> None:
        """Refuse data with unknown labels, unless the method can learn from the known ones alone."""
        observed = training_labels(data).observed
        if observed is not None and not has_fit_parameter(self.estimator(data), "observed"):
            raise InputError(
                f"{data.name} has {counted(int((~observed).sum()), 'unknown label value')}, but "
                f"{self.method} cannot learn from partly known labels. Use auto, br, br-l2, br-svm, boosted "
                "or glocal, or a class whose fit takes `observed`."
            )

    def train(
        self,
        data: MultiLabelData,
        rows: Ints | None = None,
        labels: TrainingLabels | None = None,
        warn: Callable[[str], object] | None = None,
    ) -> tuple[Model, Setting]:
        """Train on these rows, by default all. Return the model, and the setting that the grid chose.

        `labels` take the place of the rows' own, as under label noise. `warn` is told beforehand what would
        make a long fit much shorter.
        """
        self.check(data)
        rows = np.arange(len(data.Y)) if rows is None else rows
        wanted = wanted_kinds(self.estimator(data, each) for each in self.settings if data.texts)
        part = _Part(data, rows, labels or training_labels(data, rows), wanted)
        if warn and (advice := advice_before(self.estimator(data), part.X, part.labels.Y)):
            warn(f"{self.method} on {data.name}: {advice}")
        setting = self.settings[self._best_setting(part) if len(self.settings) > 1 else 0]
        model = self._fit(part, setting)
        if holds_out_rows(model.estimator):
            if data.train_Y is not None:
                observed = None if data.observed is None else data.observed[rows]
                model.estimator._score_held_out(data.Y[rows], observed)
        elif self.cut:
            model = replace(model, thresholds=self._thresholds(part, setting, self.cut))
        return model, setting

    def _fit(self, part: "_Part", setting: Setting) -> Model:
        with seeded(self.seed):  # a constructor may draw its initial weights
            estimator = self.estimator(part.data, setting)
            validation = None
            if takes_validation(estimator):
                part, validation = part.with_validation(self.seed)
            model = part.unfitted_model(self.method, estimator)
            extras: dict[str, Any] = {
                "groups": part.groups,
                "observed": part.labels.observed,
                "text_blocks": text_layout(part.vocabularies, part.data.X.shape[1]),
            }
            if validation:
                X_val = model.prepare(part.features_of(validation.rows))
                extras |= validation_arguments(X_val, validation.labels)
            extras = {
                name: array.copy()
                for name, array in extras.items()
                if array is not None and has_fit_parameter(estimator, name)
            }
            if part.groups is not None and "groups" not in extras:
                _keep_groups_in_own_folds(estimator, part.groups, self.seed)
            estimator.fit(model.prepare(part.X), part.labels.Y.astype(np.int64), **extras)
        return model

    def _best_setting(self, part: "_Part") -> int:
        assert self.tune_by is not None
        metric = self.tune_by

        def fold_scores() -> Iterator[list[float]]:
            for train, held_out in part.folds(GRID_FOLDS, self.seed):
                X, (Y, observed) = train.features_of(part.rows[held_out]), part.labels.take(held_out)
                answers = (self._fit(train, setting).answer(X) for setting in self.settings)
                yield [metric.measure(Outcome(Y, *answer, self.convention, observed)) for answer in answers]

        return best_setting(fold_scores(), metric.higher_is_better)

    def _thresholds(self, part: "_Part", setting: Setting, cut: str) -> Floats:
        """Learn thresholds from each row's score by a model that has seen neither it nor its group."""
        Y, observed = part.labels
        if not (folds := list(part.folds(THRESHOLD_FOLDS, self.seed))):
            raise InputError(
                f"{part.data.name}: a cut is learnt on held-out rows, but the training rows form one group. "
                "Add rows of other groups, or leave the cut out."
            )
        scores = np.zeros(Y.shape)
        while folds:  # a fold's features are freed once it is done
            train, held_out = folds.pop(0)
            scores[held_out] = self._fit(train, setting).scores(train.features_of(part.rows[held_out]))
        return keeping_constants(learn_thresholds(scores, Y, cut, observed), Y, observed)


def predict_rows(model: Model, data: MultiLabelData, rows: Ints) -> tuple[Floats, Bools]:
    """Return the model's scores and predictions for other rows of the data set that it was trained on."""
    return model.answer(row_features(data, rows, model.vocabularies))


@dataclass(frozen=True, eq=False)
class _Part:
    """The training rows of one fit, or of several that share their features."""

    data: MultiLabelData
    rows: Ints
    labels: TrainingLabels
    wanted: frozenset[str]  # the kinds of text features that the method asks for

    @cached_property
    def groups(self) -> Ints | None:
        return split_groups(self.data, self.rows)

    @cached_property
    def vocabularies(self) -> tuple[TextFeatures, ...]:
        return learn_vocabularies(self.data, self.rows, self.wanted)

    @cached_property
    def X(self) -> Matrix:
        return self.features_of(self.rows)

    def features_of(self, rows: Ints) -> Matrix:
        return row_features(self.data, rows, self.vocabularies)

    def folds(self, n_folds: int, seed: int) -> Iterator[tuple[Self, Ints]]:
        """Yield each inner fold's training part, and the positions of its held-out rows among `rows`."""
        for train, held_out in inner_splits(len(self.rows), n_folds, seed, self.groups):
            yield replace(self, rows=self.rows[train], labels=self.labels.take(train)), held_out

    def with_validation(self, seed: int) -> tuple[Self, Self]:
        """Divide the rows into those to train on, from which alone the features are learnt, and the rest."""
        split = validation_split(self.data.name, len(self.rows), seed, self.groups)
        train, held_out = (replace(self, rows=self.rows[at], labels=self.labels.take(at)) for at in split)
        return train, held_out

    def unfitted_model(self, method: str, estimator: Any) -> Model:
        """Settle the form in which the estimator meets all rows: filled in or not, sparse or dense."""
        data, accepts = self.data, accepted_input(estimator)
        X = fill_absent_categories(self.X, data.columns)
        # A method that takes NaN takes it only in a dense matrix, for which words are too many.
        fill = fill_values(X, data.nominal_groups) if self.vocabularies or not accepts.allow_nan else None
        is_sparse = sparse.issparse(X) and accepts.sparse and not (fill is None and has_missing(X))
        return Model(
            method,
            estimator,
            data.label_names,
            data.columns,
            fill,
            bool(is_sparse),
            self.vocabularies,
            data.id_name,
            X[:_SAMPLE_ROWS].copy(),
        )


def _keep_groups_in_own_folds(estimator: Any, groups: Ints, seed: int) -> None:
    """Give our folds to an estimator of scikit-learn's kind that tunes itself, such as `GridSearchCV`.

    The last step of a pipeline counts too, since it sees the same rows.
    """
    while steps := getattr(estimator, "steps", None):
        estimator = steps[-1][1]
    if not (hasattr(estimator, "get_params") and "cv" in estimator.get_params(deep=False)):
        return
    cv = 5 if estimator.cv is None else estimator.cv
    n_folds = cv.n_splits if isinstance(cv, KFold | GroupKFold) else cv
    if isinstance(n_folds, int) and (folds := inner_splits(len(groups), n_folds, seed, groups)):
        estimator.set_params(cv=folds)
