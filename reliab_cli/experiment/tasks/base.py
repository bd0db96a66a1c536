"""The units of work that the three kinds of experiment have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from numpy.typing import NDArray

from reliab_cli.cost import Cost
from reliab_cli.experiment.store.cache import Entry
from reliab_cli.methods.recipes import Recipe

Arrays: TypeAlias = dict[str, NDArray[Any]]


class Task(ABC):
    """One fit, with all that it needs, so that it can travel to any worker."""

    recipe: Recipe
    repeat = 0
    fold = 0

    @property
    @abstractmethod
    def modules(self) -> tuple[str, ...]:
        """The modules that decide the result, apart from the method's own."""

    @abstractmethod
    def inputs(self) -> list[Any]:
        """What decides the result, apart from the method, its `params` and the code."""

    @abstractmethod
    def estimate(self) -> tuple[Cost, Hashable | None]:
        """The rough cost, and a mark that is equal for tasks which should run as one bundle."""

    @abstractmethod
    def run(self) -> tuple[Arrays, dict[str, Any]]:
        """The arrays to store, and the parameters that were chosen."""

    def code_version(self) -> str:
        return self.recipe.version(*self.modules)

    @cached_property
    def key(self) -> str:
        identity = [self.recipe.method, self.recipe.params, self.inputs(), self.code_version()]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Scored:
    """A cell's rows for each table of `results.TABLES`, less the two columns that name the cell."""

    rows: dict[str, list[tuple[Any, ...]]]
    picked: int | None = None  # the task that the rows come from, where the tasks are rival settings


@dataclass(frozen=True, eq=False)
class Cell:
    """One method on one data set. `score` takes the entries of all its tasks, in order."""

    dataset: str
    method: str
    tasks: list[Task]
    score: Callable[[list[Entry]], Scored]


@dataclass(eq=False)
class Bundle:
    """Tasks that run one after the other in one worker, and share what they can."""

    label: str
    tasks: list[Task] = field(default_factory=list)
    seconds: float = 0.0
    bytes: float = 0.0
