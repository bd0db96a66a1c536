"""Supervised multi-label feature selection. A fit ranks the features on one split, and classifies by them."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import JsonValue, field_validator
from scipy import sparse

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.methods.registry import canonical_name, method_title
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.metric_registry import default_metrics, score_multilabel
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.model_selection.grid_search import best_setting, n_grid_repeats
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.model_selection.label_noise import TrainingLabels, training_labels
from reliab_cli.model_selection.outer_splits import CrossValidation, GivenSplit, Holdout, Split, digest
from reliab_cli.model_selection.protocols import Selecting
from reliab_cli.tasks.answers import read_ranking
from reliab_cli.tasks.classification import ClassifierPlanner, SharedData
from reliab_cli.tasks.command import CommandLabelSelector, CommandSpec
from reliab_cli.tasks.exchange import Exporter
from reliab_cli.tasks.fits import Arrays, Fit, Job, Rows, Scored, convergence_rows, objective_arrays
from reliab_cli.tasks.outside import answer_file, check_export, ranking_file
from reliab_cli.tasks.own_metric import metric_version
from reliab_cli.tasks.selectors import (
    COUNT_PARAMETERS,
    GivenRanking,
    curve_rows,
    takes_arguments,
    trial_selector,
)
from reliab_cli.tasks.task import PlannedMethod, Task
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import counted

if TYPE_CHECKING:
    from reliab_cli.pipeline.selecting import TrainingRows
    from reliab_cli.pipeline.training import Trainer

DUMMIES = ("random", "all-features", "no-features")


class Classifying(Selecting):
    """Judge a ranking by a classifier that is trained on its first features."""

    default_sizes: ClassVar[dict[str, list[Any]]] = {"ratios": [percent / 100 for percent in range(1, 21)]}
    default_metrics: ClassVar[tuple[str, ...]] = (*default_metrics("multilabel"), "hamming_loss")
    figure_per_metric: ClassVar[bool] = True

    classifier: JsonValue = "mlknn"

    @field_validator("classifier")
    @classmethod
    def _check_classifier(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            return canonical_name(entry)
        keys = entry if isinstance(entry, dict) else {}
        method, params = keys.get("method"), keys.get("params", {})
        if not (isinstance(method, str) and isinstance(params, dict)) or keys.keys() - {"method", "params"}:
            raise ValueError('name a classifier, as in "br", or write { method = "mlknn", params = {...} }.')
        return keys | {"method": canonical_name(method)}

    @staticmethod
    def _whole(count: float) -> int:
        return math.ceil(count)

    def judge(self) -> tuple[str, dict[str, Any]]:
        entry: Any = {"method": self.classifier} if isinstance(self.classifier, str) else self.classifier
        return entry["method"], entry.get("params", {})

    def notes(self, tuned_by: str) -> list[str]:
        method, params = self.judge()
        settings = ", ".join(f"{name} = {value}" for name, value in params.items())
        classifier = method_title(method) + (f" ({settings})" if params else "")
        return [
            f"A selector ranks the features on each split's training rows, and {classifier} is trained on "
            f"the first of them. A split's score is the mean over {self.selections()}."
        ]


class ClassifyingFolds(CrossValidation, Classifying):
    pass


class ClassifyingHoldout(Holdout, Classifying):
    pass


class ClassifyingGivenSplit(GivenSplit, Classifying):
    pass


@dataclass(eq=False)
class RankingFit(Fit):
    spec: MethodSpec
    judge: MethodSpec
    protocol: Classifying
    source: SharedData
    split: Split
    labels: TrainingLabels
    convention: str  # of `tune_by`
    tune_by: Metric | None = None  # given only with a grid

    def __post_init__(self) -> None:
        self.repeat, self.fold = self.split.repeat, self.split.fold

    @property
    def modules(self) -> tuple[str, ...]:
        return ("reliab_cli.pipeline.selecting",)

    def inputs(self) -> list[Any]:
        split, judge, protocol = self.split, self.judge, self.protocol
        return [
            [self.source.fingerprint, digest(split.train), digest(split.test), split.seed],
            [digest(array) for array in self.labels if array is not None],
            [protocol.counts, protocol.ratios, judge.method, judge.params, judge.version()],
            [self.spec.grid, self.tune_by and [metric_version(self.tune_by), self.convention]],
        ]

    def dependencies(self) -> Dependencies:
        return super().dependencies() | self.judge.dependencies()

    def estimate(self) -> tuple[Cost, Hashable | None]:
        from reliab_cli.estimators.multilabel.common.costs import estimate_cost
        from reliab_cli.pipeline.training import GRID_FOLDS

        X, settings = self.source.features_for_estimates[self.split.train], self.spec.settings
        counts = self.protocol.feature_counts(X.shape[1])
        selecting = estimate_cost(self._selector((X.shape[1],), counts[-1], settings[0]), X, self.labels.Y)
        with self.judge.code.importable():
            judging = estimate_cost(
                self.trainer().estimator(self.source.data), X[:, : counts[-1]], self.labels.Y
            )
        n_judgements = 1 if self.judge.method == "mlknn" else len(counts)
        n_repeats = n_grid_repeats(split_groups(self.source.data, self.split.train))
        n_fits = 1 + (len(settings) * n_repeats * (GRID_FOLDS - 1) if len(settings) > 1 else 0)
        seconds = n_fits * (selecting.seconds + n_judgements * judging.seconds)
        return Cost(seconds, max(selecting.bytes, judging.bytes), selecting.advice), None

    def trainer(self) -> "Trainer":
        from reliab_cli.pipeline.training import Trainer

        return Trainer(self.judge.method, self.judge.build, self.split.seed)

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.pipeline.selecting import TrainingRows

        split, settings = self.split, self.spec.settings
        training = TrainingRows(self.source.data, split.train, self.labels, split.seed)
        setting = settings[self._best_setting(training) if len(settings) > 1 else 0]
        return self._rank_and_answer(training, setting, split.test), setting

    def _selector(self, view_sizes: tuple[int, ...], count: int, setting: dict[str, Any]) -> Any:
        from reliab_cli.estimators.feature_selection.common.column_choice import with_count

        offered = {"random_state": self.split.seed, "view_sizes": view_sizes}
        return with_count(self.spec.build(offered | dict.fromkeys(COUNT_PARAMETERS, count), setting), count)

    def _rank_and_answer(self, training: "TrainingRows", setting: dict[str, Any], test: Ints) -> Arrays:
        from reliab_cli.pipeline.seeding import seeded

        counts = self.protocol.feature_counts(training.n_features)
        with seeded(self.split.seed):
            selector = self._selector(training.data.view_sizes, counts[-1], setting)
            columns, is_ordered = training.select(selector, counts[-1])
        with self.judge.code.importable():
            answers = training.answers(
                self.trainer(), columns, counts if is_ordered else [len(columns)], test
            )
        history = objective_arrays(getattr(selector, "objective_history_", None))
        return {"counts": np.array(counts), "ranking": columns, **answers, **history}

    def _best_setting(self, training: "TrainingRows") -> int:
        from reliab_cli.pipeline.training import GRID_FOLDS

        assert self.tune_by is not None
        metric, seed = self.tune_by, self.split.seed

        def mean_score(inner: "TrainingRows", setting: dict[str, Any], held_out: Ints) -> float:
            arrays = self._rank_and_answer(inner, setting, training.rows[held_out])
            Y, observed = training.labels.take(held_out)
            outcomes = (Outcome(Y, *answer, self.convention, observed) for answer in _answers(arrays))
            return float(np.mean([metric.measure(outcome) for outcome in outcomes]))

        fold_scores = (
            [mean_score(inner, setting, held_out) for setting in self.spec.settings]
            for repeat in range(n_grid_repeats(training.groups))
            for inner, held_out in training.folds(GRID_FOLDS, (seed + repeat) % 2**32)
        )
        if (best := best_setting(fold_scores, metric.higher_is_better)) is None:
            raise InputError(
                f"{self.source.data.name}: the grid cannot be tuned, as {metric.name} is undefined on every "
                "inner fold. Set `tune_by` to another metric, or give the training rows more groups."
            )
        return best


def _answers(arrays: Arrays) -> Iterator[tuple[Floats, Bools]]:
    """Yield the scores and predictions for each count. A choice that ignores the count has one pair."""
    for step, predictions in enumerate(arrays["predictions"]):
        if "scores" in arrays:
            yield arrays["scores"][step], predictions
        else:
            posteriors = arrays["posteriors"][step]
            yield posteriors[np.arange(len(posteriors)), arrays["votes"][step]], predictions


def check_label_selector(spec: MethodSpec, setting: dict[str, Any], partly_known: str | None = None) -> None:
    """Refuse what cannot learn from labels. partly_known: the data set's name, if some are unknown."""
    from sklearn.utils.validation import has_fit_parameter

    selector = trial_selector(spec, setting, "fit(X, Y)")
    if not takes_arguments(selector.fit, 2):
        raise InputError(f"{type(selector).__name__}.fit must take the labels: fit(X, Y).")
    if partly_known and spec.method not in DUMMIES and not has_fit_parameter(selector, "observed"):
        raise InputError(
            f"{partly_known} has unknown training labels, which {spec.method} would take for absent ones. "
            "Only a selector of your own whose fit takes `observed` can learn from the known ones alone."
        )


