"""The synthetic study of importance degrees: a task is one method on one seeded draw."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np

from reliab_cli.cost import Cost
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import DatasetSpec, Group
from reliab_cli.experiment.protocols.splits import derive_seed
from reliab_cli.experiment.store.cache import Entry
from reliab_cli.experiment.tasks.base import Arrays, Cell, Scored, Task
from reliab_cli.importance.synthetic import importance_study
from reliab_cli.methods.recipes import Recipe

# One draw gives the figures of both methods, and their tasks run one after the other.
_study = lru_cache(maxsize=1)(importance_study)


@dataclass(eq=False)
class DrawTask(Task):
    recipe: Recipe
    instances: int
    labels: int
    seed: int
    smoothing: float
    repeat: int = 0

    @property
    def modules(self) -> tuple[str, ...]:
        return ()

    def inputs(self) -> list[Any]:
        return [self.instances, self.labels, self.seed, self.smoothing]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        pairs = self.instances**2
        return Cost(2e-8 * pairs, 16 * pairs), self.repeat

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        divergences = _study(self.instances, self.labels, self.seed, smoothing=self.smoothing)
        return {"kl": np.array(divergences[self.recipe.method])}, {}


def importance_cells(
    experiment: Experiment, group: Group, dataset: DatasetSpec, recipes: dict[str, Recipe]
) -> Iterator[Cell]:
    n, q = cast(int, dataset.instances), cast(int, dataset.labels)
    smoothing = cast(float, group.protocol.smoothing)
    seeds = [derive_seed("draw", experiment.config.seed, n, q, r) for r in range(group.protocol.repeats or 1)]
    for method in group.methods:
        recipe = recipes[method.name]
        tasks: list[Task] = [DrawTask(recipe, n, q, seed, smoothing, r) for r, seed in enumerate(seeds)]
        yield Cell(dataset.name, method.name, tasks, _score)


def _score(entries: list[Entry]) -> Scored:
    return Scored({"scores": [(r, 0, "kl", float(entry.arrays["kl"])) for r, entry in enumerate(entries)]})
