"""The units of work that all kinds of experiment have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.tasks.own_metric import OwnMetric
from reliab_cli.utils.cost import Cost

Arrays: TypeAlias = dict[str, NDArray[Any]]
Rows: TypeAlias = list[tuple[Any, ...]]


class Task(ABC):
    """One fit, with all that it needs, so that it can travel to any worker."""

    recipe: MethodSpec
    tune_by: Metric | None = None  # the metric that picks from a grid during the fit
    repeat = 0
    fold = 0

    @property
    @abstractmethod
    def modules(self) -> tuple[str, ...]:
        """The modules that decide the result, apart from the method's own.

        Import them inside `run`: a run that finds every task in the cache should not pay for them.
        """

    @abstractmethod
    def inputs(self) -> list[Any]:
        """What decides the result, apart from the method, its `params` and the code."""

    @abstractmethod
    def estimate(self) -> tuple[Cost, Hashable | None]:
        """The rough cost, and a mark that is equal for tasks which should run as one bundle."""

    @abstractmethod
    def run(self) -> tuple[Arrays, dict[str, Any]]:
        """The arrays to store, and the parameters that were chosen."""

    @property
    def shares_work(self) -> bool:
        """Whether the points of a sweep are quicker together. Otherwise each may go to another worker."""
        return False

    def import_code(self) -> None:
        """Load all that `run` needs, so that its time is that of the fit."""
        for module in self.modules:
            import_module(module)
        self.recipe.import_code()

    def dependencies(self) -> Dependencies:
        """Return the files and libraries that the fit has used in this process."""
        used, measure = self.recipe.code.dependencies(), self.tune_by and self.tune_by.measure
        return used | measure.recipe.code.dependencies() if isinstance(measure, OwnMetric) else used

    @cached_property
    def key(self) -> str:
        identity = [self.recipe.method, self.recipe.params, self.inputs(), self.recipe.version()]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Scored:
    """A cell's rows for some tables of `results.TABLES`, less the two columns that name the cell."""

    rows: dict[str, Rows]
    picked: int | None = None  # the task that the rows come from, where the tasks are rival settings


@dataclass(frozen=True, eq=False)
class Job:
    """One method on one data set. `score` takes the arrays of all its tasks, in order."""

    dataset: str
    method: str
    tasks: list[Task]
    score: Callable[[list[Arrays]], Scored]
    is_sweep: bool = False  # it gives the rows of sweeps.csv, and no others
    timed: bool = True  # False where the tasks' time is not the method's


@dataclass(eq=False)
class Bundle:
    """Tasks that run one after the other in one worker, and share what they can."""

    label: str
    tasks: list[Task] = field(default_factory=list)
    estimates: list[tuple[tuple[str, str], float]] = field(default_factory=list)  # by method and data set
    bytes: float = 0.0
    advice: dict[str, str] = field(default_factory=dict)  # by method

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.estimates)


def objective_arrays(history: Any) -> Arrays:
    """An estimator's `objective_history_`, ready to store. Anything but a list of numbers is passed over."""
    try:
        values = np.asarray(history, dtype=np.float64)
    except (TypeError, ValueError):
        return {}
    return {"objective": values} if values.ndim == 1 and values.size else {}


def convergence_rows(arrays: Arrays) -> Rows:
    return [(step, float(value)) for step, value in enumerate(arrays.get("objective", ()), start=1)]