def check_label_count(data: MultiLabelData) -> None:
    """Refuse data whose labels are too many for a table of them to be kept."""
    if sparse.issparse(data.Y):
        raise InputError(
            f"{data.name} has {data.Y.shape[1]:,} labels, too many to select features by. Leave out the rare "
            "ones with --min-label-count."
        )


class RankingPlanner(ClassifierPlanner):
    protocol: Classifying
    command_estimator = CommandLabelSelector
    answer_name = "ranking"

    def describe(self) -> dict[str, Any]:
        check_label_count(self.data)
        return super().describe()

    @classmethod
    def check(cls, spec: MethodSpec, setting: dict[str, Any]) -> None:
        check_label_selector(spec, setting)

    @cached_property
    def labels(self) -> list[TrainingLabels]:
        """Return each split's training labels."""
        pairs = zip(self.splits, self.corrupted_labels, strict=True)
        return [corrupted or training_labels(self.data, split.train) for split, corrupted in pairs]

    def job(self, method: PlannedMethod) -> Job:
        assert self.judge
        data, settings = self.data, self.settings
        specs = [method.spec] * len(self.splits) if method.spec else self._read_rankings(method)
        tune_by = settings.tuning_metric if len(specs[0].settings) > 1 else None
        fits = [
            RankingFit(
                spec, self.judge, self.protocol, self.shared, split, labels, settings.convention, tune_by
            )
            for spec, split, labels in zip(specs, self.splits, self.labels, strict=True)
        ]
        if any(each.observed is not None for each in self.labels):
            self._check_unknown_labels(method, fits[0])
        return Job(data.name, method.name, [*fits], self.score_fits, timed=method.outside is None)

    def _check_unknown_labels(self, method: PlannedMethod, fit: RankingFit) -> None:
        """Refuse a selector or a classifier that would take unknown labels for absent ones."""
        from sklearn.utils.validation import has_fit_parameter

        name, spec = self.data.name, method.spec
        if isinstance(spec, CommandSpec):
            spec.check_unknown_labels(method.name, name)
        elif spec:
            with spec.code.importable():
                check_label_selector(spec, spec.settings[0], name)
        with fit.judge.code.importable():
            if not has_fit_parameter(fit.trainer().estimator(self.data), "observed"):
                raise InputError(
                    f"{name} has unknown training labels, which the classifier {fit.judge.method} cannot "
                    'learn from. Add classifier = "br" to [protocol], or one whose fit takes `observed`.'
                )

    def _training_rows(self, split: Split, labels: TrainingLabels | None = None) -> "TrainingRows":
        from reliab_cli.pipeline.selecting import TrainingRows

        return TrainingRows(
            self.data, split.train, labels or training_labels(self.data, split.train), split.seed
        )

    def exported_input(self, split: Split, labels: TrainingLabels | None) -> dict[str, Any]:
        training = self._training_rows(split, labels)
        variables: dict[str, Any] = training.fit(Exporter(training.data.view_sizes)).training_variables()
        return variables | {"n_selected": self.protocol.feature_counts(training.n_features)[-1]}

    def _read_rankings(self, method: PlannedMethod) -> list[MethodSpec]:
        """Read each split's ranking, and look for signs that it was made on other rows."""
        assert method.outside
        data, folder, tops, specs = self.data, method.outside, set(), []
        if (
            not any(self.outside_files(folder, data.name))
            and (one := ranking_file(folder, data.name)).is_file()
        ):
            raise InputError(
                f"{one} is one ranking for all splits, so it has seen their test labels. Rank each split's "
                "training rows: 'reliab splits' exports them, and names the files to write."
            )
        for split, labels in zip(self.splits, self.labels, strict=True):
            check_export(folder, data.name, split, labels)
            width = self._training_rows(split).n_features if data.texts else data.X.shape[1]
            count = self.protocol.feature_counts(width)[-1]
            ranking = read_ranking(answer_file(folder, data.name, split, self.answer_name), width, count)
            specs.append(GivenRanking.spec(ranking))
            tops.add(tuple(ranking))
        if len(tops) == 1 and (n_sets := len({digest(split.train) for split in self.splits})) > 1:
            self.warnings.append(
                f"{method.name} has the same ranking for {counted(n_sets, 'different set')} of training "
                "rows. If it was made on all rows, it has seen the test labels, and its scores are too good."
            )
        return specs

    def score_fits(self, arrays: list[Arrays]) -> Scored:
        """Score each split by its mean over the counts, and each count by its mean over the splits."""
        by_split = [self._by_count(split, each) for split, each in zip(self.splits, arrays, strict=True)]
        # The splits of a text have their own words, and so slightly different counts.
        n_steps = min(map(len, by_split))
        counts = np.mean([each["counts"][:n_steps] for each in arrays], axis=0)
        scores: Rows = [
            (split.repeat, split.fold, metric, value)
            for split, table in zip(self.splits, by_split, strict=True)
            for metric, value in table.mean(skipna=False).items()
        ]
        curves: Rows = []
        for metric in by_split[0]:
            values = np.column_stack([table[metric][:n_steps] for table in by_split])
            curves += curve_rows(metric, pd.DataFrame(values, index=np.floor(counts + 0.5).astype(int)))
        return Scored({"scores": scores, "curves": curves, "convergence": convergence_rows(arrays[0])})

    def _by_count(self, split: Split, arrays: Arrays) -> pd.DataFrame:
        data, settings = self.data, self.settings
        Y, observed = data.Y[split.test], None if data.observed is None else data.observed[split.test]
        rows = [
            score_multilabel(Y, *answer, settings.metrics, settings.convention, observed=observed)
            for answer in _answers(arrays)
        ]
        return pd.DataFrame(rows * len(arrays["counts"]) if len(rows) == 1 else rows)


TASK = Task(
    "multilabel-selection",
    data_kind="multilabel",
    method_family="label_selection",
    metric_family="multilabel",
    protocols=(ClassifyingFolds, ClassifyingHoldout, ClassifyingGivenSplit),
    planner=RankingPlanner,
    tune_by="average_precision",
    own_keys=frozenset({"command", "rankings", "noise", "train_labels", "text", "min_label_count"}),
    has_conventions=True,
    dummy_baselines=DUMMIES,
    dummies_beside=True,  # all features is no rival of a few, and no features would flatter every test
    row_tolerance=0.01,  # rounding may swap two features whose scores nearly tie
)
