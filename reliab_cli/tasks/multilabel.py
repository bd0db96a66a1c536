"""The multi-label experiment: a task is one classifier on one split."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.experiment.config.entries import MethodEntry
from reliab_cli.experiment.config.schema import Group
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION
from reliab_cli.metrics.own import measure_with
from reliab_cli.metrics.registry import score_labels, score_multilabel
from reliab_cli.model_selection.label_noise import TrainingLabels, training_labels
from reliab_cli.model_selection.protocols.splits import Split, digest
from reliab_cli.model_selection.protocols.splitting import Splitting
from reliab_cli.tasks.base import Arrays, Job, Scored, Task, convergence_rows, objective_arrays
from reliab_cli.tasks.outside import read_outside_scores
from reliab_cli.tasks.own_metric import metric_version
from reliab_cli.tasks.planner import JobMaker, Planner
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.writing import safe_filename

if TYPE_CHECKING:
    from reliab_cli.pipeline.training import Trainer


@dataclass(eq=False)
class TaskData:
    """A data set, with what all its tasks would otherwise work out again."""

    data: MultiLabelData
    fingerprint: str

    @cached_property
    def features_for_estimates(self) -> Matrix:
        from reliab_cli.preprocessing.text import all_features

        return all_features(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return TaskData, (self.data, self.fingerprint)


@dataclass(eq=False)
class ClassifierTask(Task):
    recipe: MethodSpec
    source: TaskData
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
            self.recipe.grid,
            self.tune_by and [metric_version(self.tune_by), self.convention],
            self.cut,
        ]
        return [self.source.fingerprint, digest(split.train), digest(split.test), split.seed, noise, tuning]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        from reliab_cli.estimators.multilabel.common.costs import estimate_cost
        from reliab_cli.estimators.multilabel.common.sharing import family
        from reliab_cli.pipeline.classifying import holds_out_rows
        from reliab_cli.pipeline.training import GRID_FOLDS, THRESHOLD_FOLDS

        settings = self.recipe.settings
        classifier = self.trainer().estimator(self.source.data)
        cost = estimate_cost(classifier, self.source.features_for_estimates[self.split.train], self.labels.Y)
        # Each inner fit sees all folds but one.
        inner_fits = len(settings) * (GRID_FOLDS - 1) if len(settings) > 1 else 0
        inner_fits += THRESHOLD_FOLDS - 1 if self.cut and not holds_out_rows(classifier) else 0
        if inner_fits:
            return cost._replace(seconds=cost.seconds * (1 + inner_fits)), None
        kin = family(classifier)
        return cost, kin and (kin, self.repeat, self.fold)

    @property
    def shares_work(self) -> bool:
        return self.recipe.is_built_in or "reliab_cli" in self.recipe.code.imported

    @property
    def labels(self) -> TrainingLabels:
        return self.corrupted or training_labels(self.source.data, self.split.train)

    def trainer(self) -> "Trainer":
        from reliab_cli.pipeline.training import Trainer

        spec = self.recipe
        return Trainer(
            spec.method, spec.build, self.split.seed, self.cut, spec.settings, self.tune_by, self.convention
        )

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.pipeline.training import predict_rows

        data, test = self.source.data, self.split.test
        model, setting = self.trainer().train(data, self.split.train, self.labels)
        scores, predicted = predict_rows(model, data, test)
        arrays: Arrays = {"test": test.astype(np.int32), "scores": scores, "predictions": predicted}
        arrays |= objective_arrays(getattr(model.estimator, "objective_history_", None))
        return arrays, {**setting, **getattr(model.estimator, "best_params_", {})}


class ClassifierPlanner(Planner):
    def describe(self, data: MultiLabelData) -> dict[str, Any]:
        counts = {"instances": len(data.Y), "features": data.X.shape[1], "labels": data.Y.shape[1]}
        n_groups = None if data.groups is None else len(np.unique(data.groups))
        return counts | {"cardinality": round(float(data.Y.sum(axis=1).mean()), 4), "groups": n_groups}

    def check(self, recipe: MethodSpec, setting: dict[str, Any]) -> None:
        from reliab_cli.pipeline.classifying import check_classifier

        check_classifier(recipe.build({"random_state": 0, "nominal_groups": ()}, setting))

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        return measure_with(function, *measured)

    def outside_files(self, method: MethodEntry, dataset: str) -> Iterator[Path]:
        return (self.path(str(method.scores)) / safe_filename(dataset)).glob("*-scores.csv")

    def splits(self, group: Group, data: MultiLabelData) -> list[tuple[Split, TrainingLabels | None]]:
        """Each split, with its corrupted training labels where the group has a level of noise."""
        assert isinstance(group.protocol, Splitting)
        noise, level = self.config.noise, group.level
        return [
            (
                split,
                noise.corrupt(training_labels(data, split.train), level, split.seed)
                if noise and level
                else None,
            )
            for split in group.protocol.splits(data, self.config.seed)
        ]

    def trials(self, group: Group, data: MultiLabelData) -> Any:
        return [
            [digest(split.train), digest(split.test), split.seed] for split, _ in self.splits(group, data)
        ]

    def job_maker(self, group: Group, data: MultiLabelData) -> JobMaker:
        source, planned = TaskData(data, data.fingerprint()), self.splits(group, data)
        splits = [split for split, _ in planned]

        def score(arrays: list[Arrays]) -> Scored:
            scored = self._score(data, splits, [(each["scores"], each["predictions"]) for each in arrays])
            return Scored(scored.rows | {"convergence": convergence_rows(arrays[0])})

        def make(method: MethodEntry, recipe: MethodSpec | None) -> Job:
            if recipe is None:
                answers = (read_outside_scores(self.path(str(method.scores)), data, s) for s in splits)
                return Job(data.name, method.name, [], partial(_known, self._score(data, splits, answers)))
            tune_by = self.tuning_metric if len(recipe.settings) > 1 else None
            convention = self.config.convention
            tasks = [
                ClassifierTask(recipe, source, *each, tune_by, method.cut, convention) for each in planned
            ]
            if training_labels(data).observed is not None:  # only then is the method imported to be asked
                with recipe.code.importable():
                    tasks[0].trainer().check(data)
            return Job(data.name, method.name, [*tasks], score)

        return make

    def _score(
        self, data: MultiLabelData, splits: list[Split], answers: Iterable[tuple[Floats, Bools]]
    ) -> Scored:
        rows, by_label, convention = [], [], self.config.convention
        for split, (scores, predicted) in zip(splits, answers, strict=True):
            Y, observed = data.Y[split.test], None if data.observed is None else data.observed[split.test]
            values = score_multilabel(Y, scores, predicted, self.metrics, convention, observed=observed)
            rows += [(split.repeat, split.fold, metric, value) for metric, value in values.items()]
            if self.config.per_label:
                figures = score_labels(Y, scores, predicted, convention, observed=observed)
                by_label.append(pd.DataFrame(figures, index=list(data.label_names)).stack())
        if not by_label:
            return Scored({"scores": rows})
        summary = pd.concat(by_label).groupby(level=[0, 1]).agg(["mean", "std"]).reset_index()
        return Scored({"scores": rows, "per_label": list(summary.itertuples(index=False, name=None))})


def _known(scored: Scored, arrays: list[Arrays]) -> Scored:
    return scored
