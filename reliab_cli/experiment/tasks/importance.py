"""The synthetic study of importance degrees: a task is one method on one seeded draw."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np

from reliab_cli.cost import Cost
from reliab_cli.errors import InputError
from reliab_cli.experiment.config.entries import DatasetSpec, MethodSpec
from reliab_cli.experiment.config.schema import Group
from reliab_cli.experiment.protocols.degrees import Draws
from reliab_cli.experiment.protocols.splits import derive_seed
from reliab_cli.experiment.tasks.base import Arrays, Job, Scored, Task
from reliab_cli.experiment.tasks.planner import JobMaker, Planner
from reliab_cli.methods import registry
from reliab_cli.methods.recipes import Recipe


@dataclass(frozen=True)
class DrawnData:
    name: str
    instances: int
    labels: int
    notes: tuple[str, ...] = ()

    def fingerprint(self) -> None:
        """The config says all that there is to know of it."""


# One draw gives the figures of both methods, and their tasks run one after the other.
@lru_cache(maxsize=1)
def _study(instances: int, labels: int, seed: int, smoothing: float) -> dict[str, float]:
    from reliab_cli.importance.synthetic import importance_study

    return importance_study(instances, labels, seed, smoothing)


@dataclass(eq=False)
class DrawTask(Task):
    recipe: Recipe
    data: DrawnData
    seed: int
    smoothing: float
    repeat: int = 0

    @property
    def modules(self) -> tuple[str, ...]:
        return ()

    def inputs(self) -> list[Any]:
        return [self.data.instances, self.data.labels, self.seed, self.smoothing]

    def estimate(self) -> tuple[Cost, Hashable | None]:
        pairs = self.data.instances**2
        return Cost(2e-8 * pairs, 16 * pairs), ("draw", self.repeat)

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        return {"kl": np.array(_study(*self.inputs())[self.recipe.method])}, {}


class EnhancerPlanner(Planner):
    def load(self, spec: DatasetSpec) -> DrawnData:
        return DrawnData(spec.name, cast(int, spec.instances), cast(int, spec.labels))

    def describe(self, data: DrawnData) -> dict[str, Any]:
        return {"instances": data.instances, "labels": data.labels}

    def check(self, recipe: Recipe, setting: dict[str, Any]) -> None:
        if recipe.method not in (known := registry.method_names("importance")):
            raise InputError(f"the importance task has only {' and '.join(known)}.")
        if recipe.params or setting:
            raise InputError("it takes no params in the importance task.")

    def job_maker(self, group: Group, data: DrawnData) -> JobMaker:
        draws = group.protocol
        assert isinstance(draws, Draws)
        size = data.instances, data.labels
        seeds = [derive_seed("draw", self.config.seed, *size, repeat) for repeat in range(draws.repeats)]

        def make(method: MethodSpec, recipe: Recipe | None) -> Job:
            assert recipe is not None
            tasks: list[Task] = [DrawTask(recipe, data, s, draws.smoothing, r) for r, s in enumerate(seeds)]
            return Job(data.name, method.name, tasks, _score)

        return make


def _score(arrays: list[Arrays]) -> Scored:
    return Scored({"scores": [(repeat, 0, "kl", float(each["kl"])) for repeat, each in enumerate(arrays)]})
