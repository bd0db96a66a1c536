"""The multi-view experiment: a task is one selector at one setting, with its clusterings."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from reliab_cli.datasets.model import MultiViewData
from reliab_cli.experiment.config.entries import MethodEntry
from reliab_cli.experiment.config.schema import Group
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.clustering import score_clusterings
from reliab_cli.model_selection.protocols.clustering import Clustering
from reliab_cli.model_selection.protocols.splits import derive_seed, digest
from reliab_cli.tasks.base import (
    Arrays,
    Job,
    Rows,
    Scored,
    Task,
    convergence_rows,
    objective_arrays,
)
from reliab_cli.tasks.planner import JobMaker, Planner
from reliab_cli.tasks.rankings import GivenRanking, ranking_file, read_ranking
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

COUNT_PARAMETERS = {"n_selected", "n_features_to_select"}  # by which a selector is told each count


@dataclass(frozen=True)
class SelectorTrial:
    """How every selector is judged on one data set."""

    scaling: Literal["paper", "fair"]
    n_clusters: int
    counts: tuple[int, ...]
    kmeans_seeds: tuple[int, ...]
    selector_seed: int


@dataclass(eq=False)
class SelectorTask(Task):
    recipe: MethodSpec
    setting: dict[str, Any]
    data: MultiViewData
    fingerprint: str
    trial: SelectorTrial

    @property
    def modules(self) -> tuple[str, ...]:
        return (
            "reliab_cli.estimators.feature_selection.common.clustering_protocol",
            "reliab_cli.preprocessing.imputation",
        )

    def inputs(self) -> list[Any]:
        return [self.fingerprint, vars(self.trial), self.setting]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        from reliab_cli.estimators.feature_selection.common.clustering_protocol import protocol_cost

        (n, d), trial = self.data.X.shape, self.trial
        return protocol_cost(
            self._build(), n, d, trial.n_clusters, trial.counts, len(trial.kmeans_seeds)
        ), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.estimators.feature_selection.common.clustering_protocol import select_and_cluster
        from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
        from reliab_cli.pipeline.seeding import seeded
        from reliab_cli.preprocessing.imputation import fill_values, has_missing, impute

        X, trial = self.data.X, self.trial
        if has_missing(X):
            X = impute(X, fill_values(X))
        with seeded(trial.selector_seed):
            selector, scaled = self._build(), scale(X, trial.scaling)
            found = select_and_cluster(selector, scaled, trial.n_clusters, trial.counts, trial.kmeans_seeds)
        arrays: Arrays = {"counts": found.counts, "ranking": found.ranking, "labels": found.labels}
        return arrays | objective_arrays(found.history), self.setting

    def _build(self) -> Any:
        offered = {
            "random_state": self.trial.selector_seed,
            "view_sizes": self.data.view_sizes,
            "n_clusters": self.trial.n_clusters,
            "n_selected": max(self.trial.counts),
        }
        return self.recipe.build(offered, self.setting)


class SelectorPlanner(Planner):
    def describe(self, data: MultiViewData) -> dict[str, Any]:
        return {
            "instances": data.X.shape[0],
            "features": data.X.shape[1],
            "views": [int(size) for size in data.view_sizes],
            "classes": None if data.classes is None else len(np.unique(data.classes)),
        }

    def check(self, recipe: MethodSpec, setting: dict[str, Any]) -> None:
        if counts := COUNT_PARAMETERS & {*recipe.params, *setting}:
            raise InputError(
                f"the protocol sets {min(counts)!r}. Remove it, and give the numbers of features as in "
                "protocol = { counts = [10, 20] }."
            )
        stand_ins = {"random_state": 0, "view_sizes": (1,), "n_clusters": 2, "n_selected": 1}
        if not hasattr(selector := recipe.build(stand_ins, setting), "fit"):
            raise InputError(f"{type(selector).__name__} is no selector: it needs fit(X).")

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        """Each sample's class and cluster, as scikit-learn's measures of clusterings take them."""
        (contingency,) = measured
        return function(*(np.repeat(axis, contingency.ravel()) for axis in np.indices(contingency.shape)))

    def outside_files(self, method: MethodEntry, dataset: str) -> Iterator[Path]:
        yield ranking_file(self.path(str(method.rankings)), dataset)

    def trials(self, group: Group, data: MultiViewData) -> Any:
        trial = self._trial(group, data)
        return [trial.scaling, trial.n_clusters, trial.counts, trial.kmeans_seeds, trial.selector_seed]

    def _trial(self, group: Group, data: MultiViewData) -> SelectorTrial:
        protocol, seed = group.protocol, self.config.seed
        assert isinstance(protocol, Clustering)
        if data.classes is None:
            raise InputError(
                f"{data.name} has no classes to score the clusterings against. Say where they are with "
                "labels, or use 'reliab select', which needs none."
            )
        classes = digest(data.classes)
        return SelectorTrial(
            protocol.kind,
            len(np.unique(data.classes)),
            protocol.feature_counts(data.X.shape[1]),
            tuple(derive_seed("k-means", seed, classes, run) for run in range(protocol.repeats)),
            derive_seed("method", seed, classes),
        )

    def job_maker(self, group: Group, data: MultiViewData) -> JobMaker:
        trial, fingerprint = self._trial(group, data), data.fingerprint()
        assert data.classes is not None
        score = partial(self._score, data.classes)

        def make(method: MethodEntry, recipe: MethodSpec | None) -> Job:
            if recipe is None:
                (path,) = self.outside_files(method, data.name)
                ranking = read_ranking(path, data.X.shape[1], max(trial.counts))
                recipe = self.experiment.recipe(
                    f"{GivenRanking.__module__}:GivenRanking", {"ranking": ranking}
                )
            tasks: list[Task] = [SelectorTask(recipe, s, data, fingerprint, trial) for s in recipe.settings]
            return Job(data.name, method.name, tasks, score, timed=method.rankings is None)

        return make

    def _score(self, classes: Ints, arrays: list[Arrays]) -> Scored:
        """The scores of the setting with the best mean of the tuning metric; the earliest, if several tie."""
        best, judge = 0, self.tuning_metric
        if len(arrays) > 1:
            means = [
                score_clusterings(classes, each["labels"], [judge])[judge.name].mean() for each in arrays
            ]
            best = int(
                np.nan_to_num(np.multiply(means, 1 if judge.higher_is_better else -1), nan=-np.inf).argmax()
            )
        scores: Rows = []
        curves: Rows = []
        for metric, values in score_clusterings(classes, arrays[best]["labels"], self.metrics).items():
            table = pd.DataFrame(values, index=arrays[best]["counts"])  # counts × runs
            scores += [(run, 0, metric, table[run].mean()) for run in table]
            curves += [(count, metric, runs.mean(), runs.std()) for count, runs in table.iterrows()]
        rows = {"scores": scores, "curves": curves, "convergence": convergence_rows(arrays[best])}
        return Scored(rows, picked=best if len(arrays) > 1 else None)
