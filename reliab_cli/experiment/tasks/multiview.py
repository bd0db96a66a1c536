"""The multi-view experiment: a task is one selector at one setting, with its clusterings."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from reliab_cli.arrays import Ints
from reliab_cli.cost import Cost
from reliab_cli.datasets.model import MultiViewData
from reliab_cli.errors import InputError
from reliab_cli.evaluation.clustering import score_clusterings
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Group
from reliab_cli.experiment.protocols.splits import derive_seed, digest
from reliab_cli.experiment.store.cache import Entry
from reliab_cli.experiment.tasks.base import Arrays, Cell, Scored, Task
from reliab_cli.methods.recipes import Recipe
from reliab_cli.models import imputation
from reliab_cli.models.classifying import seed_globally
from reliab_cli.multiview.common import protocol
from reliab_cli.multiview.common.costs import selection_cost


@dataclass(frozen=True)
class Clustering:
    """How every selector is judged on one data set."""

    kind: Literal["paper", "fair"]
    n_clusters: int
    counts: tuple[int, ...]
    kmeans_seeds: tuple[int, ...]
    selector_seed: int


@dataclass(eq=False)
class SelectorTask(Task):
    recipe: Recipe
    setting: dict[str, Any]
    data: MultiViewData
    fingerprint: str
    clustering: Clustering

    @property
    def modules(self) -> tuple[str, ...]:
        return protocol.__name__, imputation.__name__

    def inputs(self) -> list[Any]:
        return [self.fingerprint, vars(self.clustering), self.setting]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        (n, d), plan = self.data.X.shape, self.clustering
        selecting = selection_cost(self._build(), n, d)
        clustering = 4e-9 * n * plan.n_clusters * sum(plan.counts) * len(plan.kmeans_seeds)
        return Cost(selecting.seconds + clustering, selecting.bytes), None

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        X, plan = self.data.X, self.clustering
        if imputation.has_missing(X):
            X = imputation.impute(X, imputation.fill_values(X))
        seed_globally(plan.selector_seed)
        selector, scaled = self._build(), protocol.scale(X, plan.kind)
        found = protocol.select_and_cluster(selector, scaled, plan.n_clusters, plan.counts, plan.kmeans_seeds)
        return {"counts": found.counts, "ranking": found.ranking, "labels": found.labels}, self.setting

    def _build(self) -> Any:
        plan = self.clustering
        offered = {
            "random_state": plan.selector_seed,
            "view_sizes": self.data.view_sizes,
            "n_clusters": plan.n_clusters,
            "n_selected": max(plan.counts),
        }
        return self.recipe.build(offered, self.setting)


def check_selector(selector: Any) -> None:
    if not hasattr(selector, "fit"):
        raise InputError(f"{type(selector).__name__} is no selector: it needs fit(X).")


def multiview_cells(
    experiment: Experiment, group: Group, data: MultiViewData, recipes: dict[str, Recipe]
) -> Iterator[Cell]:
    if data.classes is None:
        raise InputError(
            f"{data.name} has no classes to score the clusterings against. Say where they are with "
            "labels, or use 'reliab select', which needs none."
        )
    config, fingerprint, classes = experiment.config, data.fingerprint(), digest(data.classes)
    clustering = Clustering(
        "paper" if group.protocol.kind == "paper" else "fair",
        len(np.unique(data.classes)),
        protocol.feature_counts(data.X.shape[1], sorted(set(group.protocol.counts or ()))),
        tuple(
            derive_seed("k-means", config.seed, classes, run) for run in range(group.protocol.repeats or 1)
        ),
        derive_seed("method", config.seed, classes),
    )
    for method in group.methods:
        recipe = recipes[method.name]
        tasks: list[Task] = [SelectorTask(recipe, s, data, fingerprint, clustering) for s in recipe.settings]
        yield Cell(data.name, method.name, tasks, partial(_score, config.metrics, data.classes))


def _score(metrics: list[str], classes: Ints, entries: list[Entry]) -> Scored:
    """The scores of the setting with the best mean ACC; the earliest, if several tie."""
    rivals = [score_clusterings(classes, entry.arrays["labels"]) for entry in entries]
    best = int(np.argmax([rival["acc"].mean() for rival in rivals]))
    scores: list[tuple[Any, ...]] = []
    curves: list[tuple[Any, ...]] = []
    for metric in metrics:
        table = pd.DataFrame(rivals[best][metric], index=entries[best].arrays["counts"])  # counts × runs
        scores += [(run, 0, metric, table[run].mean()) for run in table]
        curves += [(count, metric, runs.mean(), runs.std()) for count, runs in table.iterrows()]
    return Scored({"scores": scores, "curves": curves}, picked=best if len(entries) > 1 else None)
