"""What a task is made of, and what it must supply for a method to be tried on a data set."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.model_selection.label_noise import Noise
from reliab_cli.model_selection.protocols import Protocol
from reliab_cli.tasks.fits import Job

Data = TypeVar("Data")


@dataclass(frozen=True)
class RunSettings:
    """The keys of a config that hold for all its data sets and methods."""

    seed: int
    metrics: list[Metric]
    tuning_metric: Metric
    convention: str
    per_label: bool
    noise: Noise | None


@dataclass(frozen=True)
class PlannedMethod:
    """A method of a config: one to fit from its `spec`, or one whose answers are in the folder `outside`."""

    name: str
    spec: MethodSpec | None
    outside: Path | None = None
    cut: str | None = None


@dataclass
class Planner(ABC, Generic[Data]):
    """Makes the jobs on one data set. All methods share what it works out, such as the splits."""

    data: Data
    protocol: Protocol
    settings: RunSettings
    noise_level: float | None = None
    judge: MethodSpec | None = None  # the classifier that the protocol names
    warnings: list[str] = field(default_factory=list)  # what `job` has found doubtful
    command_estimator: ClassVar[Any] = None  # the class that stands for a `command`, if the task has that key

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return the sizes of the data set, under the keys that run.json has for them."""

    @abstractmethod
    def job(self, method: PlannedMethod) -> Job:
        """Return the method's fits, with the function that scores them."""

    @classmethod
    @abstractmethod
    def check(cls, spec: MethodSpec, setting: dict[str, Any]) -> None:
        """Build the method at this setting of its grid, and raise InputError if it cannot do this task."""

    def splits_hash(self) -> str:
        """Hash the rows and seeds with which every method is tried. Suites pin it, so it must not change."""
        return hashlib.sha256(json.dumps(self.rows_and_seeds()).encode()).hexdigest()

    def rows_and_seeds(self) -> Any:
        """Return what `splits_hash` covers. Only a task with a suite needs it."""
        raise NotImplementedError

    @staticmethod
    def metrics_for(data: Any) -> tuple[str, ...]:
        """Name the default metrics for a data set that the usual ones do not suit; otherwise none."""
        return ()

    @classmethod
    def outside_files(cls, folder: Path, dataset: str) -> Iterator[Path]:
        """Yield the files in which a method that ran elsewhere has left its answers for a data set."""
        return iter(())

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        """Call a user's metric, given the arguments of a built-in one."""
        return function(*(np.copy(each) for each in measured))


@dataclass(frozen=True)
class Task:
    """A kind of problem. Two tasks may share their data, methods, metrics or protocols."""

    name: str
    data_kind: str  # as `load_dataset` names it
    method_family: str
    metric_family: str
    protocols: tuple[type[Protocol], ...]  # the first that suits the data sets is the default
    planner: type[Planner[Any]]
    tune_by: str  # the metric that picks from a grid, unless the config names another
    own_keys: frozenset[str] = frozenset()  # of those config keys that not every task has
    has_conventions: bool = False  # whether `convention` changes its metrics
    dummy_baselines: tuple[str, ...] = ()  # methods, of any family, that every table on real data shows
    dummies_beside: bool = False  # they also join each group and study, and are ranked only if listed
    row_tolerance: float = 0.001  # how far rounding on another machine may move one score
    own_tolerances: Mapping[str, float] = field(default_factory=dict)  # by method, in place of that

    def protocol_kinds(self) -> dict[str, type[Protocol]]:
        return {protocol.name(): protocol for protocol in self.protocols}
