"""The one training path, which `run`, `fit`, `compare` and `fit_model` call with some rows of a data set.

All that is learnt, from the words of a text to the thresholds, comes from those rows alone.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cached_property
from operator import call
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from reliab_cli.datasets.catalogue.entries import catalogue
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.estimators.multilabel.common.costs import advice_before
from reliab_cli.estimators.multilabel.common.fit_context import own_figures
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.model_selection.grid_search import best_setting, n_grid_repeats
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.model_selection.inner_splits import Split, inner_splits
from reliab_cli.model_selection.label_noise import TrainingLabels, training_labels
from reliab_cli.model_selection.own_folds import keep_groups_in_own_folds
from reliab_cli.model_selection.thresholds import keeping_constants, learn_thresholds
from reliab_cli.pipeline.classifying import accepted_input, check_classifier, gives_shortlists, holds_out_rows
from reliab_cli.pipeline.decisions import ANY, LabelsPerRow, bounded, labels_per_row
from reliab_cli.pipeline.feasibility import check_feasible, takes_sparse_labels
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.quality import Answers, ScoredRows, joined_answers
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.pipeline.side_by_side import fits_at_once
from reliab_cli.pipeline.validation import takes_validation, validation_arguments, validation_split
from reliab_cli.preprocessing.imputation import fill_absent_categories, fill_values, has_missing
from reliab_cli.preprocessing.text import (
    TextFeatures,
    learn_vocabularies,
    row_features,
    text_layout,
    wanted_kinds,
)
from reliab_cli.utils.arrays import Floats, Ints, LabelTable, Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.progress_bar import progress_step, showing_progress
from reliab_cli.utils.shortlist import Shortlist
from reliab_cli.utils.threads import map_in_threads, n_threads
from reliab_cli.utils.wording import counted

GRID_FOLDS = 3
THRESHOLD_FOLDS = 5
HELD_OUT_FOLDS = 3
_ENOUGH_HELD_OUT = 5000
_SAMPLE_ROWS = 100

Setting = dict[str, Any]


class _Fold(NamedTuple):
    """The answers for one fold. rows: its positions among the training rows."""

    rows: Ints
    scores: Any  # a table of all labels, or a Shortlist
    decided: LabelTable | None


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
        offered = {
            "random_state": self.seed,
            "nominal_groups": data.nominal_groups,
            # How many features a text has depends on the training rows.
            "view_sizes": None if data.texts else data.view_sizes or (data.X.shape[1],),
        }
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
        part, setting = self._prepared(data, rows, labels, warn)
        return self._final(part, setting)[0], setting

    def train_and_hold_out(
        self,
        data: MultiLabelData,
        n_folds: int | None = None,
        *,
        every_row: bool = False,
        warn: Callable[[str], object],
    ) -> tuple[Model, ScoredRows | None]:
        """Train on all rows as `train` does, and also answer rows by models that have not seen their groups.

        Without `n_folds`, the folds that the method or its cut has paid for already serve. Otherwise only as
        many folds are fitted as the figures need, unless `every_row` is wanted. The answers stand beside the
        true labels. They are None if no rows can be held out.
        """
        part, setting = self._prepared(data, None, None, warn)
        holds_out = holds_out_rows(self.estimator(data))
        count = n_folds if n_folds is not None else 0 if self.cut or holds_out else HELD_OUT_FOLDS
        n_final = THRESHOLD_FOLDS if self.cut and not holds_out else 1  # in fits to all rows
        steps: list[Callable[[], Any]] = [
            lambda: self._final(part, setting, with_figures=n_folds != 0),
            lambda: self._quality_folds(part, setting, count, every_row, warn),
        ]
        # Two steps that each run fits side by side would together take twice the memory allowed.
        at_once = 1 if n_final > 1 or not count else self._at_once(part)
        with showing_progress(f"Fitting {self.method}"):
            (model, folds), further = map_in_threads(call, steps, [n_final, max(count - 1, 0)], at_once)
        if n_folds is None and holds_out:
            own = _own_held_out(model)
            if not every_row or len(own.rows) == len(part.rows):
                return model, _scored(data, [own])
            with showing_progress("Fitting the folds"):
                folds = self._quality_folds(part, setting, HELD_OUT_FOLDS, every_row, warn)
        elif n_folds is not None or not folds:
            folds = further
        if model.thresholds is not None:
            folds = [self._with_others_thresholds(part, fold, folds) for fold in folds]
        return model, _scored(data, folds)

    def held_out_scores(
        self, data: MultiLabelData, n_folds: int | None, warn: Callable[[str], object]
    ) -> ScoredRows:
        """Score every row by a model that has not seen its group, beside the labels that training takes."""
        if n_folds is None and holds_out_rows(self.estimator(data)):
            scored = self.train_and_hold_out(data, every_row=True, warn=warn)[1]
        else:
            part, setting = self._prepared(data, None, None, warn)
            with showing_progress(f"Fitting {self.method}"):
                folds = self._answer_folds(part, setting, n_folds or THRESHOLD_FOLDS, every_row=True)
            scored = _scored(data, folds)
        if scored is None:
            raise InputError(f"{data.name}: no row can be held out, as all are of one group. Check --group.")
        Y, observed = training_labels(data)
        return replace(scored, Y=Y, observed=observed)

    def _prepared(
        self,
        data: MultiLabelData,
        rows: Ints | None,
        labels: TrainingLabels | None,
        warn: Callable[[str], object] | None,
    ) -> tuple["_Part", Setting]:
        """Gather the training rows with their labels, and choose the grid's setting on them."""
        self.check(data)
        rows = np.arange(data.n_rows) if rows is None else rows
        estimators = [self.estimator(data, each) for each in self.settings if data.texts]
        wanted = wanted_kinds(data, estimators, all(accepted_input(each).sparse for each in estimators))
        labels = labels or training_labels(data, rows)
        if data.has_many_labels:
            wanted -= {"names"}  # a feature for each row and label
        part = _Part(data, rows, labels, wanted, _labels_per_row(data, labels))
        if warn:  # of one model; an experiment checks all its fits before the first
            estimator = self.estimator(data)
            advice = check_feasible(self.method, estimator, data, part.X, labels)
            if advice := advice or advice_before(estimator, part.X, labels.Y):
                warn(f"{self.method} on {data.name}: {advice}")
        return part, self.settings[self._best_setting(part) if len(self.settings) > 1 else 0]

    def _final(
        self, part: "_Part", setting: Setting, with_figures: bool = False
    ) -> tuple[Model, list[_Fold]]:
        """Fit the model and its thresholds. Return it with the folds from which those were learnt."""
        needs_folds = self.cut and not holds_out_rows(self.estimator(part.data, setting))
        with progress_step(1 / THRESHOLD_FOLDS if needs_folds else 1):
            model, data = self._fit(part, setting, with_figures), part.data
        if holds_out_rows(model.estimator):
            if data.train_Y is not None:
                observed = None if data.observed is None else data.observed[part.rows]
                model.estimator._score_held_out(data.Y[part.rows], observed)
        elif self.cut:
            with progress_step(1 - 1 / THRESHOLD_FOLDS):
                folds = self._answer_folds(part, setting, THRESHOLD_FOLDS, every_row=True)
            if not folds:
                raise InputError(
                    f"{data.name}: `cut` needs held-out rows, but the training rows form one group. "
                    "Add rows of other groups, or leave `cut` out."
                )
            return replace(model, thresholds=self._thresholds(part, folds)), folds
        return model, []

    def _fit(self, part: "_Part", setting: Setting, with_figures: bool = False) -> Model:
        with seeded(self.seed), own_figures(with_figures):  # a constructor may draw its initial weights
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
                passes_all_rows = getattr(estimator, "_passes_all_rows", False) and "observed" not in extras
                keep_groups_in_own_folds(estimator, part.groups, self.seed, passes_all_rows)
            Y = part.labels.Y
            if not (sparse.issparse(Y) and takes_sparse_labels(estimator, part.labels)):
                Y = part.labels.dense(self.method)
            estimator.fit(model.prepare(part.X), Y.astype(np.int64), **extras)
        return model

    def _best_setting(self, part: "_Part") -> int:
        assert self.tune_by is not None
        metric = self.tune_by

        def fold_scores() -> Iterator[list[float]]:
            seeds = range(self.seed, self.seed + n_grid_repeats(part.groups))
            for train, held_out in (fold for seed in seeds for fold in part.folds(GRID_FOLDS, seed % 2**32)):
                X, (Y, observed) = train.features_of(part.rows[held_out]), part.labels.take(held_out)
                answers = (_answer(self._fit(train, setting), X) for setting in self.settings)
                yield [metric.measure(Outcome(Y, *answer, self.convention, observed)) for answer in answers]

        if (best := best_setting(fold_scores(), metric.higher_is_better)) is None:
            raise InputError(
                f"{part.data.name}: the grid cannot be tuned, as {metric.name} is undefined on every inner "
                "fold. Set `tune_by` to a metric such as micro_f1, or give the training rows more groups."
            )
        return best

    def _at_once(self, part: "_Part") -> int:
        return (
            1
            if n_threads() == 1
            else fits_at_once(self.estimator(part.data), part.data, part.X, part.labels.Y)
        )

    def _quality_folds(
        self, part: "_Part", setting: Setting, n_folds: int, every_row: bool, warn: Callable[[str], object]
    ) -> list[_Fold]:
        """Answer the folds for the model's figures. It can do without them, unless `every_row` is wanted."""
        try:
            return self._answer_folds(part, setting, n_folds, every_row)
        except CancelledError:  # the fit to all rows has failed meanwhile
            raise
        except Exception as error:
            # A method may need more rows than a fold has, or both values of a label.
            if every_row:
                raise
            warn(f"{self.method} failed on a fold, so it has no held-out scores: {error!r}")
            return []

    def _answer_folds(self, part: "_Part", setting: Setting, n_folds: int, every_row: bool) -> list[_Fold]:
        """Answer each row by a model that has seen neither it nor its group."""
        if not n_folds:
            return []
        splits = inner_splits(len(part.rows), n_folds, self.seed, part.groups)
        if not (every_row or self.cut):
            n_held_out = np.cumsum([len(held_out) for _, held_out in splits])
            splits = splits[: np.searchsorted(n_held_out, _ENOUGH_HELD_OUT) + 1]

        def answer(split: Split) -> _Fold:
            train, held_out = part.of_rows(split[0]), split[1]
            model, X = self._fit(train, setting), train.features_of(part.rows[held_out])
            if self.cut and not holds_out_rows(model.estimator):  # the thresholds are yet to be learnt
                return _Fold(held_out, model.scores(X), None)
            return _Fold(held_out, *_answer(model, X))

        return map_in_threads(answer, splits, at_once=self._at_once(part))

    def _thresholds(self, part: "_Part", folds: list[_Fold]) -> Floats:
        assert self.cut
        labels = part.labels.take(np.concatenate([fold.rows for fold in folds]))
        Y, observed = labels.dense("`cut`"), labels.observed
        scores = np.vstack([fold.scores for fold in folds])
        return keeping_constants(learn_thresholds(scores, Y, self.cut, observed), Y, observed)

    def _with_others_thresholds(self, part: "_Part", fold: _Fold, folds: list[_Fold]) -> _Fold:
        """Decide a fold's labels by thresholds that were not fitted to them."""
        decided = fold.scores > self._thresholds(part, [other for other in folds if other is not fold])
        return fold._replace(decided=bounded(fold.scores, decided, part.per_row))


