"""Multi-label classification. A fit is one classifier on one split."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.statistics import mean_imbalance, source_features
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.metric_registry import TOP_OF_RANKING, score_labels, score_multilabel
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, NoPredictionsError
from reliab_cli.metrics.own import measure_with
from reliab_cli.model_selection.grid_search import n_grid_repeats
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.model_selection.label_noise import TrainingLabels, training_labels
from reliab_cli.model_selection.outer_splits import (
    CrossValidation,
    GivenSplit,
    Holdout,
    Split,
    Splitting,
    digest,
)
from reliab_cli.tasks.answers import NO_THRESHOLD
from reliab_cli.tasks.command import CommandClassifier, CommandSpec
from reliab_cli.tasks.exchange import EXCHANGE_FORMATS
from reliab_cli.tasks.fits import Arrays, Fit, Job, Scored, convergence_rows, objective_arrays
from reliab_cli.tasks.outside import classifier_input, read_score_folder
from reliab_cli.tasks.own_metric import metric_version
from reliab_cli.tasks.task import PlannedMethod, Planner, Task
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import Shortlist
from reliab_cli.utils.writing import safe_filename

if TYPE_CHECKING:
    from reliab_cli.pipeline.training import Trainer


@dataclass(eq=False)
class SharedData:
    """A data set, with what all its fits would otherwise work out again."""

    data: MultiLabelData
    fingerprint: str

    @cached_property
    def features_for_estimates(self) -> Matrix:
        from reliab_cli.preprocessing.text import all_features, wanted_kinds

        return all_features(self.data, wanted_kinds(self.data, (), takes_sparse=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedData, (self.data, self.fingerprint)


@dataclass(eq=False)
class ClassifierFit(Fit):
    spec: MethodSpec
    source: SharedData
    split: Split
    corrupted: TrainingLabels | None = None  # in place of the training rows' own labels
    tune_by: Metric | None = None  # given only with a grid
    cut: str | None = None
    convention: str = DEFAULT_CONVENTION  # of `tune_by`

    def __post_init__(self) -> None:
        self.repeat, self.fold = self.split.repeat, self.split.fold

    @property
    def modules(self) -> tuple[str, ...]:
        return ("reliab_cli.pipeline.training",)

    def inputs(self) -> list[Any]:
        split = self.split
        noise = [digest(array) for array in self.corrupted or () if array is not None]
        tuning = [
            self.spec.grid,
            self.tune_by and [metric_version(self.tune_by), self.convention],
            self.cut,
        ]
        return [self.source.fingerprint, digest(split.train), digest(split.test), split.seed, noise, tuning]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        from reliab_cli.estimators.multilabel.common.costs import estimate_cost
        from reliab_cli.estimators.multilabel.common.sharing import family
        from reliab_cli.pipeline.classifying import holds_out_rows
        from reliab_cli.pipeline.training import GRID_FOLDS, THRESHOLD_FOLDS

        settings = self.spec.settings
        classifier = self.trainer().estimator(self.source.data)
        cost = estimate_cost(classifier, self.source.features_for_estimates[self.split.train], self.labels.Y)
        # Each inner fit sees all folds but one.
        n_repeats = n_grid_repeats(split_groups(self.source.data, self.split.train))
        inner_fits = len(settings) * n_repeats * (GRID_FOLDS - 1) if len(settings) > 1 else 0
        inner_fits += THRESHOLD_FOLDS - 1 if self.cut and not holds_out_rows(classifier) else 0
        if inner_fits:
            return cost._replace(seconds=cost.seconds * (1 + inner_fits)), None
        shared_work = family(classifier)
        return cost, shared_work and (shared_work, self.repeat, self.fold)

    def check_feasible(self, name: str) -> None:
        from reliab_cli.pipeline.feasibility import check_feasible

        data, X = self.source.data, self.source.features_for_estimates[self.split.train]
        for setting in self.spec.settings:
            check_feasible(name, self.trainer().estimator(data, setting), data, X, self.labels)

    @property
    def shares_work(self) -> bool:
        return self.spec.is_built_in or "reliab_cli" in self.spec.code.imported

    @property
    def labels(self) -> TrainingLabels:
        return self.corrupted or training_labels(self.source.data, self.split.train)

    def trainer(self) -> "Trainer":
        from reliab_cli.pipeline.training import Trainer

        spec = self.spec
        return Trainer(
            spec.method, spec.build, self.split.seed, self.cut, spec.settings, self.tune_by, self.convention
        )

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.pipeline.training import predict_rows

        data, test = self.source.data, self.split.test
        model, setting = self.trainer().train(data, self.split.train, self.labels)
        scores, predicted = predict_rows(model, data, test)
        arrays: Arrays = {"test": test.astype(np.int32)}
        if isinstance(scores, Shortlist):
            arrays |= {"labels": scores.labels, "scores": scores.scores, "predictions": scores.decided}
        else:
            arrays |= {"scores": scores, "predictions": predicted}
        arrays |= objective_arrays(getattr(model.estimator, "objective_history_", None))
        return arrays, {**setting, **getattr(model.estimator, "best_params_", {})}


class ClassifierPlanner(Planner[MultiLabelData]):
    command_estimator: ClassVar[Any] = CommandClassifier
    answer_name: ClassVar[str] = "scores"  # of the file that a method which runs elsewhere writes for a split

    def describe(self) -> dict[str, Any]:
        data = self.data
        counts: dict[str, Any] = {
            "instances": data.n_rows,
            "features": data.X.shape[1],
            "labels": data.Y.shape[1],
        }
        if data.view_sizes:
            counts["views"] = [int(size) for size in data.view_sizes]
        n_groups = None if data.groups is None else len(np.unique(data.groups))
        imbalance = mean_imbalance(data.Y)
        counts |= {"source_features": source_features(data), "imbalance": imbalance and round(imbalance, 4)}
        return counts | {"cardinality": round(float(data.Y.sum(axis=1).mean()), 4), "groups": n_groups}

    @classmethod
    def check(cls, spec: MethodSpec, setting: dict[str, Any]) -> None:
        from reliab_cli.pipeline.classifying import check_classifier

        check_classifier(spec.build({"random_state": 0, "nominal_groups": ()}, setting))

    @staticmethod
    def metrics_for(data: MultiLabelData) -> tuple[str, ...]:
        return (*TOP_OF_RANKING, "micro_f1") if data.has_many_labels else ()

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        return measure_with(function, *measured)

    @classmethod
    def outside_files(cls, folder: Path, dataset: str) -> Iterator[Path]:
        for suffix in EXCHANGE_FORMATS:
            yield from (folder / safe_filename(dataset)).glob(f"*-{cls.answer_name}.{suffix}")

    def exported_input(self, split: Split, labels: TrainingLabels | None) -> dict[str, Any]:
        """Make the variables that a command would get for this split."""
        return classifier_input(self.data, split, labels)

    @cached_property
    def splits(self) -> list[Split]:
        assert isinstance(self.protocol, Splitting)
        return self.protocol.splits(self.data, self.settings.seed)

    @cached_property
    def corrupted_labels(self) -> list[TrainingLabels | None]:
        """Return each split's training labels at this level of noise; None without noise."""
        noise, level = self.settings.noise, self.noise_level
        if not (noise and level):
            return [None] * len(self.splits)
        return [
            noise.corrupt(training_labels(self.data, each.train), level, each.seed) for each in self.splits
        ]

    @cached_property
    def shared(self) -> SharedData:
        return SharedData(self.data, self.data.fingerprint())

    def rows_and_seeds(self) -> Any:
        return [[digest(split.train), digest(split.test), split.seed] for split in self.splits]

    def job(self, method: PlannedMethod) -> Job:
        data, spec, settings = self.data, method.spec, self.settings
        if spec is None:
            assert method.outside
            scored = self._score_folder(method.outside)
            return Job(data.name, method.name, [], lambda _: scored)
        tune_by = settings.tuning_metric if len(spec.settings) > 1 else None
        fits = [
            ClassifierFit(spec, self.shared, split, labels, tune_by, method.cut, settings.convention)
            for split, labels in zip(self.splits, self.corrupted_labels, strict=True)
        ]
        if training_labels(data).observed is not None:  # only then is the method imported to be asked
            if isinstance(spec, CommandSpec):
                spec.check_unknown_labels(method.name, data.name)
            with spec.code.importable():
                fits[0].trainer().check(data)
        if data.has_many_labels:
            with spec.code.importable():
                fits[0].check_feasible(method.name)
        return Job(data.name, method.name, [*fits], self.score_fits)

    def score_fits(self, arrays: list[Arrays]) -> Scored:
        scored = self._score(map(self._answers, arrays))
        return Scored(scored.rows | {"convergence": convergence_rows(arrays[0])})

    def _answers(self, arrays: Arrays) -> tuple[Floats | Shortlist, Any]:
        if "labels" not in arrays:
            return arrays["scores"], arrays["predictions"]
        best = Shortlist(arrays["labels"], arrays["scores"], arrays["predictions"], self.data.Y.shape[1])
        return best, best.predictions()

    def _score_folder(self, folder: Path) -> Scored:
        data = self.data
        labels = [
            corrupted or training_labels(data, split.train)
            for split, corrupted in zip(self.splits, self.corrupted_labels, strict=True)
        ]
        answers = read_score_folder(folder, data, self.splits, labels)
        decisions = [answer.decisions(each.Y.mean()) for answer, each in zip(answers, labels, strict=True)]
        try:
            return self._score(zip((answer.scores for answer in answers), decisions, strict=True))
        except NoPredictionsError as error:
            raise InputError(
                f"{folder / safe_filename(data.name)} {NO_THRESHOLD}, or list only metrics that rank."
            ) from error

    def _score(self, answers: Iterable[tuple[Floats | Shortlist, Any]]) -> Scored:
        data = self.data
        rows, by_label, convention = [], [], self.settings.convention
        for split, (scores, predicted) in zip(self.splits, answers, strict=True):
            Y, observed = data.Y[split.test], None if data.observed is None else data.observed[split.test]
            values = score_multilabel(
                Y, scores, predicted, self.settings.metrics, convention, observed=observed
            )
            rows += [(split.repeat, split.fold, metric, value) for metric, value in values.items()]
            if self.settings.per_label:
                figures = score_labels(Y, scores, predicted, convention, observed=observed)
                by_label.append(pd.DataFrame(figures, index=list(data.label_names)).stack())
        if not by_label:
            return Scored({"scores": rows})
        summary = pd.concat(by_label).groupby(level=[0, 1]).agg(["mean", "std"]).reset_index()
        return Scored({"scores": rows, "per_label": list(summary.itertuples(index=False, name=None))})


TASK = Task(
    "multilabel",
    data_kind="multilabel",
    method_family="multilabel",
    metric_family="multilabel",
    protocols=(CrossValidation, Holdout, GivenSplit),
    planner=ClassifierPlanner,
    tune_by="average_precision",
    own_keys=frozenset(
        {"command", "per_label", "noise", "scores", "train_labels", "text", "min_label_count", "cut"}
    ),
    has_conventions=True,
    row_tolerance=0.03,  # rounding moves where a logistic model stops on separable data
    own_tolerances={"glocal": 0.1},  # its descent is chaotic: a score on emotions moves by .06
)
