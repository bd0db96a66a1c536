"""From a config to its jobs and tasks. Every fault in the input is found here, before any fitting."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from reliab_cli.datasets.catalogue.entries import NotAvailable, catalogue, find_entry
from reliab_cli.experiment.config.entries import DatasetEntry, MethodEntry
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Config, Group
from reliab_cli.experiment.config.suites import find_suite
from reliab_cli.experiment.reuse import Reuse
from reliab_cli.experiment.store.records import DatasetRecord, Origin
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.tasks.base import Job
from reliab_cli.tasks.own_metric import metric_version
from reliab_cli.tasks.planner import Planner
from reliab_cli.tasks.sweep import sweep_job
from reliab_cli.utils.errors import InputError, suggestion

_SHORT = 12  # characters of a hash that run.json keeps


class Plan:
    """The `jobs` of the selected groups, and a record of each of their `datasets`.

    With a suite, the cells that `reuse` has taken get no job.
    """

    def __init__(
        self,
        experiment: Experiment,
        groups: list[Group],
        data_dir: Path | None,
        warn: Callable[[str], None],
        refit: bool = False,
    ) -> None:
        if refit and not experiment.config.suite:
            raise InputError("--refit fits the baselines of a suite. Give --suite, or leave it out.")
        self.reuse = Reuse(experiment, refit, warn) if experiment.config.suite else None
        self.experiment, self.groups, self.warn = experiment, groups, warn
        self.planner: Planner = resolve_name(experiment.config.kind.planner)(experiment, data_dir)
        self.jobs: list[Job] = []
        self.datasets: dict[str, DatasetRecord] = {}
        self._specs = {spec.name: spec for spec in experiment.config.dataset_specs}
        self._loaded: dict[str, Any] = {}
        self._recipes: dict[str, MethodSpec] = {}

    def make_jobs(self) -> None:
        # Names first, since loading can take a download.
        for method in (method for group in self.groups for method in group.methods):
            self._recipe(method)
        if any(method.grid for method in self.experiment.config.methods):
            _ = self.planner.tuning_metric
        elif self.experiment.config.tune_by:
            self.warn(
                "tune_by has no effect, as no method has a grid. Methods that tune themselves ignore it."
            )
        _ = self.planner.metrics
        for group, data in self.loaded(self._without_stored_sets()):
            make, taken = self.planner.job_maker(group, data), self._match(group, data)
            for method in group.methods:
                if (data.name, method.name) not in taken:
                    self.jobs.append(make(method, self._recipe(method)))
                if points := [(p, make(*self._at(method, p))) for p in method.sweep_points()]:
                    self.jobs.append(sweep_job(points))
        if self.reuse:
            self.reuse.finish()
        elif not self.jobs:
            raise InputError(f"There is nothing to run: no copy of {', '.join(self.datasets)} is available.")

    def _without_stored_sets(self) -> Iterator[Group]:
        """The groups, less the data sets on which the suite has all that is asked for."""
        for group in self.groups:
            needed = []
            for spec in group.datasets:
                if self.reuse is None or self.reuse.needs_data(group, spec):
                    needed.append(spec)
                else:
                    self.datasets[spec.name] = self.reuse.match_unloaded(group, spec.name)
            yield replace(group, datasets=needed)

    def _match(self, group: Group, data: Any) -> Collection[tuple[str, str]]:
        if self.reuse is None:
            return ()
        record, splits = self.datasets[data.name], self.planner.splits_hash(group, data)
        self.datasets[data.name] = self.reuse.match(group, data.name, record, splits)
        return self.reuse.taken

    def loaded(self, groups: Iterable[Group] | None = None) -> Iterator[tuple[Group, Any]]:
        """Each data set of which there is a copy, under its name in the tables."""
        self._check_catalogue_names()
        for group in self.groups if groups is None else groups:
            for spec in group.datasets:
                if (data := self._load(group.without_level(spec.name))) is None:
                    self.datasets[spec.name] = DatasetRecord(available=False)
                else:
                    known = {"hash": data.fingerprint(), "notes": list(data.notes)}
                    self.datasets[spec.name] = DatasetRecord(**known, **self.planner.describe(data))
                    yield group, replace(data, name=spec.name)

    def check_methods(self, jobs: Iterable[Job]) -> None:
        """Build these jobs' methods at every setting. That imports them, which finished jobs are spared."""
        wanted = {(job.dataset, job.method) for job in jobs}
        checked = set()
        for group in self.groups:
            for method in group.methods:
                needed = any((dataset.name, method.name) in wanted for dataset in group.datasets)
                if needed and method.outside is None and (entry := method.model_dump_json()) not in checked:
                    checked.add(entry)
                    recipes = [self._recipe(method), *(self._at(method, p)[1] for p in method.sweep_points())]
                    for recipe in filter(None, recipes):
                        with self._blaming(method), recipe.code.importable():
                            for setting in recipe.settings:
                                self.planner.check(recipe, setting)

    def origin(self, group: Group, dataset: str, method: MethodEntry) -> Origin:
        """What a cell's scores would come from now, also outside the selection, as far as can be told."""
        code = data = None
        with suppress(InputError, OSError):
            if recipe := self._recipe(method):
                tuning = repr(metric_version(self.planner.tuning_metric)) if method.grid else ""
                code = hashlib.sha256((recipe.version() + tuning).encode()).hexdigest()
            elif files := sorted(self.planner.outside_files(method, dataset)):
                code = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
        if dataset not in self.datasets and _may_change(spec := self._specs[group.without_level(dataset)]):
            with suppress(InputError, OSError):
                data = self._fingerprint(spec)
        elif dataset in self.datasets:
            data = self.datasets[dataset].hash
        return Origin(code=code and code[:_SHORT], data=data and data[:_SHORT])

    def _fingerprint(self, spec: DatasetEntry) -> Any:
        if (key := f"\0{spec.name}") not in self._loaded:
            self._loaded[key] = None
            given = self.experiment.datasets.get(spec.name)
            self._loaded[key] = (given or self.planner.load(spec)).fingerprint()
        return self._loaded[key]

    def _load(self, name: str) -> Any:
        if name not in self._loaded:
            try:
                data = self.experiment.datasets.get(name) or self.planner.load(self._specs[name])
            except NotAvailable as error:
                self.warn(f"{error} It is shown as not available.")
                data = None
            for note in (*data.notes, *self.planner.checks(data)) if data else ():
                self.warn(f"{name}: {note}")
            self._loaded[name] = data
        return self._loaded[name]

    def _recipe(self, method: MethodEntry) -> MethodSpec | None:
        with self._blaming(method):
            # Stored configs are not held to these two, so the schema cannot check them.
            if both := method.params.keys() & method.grid.keys():
                raise InputError(f"{min(both)!r} is in both params and grid. Keep one of them.")
            if method.outside is not None and method.params:
                raise InputError("answers made elsewhere take no params.")
            if method.method is None:
                return None
            if (entry := method.model_dump_json(include={"method", "params", "grid"})) not in self._recipes:
                task = self.experiment.config.task
                self._recipes[entry] = self.experiment.recipe(method.method, method.params, method.grid, task)
            return self._recipes[entry]

    def _at(self, method: MethodEntry, point: dict[str, Any]) -> tuple[MethodEntry, MethodSpec | None]:
        """The method at a point of its sweep, which settles those parameters even if its grid has them."""
        grid = {name: values for name, values in method.grid.items() if name not in point}
        there = method.model_copy(update={"params": method.params | point, "grid": grid})
        return there, self._recipe(there)

    @contextmanager
    def _blaming(self, method: MethodEntry) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.experiment.origin}, method {method.name!r}: {error}") from error

    def _check_catalogue_names(self) -> None:
        task = self.experiment.config.task
        for name in (group.without_level(spec.name) for group in self.groups for spec in group.datasets):
            spec = self._specs[name]
            if not (spec.path or spec.instances or name in self.experiment.datasets or find_entry(name)):
                known = [entry.name for entry in catalogue().values() if entry.task == task]
                raise InputError(
                    f"{self.experiment.origin}: {name!r} is neither a data set of the catalogue nor a path. "
                    + suggestion(name, known)
                )


