"""The multi-label experiment: a task is one classifier on one split."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.arrays import Bools, Floats
from reliab_cli.cost import Cost
from reliab_cli.datasets.files import user_path
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.evaluation.metrics import score_labels, score_multilabel
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Config, Group
from reliab_cli.experiment.protocols.splits import Split, digest, make_splits
from reliab_cli.experiment.store.cache import Entry
from reliab_cli.experiment.tasks import tuning
from reliab_cli.experiment.tasks.base import Arrays, Cell, Scored, Task
from reliab_cli.experiment.tasks.outside import read_outside_scores
from reliab_cli.methods.recipes import Recipe
from reliab_cli.models import classifying
from reliab_cli.multilabel.common.costs import estimate_cost
from reliab_cli.multilabel.common.sharing import family


@dataclass(eq=False)
class ClassifierTask(Task):
    recipe: Recipe
    data: MultiLabelData
    fingerprint: str
    split: Split

    def __post_init__(self) -> None:
        self.repeat, self.fold = self.split.repeat, self.split.fold

    @property
    def modules(self) -> tuple[str, ...]:
        return ((tuning if self.recipe.grid else classifying).__name__,)

    def inputs(self) -> list[Any]:
        split = self.split
        return [self.fingerprint, digest(split.train), digest(split.test), split.seed, self.recipe.grid]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        settings, train = self.recipe.settings, self.split.train
        classifier = self._build(settings[0])
        cost = estimate_cost(classifier, self.data.X[train], self.data.Y[train])
        if len(settings) > 1:  # each inner fit sees all folds but one
            return Cost(cost.seconds * (1 + len(settings) * (tuning.INNER_FOLDS - 1)), cost.bytes), None
        kin = family(classifier)
        return cost, kin and (kin, self.repeat, self.fold)

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        data, split = self.data, self.split
        X, Y, groups = data.X[split.train], data.Y[split.train], data.nominal_groups
        setting = tuning.best_setting(self._build, self.recipe.settings, X, Y, groups, split.seed)
        classifier = self._build(setting)
        scores, predicted = classifying.fit_and_predict(
            classifier, X, Y, data.X[split.test], groups, split.seed
        )
        arrays: Arrays = {"test": split.test.astype(np.int32), "scores": scores, "predictions": predicted}
        return arrays, {**setting, **getattr(classifier, "best_params_", {})}

    def _build(self, setting: dict[str, Any]) -> Any:
        offered = {"random_state": self.split.seed, "nominal_groups": self.data.nominal_groups}
        return self.recipe.build(offered, setting)


def multilabel_cells(
    experiment: Experiment, group: Group, data: MultiLabelData, recipes: dict[str, Recipe]
) -> Iterator[Cell]:
    config, fingerprint = experiment.config, data.fingerprint()
    splits = make_splits(data, group.protocol, config.seed)
    for method in group.methods:
        if method.scores is None:
            tasks: list[Task] = [ClassifierTask(recipes[method.name], data, fingerprint, s) for s in splits]
            yield Cell(data.name, method.name, tasks, partial(_score_entries, config, data, splits))
        else:
            folder = experiment.folder / user_path(method.scores)
            answers = (read_outside_scores(folder, data, split) for split in splits)
            yield Cell(data.name, method.name, [], partial(_known, _score(config, data, splits, answers)))


def _known(scored: Scored, entries: list[Entry]) -> Scored:
    return scored


def _score_entries(config: Config, data: MultiLabelData, splits: list[Split], entries: list[Entry]) -> Scored:
    return _score(config, data, splits, [(e.arrays["scores"], e.arrays["predictions"]) for e in entries])


def _score(
    config: Config, data: MultiLabelData, splits: list[Split], answers: Iterable[tuple[Floats, Bools]]
) -> Scored:
    rows, by_label = [], []
    for split, (scores, predicted) in zip(splits, answers, strict=True):
        Y = data.Y[split.test]
        values = score_multilabel(Y, scores, predicted, config.metrics, config.convention)
        rows += [(split.repeat, split.fold, metric, value) for metric, value in values.items()]
        if config.per_label:
            figures = score_labels(Y, scores, predicted, config.convention)
            by_label.append(pd.DataFrame(figures, index=list(data.label_names)).stack())
    if not by_label:
        return Scored({"scores": rows})
    summary = pd.concat(by_label).groupby(level=[0, 1]).agg(["mean", "std"]).reset_index()
    return Scored({"scores": rows, "per_label": list(summary.itertuples(index=False, name=None))})
