"""Turn a config into jobs and fits. Every fault in the input is found here, before any fitting."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from os.path import isdir, isfile
from pathlib import Path
from typing import Any

from reliab_cli.datasets.catalogue.entries import NotAvailable, catalogue, find_entry
from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.files import user_path
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.options import OPTION_NAMES
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.sections import DatasetEntry, MethodEntry
from reliab_cli.experiment.config.suites import find_suite
from reliab_cli.experiment.config.top_level import Config, Group
from reliab_cli.experiment.reuse import Reuse
from reliab_cli.experiment.store.records import DatasetRecord, Origin
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.metric_registry import require_metric
from reliab_cli.tasks.classification import ClassifierPlanner
from reliab_cli.tasks.command import CommandSpec
from reliab_cli.tasks.enhancement import DrawnData
from reliab_cli.tasks.fits import Job, sweep_job
from reliab_cli.tasks.own_metric import OwnMetric, metric_version
from reliab_cli.tasks.task import PlannedMethod, Planner, RunSettings
from reliab_cli.utils.errors import InputError, suggestion

_SHORT = 12  # characters of a hash that run.json keeps


class Plan:
    """The `jobs` of the selected groups, and a record of each of their `datasets`.

    With a suite, a baseline gets no job where `reuse` has its stored scores.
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
        self.task, self.data_dir = experiment.config.task_spec, data_dir
        self.jobs: list[Job] = []
        self.datasets: dict[str, DatasetRecord] = {}
        self._entries = {spec.name: spec for spec in experiment.config.dataset_specs}
        self._loaded: dict[str, Any] = {}
        self._fingerprints: dict[str, str | None] = {}  # of the data sets that --only leaves out
        self._specs: dict[str, MethodSpec] = {}

    def make_jobs(self) -> None:
        # Names first, since loading can take a download.
        for method in (method for group in self.groups for method in group.methods):
            self._planned(method)
        config = self.experiment.config
        if config.tune_by and not any(method.grid for method in config.methods):
            self.warn(
                "tune_by has no effect, as no method has a grid. Methods that tune themselves ignore it."
            )
        self._check_catalogue_names()
        if "metrics" not in config.model_fields_set and not config.suite:
            config.metrics = [*self._default_metrics()]
        _ = self.settings, [self._judge(group) for group in self.groups]
        for group, planner in self.planners(self._without_stored_sets()):
            taken = self._match(group, planner)
            for method in group.methods:
                if (planner.data.name, method.name) not in taken:
                    self.jobs.append(planner.job(self._planned(method)))
                if points := [
                    (each, planner.job(self._planned(method, each))) for each in method.sweep_points()
                ]:
                    self.jobs.append(sweep_job(points))
            for warning in planner.warnings:
                self.warn(f"{planner.data.name}: {warning}")
                self.datasets[planner.data.name].notes.append(warning)
        if self.reuse:
            self.reuse.finish()
        elif not self.jobs:
            raise InputError(f"There is nothing to run: no copy of {', '.join(self.datasets)} is available.")

    def _default_metrics(self) -> Iterable[str]:
        """Gather the metrics that suit each data set. Those that --only leaves out count too."""
        usual, names = self.experiment.config.metric_names, list[str]()
        selected = {group.without_level(each.name) for group in self.groups for each in group.datasets}
        for name, entry in self._entries.items():
            data = None
            if _may_change(entry):  # no public benchmark of the catalogue needs others
                data = self._load(name) if name in selected else self._read_unselected(entry)
            names += (data and self.task.planner.metrics_for(data)) or usual
        return dict.fromkeys(names)

    def _read_unselected(self, entry: DatasetEntry) -> Any:
        """Read a data set that --only leaves out, if it can be read, and keep its fingerprint."""
        self._fingerprints[entry.name] = None
        with suppress(InputError, OSError):
            self._fingerprints[entry.name] = (data := self._read(entry)).fingerprint()
            return data
        return None

    def _without_stored_sets(self) -> Iterator[Group]:
        """Yield the groups without the data sets on which the suite has all that is asked for."""
        for group in self.groups:
            needed = []
            for spec in group.datasets:
                if self.reuse is None or self.reuse.needs_data(group, spec):
                    needed.append(spec)
                else:
                    self.datasets[spec.name] = self.reuse.match_unloaded(group, spec.name)
            yield replace(group, datasets=needed)

    def _match(self, group: Group, planner: Planner[Any]) -> Collection[tuple[str, str]]:
        if self.reuse is None:
            return ()
        name = planner.data.name
        self.datasets[name] = self.reuse.match(group, name, self.datasets[name], planner.splits_hash())
        return self.reuse.taken

    def planners(self, groups: Iterable[Group] | None = None) -> Iterator[tuple[Group, Planner[Any]]]:
        """Load each data set of which there is a copy, and yield its planner."""
        self._check_catalogue_names()
        for group in self.groups if groups is None else groups:
            for entry in group.datasets:
                if (data := self._load(group.without_level(entry.name))) is None:
                    self.datasets[entry.name] = DatasetRecord(available=False)
                    continue
                settings = replace(self.settings, noise=group.noise)
                planner = self.task.planner(
                    replace(data, name=entry.name), group.protocol, settings, group.level, self._judge(group)
                )
                known = {"hash": data.fingerprint(), "notes": list(data.notes)}
                self.datasets[entry.name] = DatasetRecord(**known, **planner.describe())
                yield group, planner

    @cached_property
    def settings(self) -> RunSettings:
        config = self.experiment.config
        metrics = {name: self._metric(name) for name in {*config.metric_names, config.tuning_metric.name}}
        shown, tuning = [metrics[name] for name in config.metric_names], metrics[config.tuning_metric.name]
        return RunSettings(config.seed, shown, tuning, config.convention, config.per_label, config.noise)

    def _metric(self, name: str) -> Metric:
        if (own := self.experiment.config.own_metrics.get(name)) is None:
            return require_metric(self.task.metric_family, name)
        try:
            spec = MethodSpec.of(
                own.function, {}, None, self.experiment.folder, objects=self.experiment.objects
            )
            with spec.code.importable():
                spec.import_code()
        except InputError as error:
            raise InputError(f"{self.experiment.origin}, metric {name!r}: {error}") from error
        measure = OwnMetric(name, spec, self.task.planner.call_metric)
        return Metric(name, name, own.higher_is_better, self.task.metric_family, measure)

    def metric_code(self) -> dict[str, str]:
        """Return the versions of the user's own metrics."""
        own = [each for each in self.settings.metrics if isinstance(each.measure, OwnMetric)]
        return {each.name: _hash(repr(metric_version(each)).encode()) for each in own}

    def check_methods(self, jobs: Iterable[Job]) -> None:
        """Build these jobs' methods at every setting. That imports them, which finished jobs are spared."""
        wanted = {(job.dataset, job.method) for job in jobs}
        checked = set()
        for group in self.groups:
            if wanted and (judge := self._judge(group)):
                with self._blaming("protocol.classifier"), judge.code.importable():
                    ClassifierPlanner.check(judge, {})
            for method in group.methods:
                needed = any((dataset.name, method.name) in wanted for dataset in group.datasets)
                if needed and (entry := method.model_dump_json()) not in checked:
                    checked.add(entry)
                    specs = [self._planned(method, point).spec for point in ({}, *method.sweep_points())]
                    for spec in filter(None, specs):
                        with self._blaming(f"method {method.name!r}"), spec.code.importable():
                            for setting in spec.settings:
                                self.task.planner.check(spec, setting)

    def report_data_checks(self) -> None:
        """Warn of what in the loaded data sets affects their scores."""
        for name, data in self._loaded.items():
            if data and not isinstance(data, DrawnData):
                for finding in checks_affecting_scores(data):
                    self.warn(f"{name}: {finding}")

    def origin(self, group: Group, dataset: str, method: MethodEntry) -> Origin:
        """Return the versions that a method's code and a data set have now, as far as they can be read."""
        code = data = None
        with suppress(InputError, OSError):
            judged_by = judge.version() if (judge := self._judge(group)) else ""
            if spec := (planned := self._planned(method)).spec:
                tuning = repr(metric_version(self.settings.tuning_metric)) if method.grid else ""
                code = _hash((spec.version() + tuning + judged_by).encode())
            elif planned.outside and (
                files := sorted(self.task.planner.outside_files(planned.outside, dataset))
            ):
                code = _hash(b"".join(map(Path.read_bytes, files)) + judged_by.encode())
        if dataset in self.datasets:
            data = self.datasets[dataset].hash
        elif _may_change(entry := self._entries[group.without_level(dataset)]):
            if entry.name not in self._fingerprints:
                self._read_unselected(entry)
            data = self._fingerprints[entry.name]
        return Origin(code=code, data=data and data[:_SHORT])

    def _load(self, name: str) -> Any:
        """Read a data set once, and print its warnings. Return None if there is no copy of it."""
        if name not in self._loaded:
            try:
                data = self._read(self._entries[name])
            except NotAvailable as error:
                self.warn(f"{error} It is shown as not available.")
                data = None
            for note in data.notes if data else ():
                self.warn(f"{name}: {note}")
            self._loaded[name] = data
        return self._loaded[name]

    def _read(self, entry: DatasetEntry) -> Any:
        if entry.name in self.experiment.datasets:
            return self.experiment.datasets[entry.name]
        if entry.instances is not None and isinstance(entry.labels, int):
            return DrawnData(entry.name, entry.instances, entry.labels)
        source: Any = entry.name
        if entry.path:
            source = (
                list(map(self._path, entry.path)) if isinstance(entry.path, list) else self._path(entry.path)
            )
        options = {key: getattr(entry, key) for key in OPTION_NAMES}
        for key in ("labels", "train_labels"):
            given = options[key]
            # Path.is_file would raise for a list of label names that is too long for a path.
            if isinstance(given, str) and (given.lower().endswith(".xml") or isfile(self._path(given))):  # noqa: PTH113
                options[key] = self._path(given)
        if entry.encoder and isdir(self._path(entry.encoder)):  # noqa: PTH112
            options["encoder"] = self._path(entry.encoder)
        options |= {"test": self._path(entry.test) if entry.test else None, "data_dir": self.data_dir}
        return load_dataset(source, name=entry.name, task=self.task.data_kind, **options)

    def _path(self, path: str) -> Path:
        return self.experiment.folder / user_path(path)

    def _planned(self, method: MethodEntry, point: dict[str, Any] | None = None) -> PlannedMethod:
        """Find a method's code. A `point` of its sweep sets those parameters, even if its grid has them."""
        with self._blaming(f"method {method.name!r}"):
            # Stored configs are not held to these two, so the schema cannot check them.
            if both := method.params.keys() & method.grid.keys():
                raise InputError(f"{min(both)!r} is in both params and grid. Keep one of them.")
            if method.outside is not None and method.params:
                raise InputError("answers made elsewhere take no params.")
            if method.outside is not None:
                return PlannedMethod(method.name, None, self._path(str(method.outside)))
            params = method.params | (point or {})
            grid = {name: values for name, values in method.grid.items() if name not in params}
            if (
                key := repr((method.method, method.command, method.exchange, params, grid))
            ) not in self._specs:
                self._specs[key] = self._spec(method, params, grid)
            return PlannedMethod(method.name, self._specs[key], cut=method.cut)

    def _spec(self, method: MethodEntry, params: dict[str, Any], grid: dict[str, list[Any]]) -> MethodSpec:
        folder = self.experiment.folder
        if method.command:
            estimator = self.task.planner.command_estimator
            return CommandSpec.of_words(method.command, method.exchange, params, grid, folder, estimator)
        family = None if method.method in self.task.dummy_baselines else self.task.method_family
        return MethodSpec.of(str(method.method), params, family, folder, grid, self.experiment.objects)

    def _judge(self, group: Group) -> MethodSpec | None:
        """Find the code of the classifier that the group's protocol names."""
        if (named := group.protocol.judge()) and repr(named) not in self._specs:
            with self._blaming("protocol.classifier"):
                self._specs[repr(named)] = MethodSpec.of(
                    *named, "multilabel", self.experiment.folder, objects=self.experiment.objects
                )
        return self._specs.get(repr(named))

    @contextmanager
    def _blaming(self, place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.experiment.origin}, {place}: {error}") from error

    def _check_catalogue_names(self) -> None:
        for name in (group.without_level(spec.name) for group in self.groups for spec in group.datasets):
            spec = self._entries[name]
            if not (spec.path or spec.instances or name in self.experiment.datasets or find_entry(name)):
                if (self.experiment.folder / name).exists():
                    raise InputError(
                        f"{self.experiment.origin}: {name!r} is no data set of the catalogue. For the folder "
                        f'or file of that name, write "./{name}".'
                    )
                known = [entry.name for entry in catalogue().values() if entry.task == self.task.data_kind]
                raise InputError(
                    f"{self.experiment.origin}: {name!r} is neither a data set of the catalogue nor a path. "
                    + suggestion(name, known)
                )


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_SHORT]


def _may_change(spec: DatasetEntry) -> bool:
    """Return whether the data set is the user's own. The catalogue's files are pinned by their checksums."""
    entry = find_entry(spec.name)
    return bool(spec.path) or entry is None or not entry.available


def select(config: Config, only: Sequence[str] = ()) -> list[Group]:
    """Return the config's groups with only the named data sets and methods.

    A suite's baselines all stay: the config holds only those that `only` has picked.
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