def _may_change(spec: DatasetEntry) -> bool:
    """Whether it is the user's own. The catalogue's files are pinned by their checksums."""
    entry = find_entry(spec.name)
    return bool(spec.path) or entry is None or not entry.available


def select(config: Config, only: Sequence[str] = ()) -> list[Group]:
    """The config's groups, cut down to the named data sets and the named methods.

    A suite has put only the named ones of its baselines in the config, and they all take part.
    """
    suite = find_suite(config.suite) if config.suite else None
    baselines = {each.name for each in config.methods if suite and suite.is_baseline(each)}
    all_datasets = list(dict.fromkeys([*(spec.name for spec in config.dataset_specs), *config.dataset_names]))
    known = [*all_datasets, *config.method_names, *([*suite.datasets, *suite.baselines] if suite else ())]
    for name in only:
        if name not in known:
            holder = "suite" if suite else "config"
            raise InputError(
                f"--only {name}: the {holder} has no such data set or method. {suggestion(name, known)}"
            )
    datasets = set(only).intersection(all_datasets) or set(all_datasets)
    methods = baselines.union(set(only).intersection(config.method_names) - baselines or config.method_names)
    groups = [
        replace(
            group,
            datasets=[
                each for each in group.datasets if datasets & {each.name, group.without_level(each.name)}
            ],
            methods=[method for method in group.methods if method.name in methods],
        )
        for group in config.resolved_groups()
    ]
    if not (groups := [group for group in groups if group.datasets and group.methods]):
        raise InputError("--only leaves nothing to run: no group runs those methods on those data sets.")
    return groups