def _answer(model: Model, X: Matrix) -> Answers:
    """Answer as fully as the method can: with the scores of all labels, or else with its shortlists."""
    if gives_shortlists(model.estimator):
        return (best := model.shortlist(X)), best.predictions()
    return model.answer(X)


def _own_held_out(model: Model) -> _Fold:
    """Take the answers for the rows that the method held out by itself."""
    rows, *labels, scores, decided = model.estimator._held_out
    decided = bounded(scores, decided, model.labels_per_row) if len(rows) else decided
    if not gives_shortlists(model.estimator):
        return _Fold(rows, scores, decided)
    best = Shortlist(labels[0], scores, decided, len(model.label_names))
    return _Fold(rows, best, best.predictions())


def _scored(data: MultiLabelData, folds: list[_Fold]) -> ScoredRows | None:
    """Join the folds of a fit on all rows, in the order of the rows."""
    if not any(len(fold.rows) for fold in folds):
        return None
    rows = np.concatenate([fold.rows for fold in folds])
    order = np.argsort(rows)
    rows, observed = rows[order], None if data.observed is None else data.observed[rows[order]]
    answers = joined_answers([(fold.scores, fold.decided) for fold in folds], order, data.has_many_labels)
    return ScoredRows(rows, *answers, data.Y[rows], observed, split_groups(data, rows))


