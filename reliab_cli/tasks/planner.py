"""What each kind of task must supply to be planned, and what they all get."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from os.path import isfile
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.files import user_path
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.options import OPTION_NAMES
from reliab_cli.experiment.config.entries import DatasetEntry, MethodEntry
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Config, Group
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.registry import require_metric
from reliab_cli.tasks.base import Job
from reliab_cli.tasks.own_metric import OwnMetric, metric_version
from reliab_cli.utils.errors import InputError

# Gives the job of a method on the data set for which it was made. Answers made elsewhere have no recipe.
JobMaker = Callable[[MethodEntry, MethodSpec | None], Job]


@dataclass
class Planner(ABC):
    experiment: Experiment
    data_dir: Path | None = None

    @property
    def config(self) -> Config:
        return self.experiment.config

    def load(self, spec: DatasetEntry) -> Any:
        """The data set, with its `name`, `notes` and `fingerprint()`. May raise NotAvailable."""
        source, options = self.reading(spec)
        return load_dataset(source, task=self.config.task, **options)

    def reading(self, spec: DatasetEntry) -> tuple[Any, dict[str, Any]]:
        """The source, and the other arguments of `load_dataset`, with paths from the config's folder."""
        source: str | Path | list[Path] = spec.name
        if spec.path:
            source = list(map(self.path, spec.path)) if isinstance(spec.path, list) else self.path(spec.path)
        options = {key: getattr(spec, key) for key in OPTION_NAMES}
        for key in ("labels", "train_labels"):
            given = options[key]
            # Path.is_file would raise for a list of label names that is too long for a path.
            if isinstance(given, str) and (given.lower().endswith(".xml") or isfile(self.path(given))):  # noqa: PTH113
                options[key] = self.path(given)
        test = self.path(spec.test) if spec.test else None
        return source, options | {"name": spec.name, "test": test, "data_dir": self.data_dir}

    def path(self, path: str) -> Path:
        return self.experiment.folder / user_path(path)

    def checks(self, data: Any) -> list[str]:
        """Return what the data checks find that affects the scores."""
        return checks_affecting_scores(data)

    @abstractmethod
    def describe(self, data: Any) -> dict[str, Any]:
        """The sizes of a data set, as fields of `DatasetRecord`."""

    @abstractmethod
    def check(self, recipe: MethodSpec, setting: dict[str, Any]) -> None:
        """Build the method at this setting, and raise InputError if it cannot do this task."""

    @abstractmethod
    def job_maker(self, group: Group, data: Any) -> JobMaker:
        """What all methods share on a data set, such as its splits, is worked out here, once."""

    def splits_hash(self, group: Group, data: Any) -> str:
        """Of the rows and seeds with which every method is tried. Suites pin it, so it must never change."""
        return hashlib.sha256(json.dumps(self.trials(group, data)).encode()).hexdigest()

    def trials(self, group: Group, data: Any) -> Any:
        """What `splits_hash` covers, for a task that has suites."""
        raise NotImplementedError

    def outside_files(self, method: MethodEntry, dataset: str) -> Iterator[Path]:
        """Where the answers are that a method made elsewhere on this data set."""
        return iter(())

    @staticmethod
    def call_metric(function: Callable[..., Any], *measured: Any) -> Any:
        """Call a user's metric, given what a built-in one is called with."""
        return function(*(np.copy(each) for each in measured))

    @cached_property
    def metrics(self) -> list[Metric]:
        return [self._metric(name) for name in self.config.metric_names]

    @cached_property
    def tuning_metric(self) -> Metric:
        return self._metric(self.config.tuning_metric.name)

    def metric_code(self) -> dict[str, str]:
        """The versions of the user's own metrics."""
        versions = {
            each.name: metric_version(each) for each in self.metrics if each.name in self.config.own_metrics
        }
        return {
            name: hashlib.sha256(repr(parts).encode()).hexdigest()[:12] for name, parts in versions.items()
        }

    def _metric(self, name: str) -> Metric:
        if (own := self.config.own_metrics.get(name)) is None:
            return require_metric(self.config.task, name)
        try:
            recipe = self.experiment.recipe(own.function)
            with recipe.code.importable():
                recipe.import_code()
        except InputError as error:
            raise InputError(f"{self.experiment.origin}, metric {name!r}: {error}") from error
        measure = OwnMetric(name, recipe, self.call_metric)
        return Metric(name, name, own.higher_is_better, self.config.task, measure)
