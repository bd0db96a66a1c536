"""Multi-view feature selection. A fit is one selector at one setting, with its clusterings."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import MultiViewData
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric_registry import score_clusterings
from reliab_cli.model_selection.outer_splits import derive_seed, digest
from reliab_cli.model_selection.protocols import Clustering, FairClustering, PaperClustering
from reliab_cli.tasks.answers import FEATURE, read_ranking
from reliab_cli.tasks.command import CommandSelector
from reliab_cli.tasks.fits import (
    Arrays,
    Fit,
    Job,
    Rows,
    Scored,
    convergence_rows,
    objective_arrays,
)
from reliab_cli.tasks.outside import ranking_file
from reliab_cli.tasks.selectors import GivenRanking, curve_rows, trial_selector
from reliab_cli.tasks.task import PlannedMethod, Planner, Task
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class ClusteringPlan:
    """How every selector is judged on one data set."""

    scaling: Literal["paper", "fair"]
    n_clusters: int
    counts: tuple[int, ...]
    kmeans_seeds: tuple[int, ...]
    selector_seed: int


@dataclass(eq=False)
class SelectorFit(Fit):
    spec: MethodSpec
    setting: dict[str, Any]
    data: MultiViewData
    fingerprint: str
    clustering: ClusteringPlan

    @property
    def modules(self) -> tuple[str, ...]:
        return (
            "reliab_cli.estimators.feature_selection.common.clustering_protocol",
            "reliab_cli.preprocessing.imputation",
        )

    def inputs(self) -> list[Any]:
        return [self.fingerprint, vars(self.clustering), self.setting]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        from reliab_cli.estimators.feature_selection.common.clustering_protocol import protocol_cost

        (n, d), clustering = self.data.X.shape, self.clustering
        return protocol_cost(
            self._build(), n, d, clustering.n_clusters, clustering.counts, len(clustering.kmeans_seeds)
        ), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        from reliab_cli.estimators.feature_selection.common.clustering_protocol import select_and_cluster
        from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
        from reliab_cli.pipeline.seeding import seeded
        from reliab_cli.preprocessing.imputation import fill_values, has_missing, impute

        X, clustering = self.data.X, self.clustering
        if has_missing(X):
            X = impute(X, fill_values(X))
        with seeded(clustering.selector_seed):
            selector, scaled = self._build(), scale(X, clustering.scaling)
            found = select_and_cluster(
                selector, scaled, clustering.n_clusters, clustering.counts, clustering.kmeans_seeds
            )
        arrays: Arrays = {"counts": found.counts, "ranking": found.ranking, "labels": found.labels}
        return arrays | objective_arrays(found.history), self.setting

    def _build(self) -> Any:
        offered = {
            "random_state": self.clustering.selector_seed,
            "view_sizes": self.data.view_sizes,
            "n_clusters": self.clustering.n_clusters,
            "n_selected": max(self.clustering.counts),
        }
        return self.spec.build(offered, self.setting)


class SelectorPlanner(Planner[MultiViewData]):
    command_estimator = CommandSelector

    def describe(self) -> dict[str, Any]:
        data = self.data
        return {
            "instances": data.X.shape[0],
            "features": data.X.shape[1],
            "views": [int(size) for size in data.view_sizes],
            "classes": None if data.classes is None else len(np.unique(data.classes)),
        }

    @classmethod
    def check(cls, spec: MethodSpec, setting: dict[str, Any]) -> None:
        trial_selector(spec, setting, "fit(X)")

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        """Pass each sample's class and cluster, as scikit-learn's clustering metrics take them."""
        (contingency,) = measured
        return function(*(np.repeat(axis, contingency.ravel()) for axis in np.indices(contingency.shape)))

    @classmethod
    def outside_files(cls, folder: Path, dataset: str) -> Iterator[Path]:
        yield ranking_file(folder, dataset)

    def rows_and_seeds(self) -> Any:
        return list(vars(self.clustering).values())

    @cached_property
    def fingerprint(self) -> str:
        return self.data.fingerprint()

    @cached_property
    def clustering(self) -> ClusteringPlan:
        data, protocol, seed = self.data, self.protocol, self.settings.seed
        assert isinstance(protocol, Clustering)
        if data.classes is None:
            raise InputError(
                f"{data.name} has no classes to score the clusterings against. Say where they are with "
                "labels, or use 'reliab select', which needs none."
            )
        classes = digest(data.classes)
        return ClusteringPlan(
            protocol.kind,
            len(np.unique(data.classes)),
            protocol.feature_counts(data.X.shape[1]),
            tuple(derive_seed("k-means", seed, classes, run) for run in range(protocol.repeats)),
            derive_seed("method", seed, classes),
        )

    def job(self, method: PlannedMethod) -> Job:
        data, spec, clustering = self.data, method.spec, self.clustering
        if spec is None:
            assert method.outside
            if not (path := ranking_file(method.outside, data.name)).is_file():
                raise InputError(
                    f"There is no {path} or .mat. Write one column {FEATURE!r} of numbers from 1, best first."
                )
            ranking = read_ranking(path, data.X.shape[1], max(clustering.counts))
            spec = GivenRanking.spec(ranking)
        fits: list[Fit] = [
            SelectorFit(spec, each, data, self.fingerprint, clustering) for each in spec.settings
        ]
        return Job(data.name, method.name, fits, self._score, timed=method.outside is None)

    def _score(self, arrays: list[Arrays]) -> Scored:
        """Score the setting with the best mean of the tuning metric; the earliest, if several tie."""
        best, tune_by, classes = 0, self.settings.tuning_metric, self.data.classes
        assert classes is not None
        if len(arrays) > 1:
            means = [
                score_clusterings(classes, each["labels"], [tune_by])[tune_by.name].mean() for each in arrays
            ]
            best = int(
                np.nan_to_num(np.multiply(means, 1 if tune_by.higher_is_better else -1), nan=-np.inf).argmax()
            )
        scores: Rows = []
        curves: Rows = []
        for metric, values in score_clusterings(
            classes, arrays[best]["labels"], self.settings.metrics
        ).items():
            table = pd.DataFrame(values, index=arrays[best]["counts"])  # counts × runs
            scores += [(run, 0, metric, table[run].mean()) for run in table]
            curves += curve_rows(metric, table)
        rows = {"scores": scores, "curves": curves, "convergence": convergence_rows(arrays[best])}
        return Scored(rows, picked=best if len(arrays) > 1 else None)


TASK = Task(
    "multiview",
    data_kind="multiview",
    method_family="feature_selection",
    metric_family="clustering",
    protocols=(FairClustering, PaperClustering),
    planner=SelectorPlanner,
    tune_by="acc",
    own_keys=frozenset({"command", "rankings"}),
    row_tolerance=0.05,  # rounding moves what k-means finds
)