def _labels_per_row(data: MultiLabelData, labels: TrainingLabels) -> LabelsPerRow:
    """Say how many labels a prediction must have. On a benchmark, a method decides as it was published."""
    if data.is_benchmark or (per_row := labels_per_row(*labels)) == ANY:
        return ANY
    known = {
        each
        for entry in catalogue().values()
        if entry.shape and entry.shape[0] == data.n_rows
        for each in entry.fingerprints
    }
    return ANY if known and replace(data, copies=None, view_sizes=()).fingerprint() in known else per_row


def predict_rows(model: Model, data: MultiLabelData, rows: Ints) -> Answers:
    """Return the model's scores and predictions for other rows of the data set that it was trained on."""
    return _answer(model, row_features(data, rows, model.vocabularies))


@dataclass(frozen=True, eq=False)
class _Part:
    """The training rows of one fit, or of several that share their features."""

    data: MultiLabelData
    rows: Ints
    labels: TrainingLabels
    wanted: frozenset[str]  # the kinds of text features that the method asks for
    per_row: LabelsPerRow  # how many labels each prediction gets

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
            yield self.of_rows(train), held_out

    def of_rows(self, positions: Ints) -> Self:
        """Select the rows at these positions among `rows`."""
        return replace(self, rows=self.rows[positions], labels=self.labels.take(positions))

    def with_validation(self, seed: int) -> tuple[Self, Self]:
        """Divide the rows into those to train on, from which alone the features are learnt, and the rest."""
        split = validation_split(self.data.name, len(self.rows), seed, self.groups)
        train, held_out = map(self.of_rows, split)
        return train, held_out

    def unfitted_model(self, method: str, estimator: Any) -> Model:
        """Settle the form in which the estimator meets all rows: filled in or not, sparse or dense."""
        data, accepts = self.data, accepted_input(estimator)
        X = fill_absent_categories(self.X, data.columns)
        # A method that takes NaN takes it only in a dense matrix, for which words are too many.
        fill = fill_values(X, data.nominal_groups) if self.vocabularies or not accepts.allow_nan else None
        if fill is not None:
            fill[data.X.shape[1] :] = 0  # a missing text has no features, and a mean of tokens is no token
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
            labels_per_row=self.per_row,
            has_many_labels=data.has_many_labels,
        )
