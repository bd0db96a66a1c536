"""The units of work of every task: a fit, a job of fits, and a bundle of fits that run together."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.tasks.own_metric import OwnMetric
from reliab_cli.utils.cost import Cost

Arrays: TypeAlias = dict[str, NDArray[Any]]
Rows: TypeAlias = list[tuple[Any, ...]]


class Fit(ABC):
    """One fit, with all that it needs, so that it can travel to any worker."""

    spec: MethodSpec
    tune_by: Metric | None = None  # the metric that picks from a grid during the fit
    repeat = 0
    fold = 0

    @property
    @abstractmethod
    def modules(self) -> tuple[str, ...]:
        """Name the heavy modules that `run` imports. A run that fits nothing is spared them."""

    @abstractmethod
    def inputs(self) -> list[Any]:
        """Return all that decides the result, apart from the method, its `params` and the code."""

    @abstractmethod
    def estimate(self) -> tuple[Cost, Hashable | None]:
        """Return the rough cost, and a value that is equal for fits which should run as one bundle."""

    @abstractmethod
    def run(self) -> tuple[Arrays, dict[str, Any]]:
        """Fit the method. Return the arrays to store, and the parameters that were chosen."""

    @property
    def shares_work(self) -> bool:
        """Return whether the points of a sweep are quicker in one worker than in several."""
        return False

    def import_code(self) -> None:
        """Load all that `run` needs, so that its time is that of the fit."""
        for module in self.modules:
            import_module(module)
        self.spec.import_code()

    def dependencies(self) -> Dependencies:
        """Return the files and libraries that the fit has used in this process."""
        used, measure = self.spec.dependencies(), self.tune_by and self.tune_by.measure
        return used | measure.spec.code.dependencies() if isinstance(measure, OwnMetric) else used

    @cached_property
    def key(self) -> str:
        identity = [
            type(self).__name__,
            self.spec.method,
            self.spec.params,
            self.inputs(),
            self.spec.version(),
        ]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Scored:
    """A job's rows for the tables of the results, without the columns of the data set and the method."""

    rows: dict[str, Rows]
    picked: int | None = None  # the fit that the rows come from, where the fits are rival settings


@dataclass(frozen=True, eq=False)
class Job:
    """One method on one data set. `score` takes the arrays of all its fits, in order."""

    dataset: str
    method: str
    fits: list[Fit]
    score: Callable[[list[Arrays]], Scored]
    is_sweep: bool = False  # it gives the rows of sweeps.csv, and no others
    timed: bool = True  # False where the fits' time is not the method's


@dataclass(eq=False)
class Bundle:
    """Fits that run one after the other in one worker, and share what they can."""

    label: str
    fits: list[Fit] = field(default_factory=list)
    estimates: list[tuple[tuple[str, str], float]] = field(default_factory=list)  # by method and data set
    bytes: float = 0.0
    advice: dict[str, str] = field(default_factory=dict)  # by method

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.estimates)


def sweep_job(points: list[tuple[dict[str, Any], Job]]) -> Job:
    """Join the jobs of a sweep's points, so that the sweep is stored whole or not at all."""
    first = points[0][1]
    fits = [fit for _, job in points for fit in job.fits]
    return Job(first.dataset, first.method, fits, partial(_score_sweep, points), is_sweep=True, timed=False)


def _score_sweep(points: list[tuple[dict[str, Any], Job]], arrays: list[Arrays]) -> Scored:
    rows, remaining = [], iter(arrays)
    for point, job in points:
        scores = job.score(list(islice(remaining, len(job.fits)))).rows["scores"]
        by_metric = pd.DataFrame(scores, columns=["repeat", "fold", "metric", "value"]).groupby("metric")
        params = json.dumps(point, ensure_ascii=False)
        rows += [(params, metric, each.mean(), each.std()) for metric, each in by_metric["value"]]
    return Scored({"sweeps": rows})


def objective_arrays(history: Any) -> Arrays:
    """Convert an estimator's `objective_history_` for the cache, if it is a list of numbers."""
    try:
        values = np.asarray(history, dtype=np.float64)
    except (TypeError, ValueError):
        return {}
    return {"objective": values} if values.ndim == 1 and values.size else {}


def convergence_rows(arrays: Arrays) -> Rows:
    return [(step, float(value)) for step, value in enumerate(arrays.get("objective", ()), start=1)]
