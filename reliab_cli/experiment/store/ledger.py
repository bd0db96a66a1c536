"""The results of a run as they grow, starting from what the folder already holds."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from reliab_cli.experiment.config.entries import MethodEntry
from reliab_cli.experiment.config.schema import Config, Group
from reliab_cli.experiment.store.baselines import StoredCell
from reliab_cli.experiment.store.cache import SHORT_KEY, Cache, CacheEntry
from reliab_cli.experiment.store.records import (
    DatasetRecord,
    Environment,
    Failure,
    Origin,
    RunRecord,
    TaskRecord,
)
from reliab_cli.experiment.store.results import TABLES, CellName, Results, make_table
from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.methods.libraries import NUMERICAL, short_hash
from reliab_cli.methods.registry import METHODS
from reliab_cli.tasks.base import Job, Rows, Task

_ABSOLUTE_FOLDERS = re.compile(r"(?<![\w./:}>])(?:/|[A-Za-z]:\\)(?:[^/\\\s'\"]+[/\\])+")


class Ledger:
    """Stored rows stay until they are renewed, provided that the config still describes them.

    origin_now: what a cell's scores would come from now. metric_code: the versions of the user's metrics.
    """

    def __init__(
        self,
        name: str,
        config: Config,
        datasets: dict[str, DatasetRecord],
        origin_now: Callable[[Group, str, MethodEntry], Origin],
        metric_code: dict[str, str],
    ) -> None:
        self.name, self.config, self.metric_code = name, portable(config), metric_code
        self.settings = _cell_settings(self.config)
        self._places = {
            (dataset.name, method.name): (group, dataset.name, method)
            for group in config.resolved_groups()
            for dataset in group.datasets
            for method in group.methods
        }
        self._origin_now = origin_now
        self.datasets = {
            name: record.model_copy(update={"notes": [_without_folders(note) for note in record.notes]})
            for name, record in datasets.items()
        }
        self.rows: dict[CellName, dict[str, Rows]] = defaultdict(dict)
        self.tasks: dict[CellName, list[tuple[TaskRecord, Environment]]] = defaultdict(list)
        self.origins: dict[CellName, Origin] = {}
        self.failures: list[Failure] = []
        self._recorded: set[CellName] = set()
        self._renewed: set[CellName] = set()

    def keep(self, old: Results, renewed: set[CellName], cache: Cache) -> set[CellName]:
        """Take over what still holds, and mark what is stale. Returns the stored cells that were not kept."""
        self._renewed = renewed
        old_settings, old_sweeps = _cell_settings(old.config), _sweeps(old.config)
        stored = old.cells
        valid = {cell for cell, settings in self.settings.items() if old_settings.get(cell) == settings}
        for cell in valid & old.from_suite:
            if old.origin(cell).revision != METHODS[str(self._places[cell][2].method)].revision:
                valid.remove(cell)
        for cell in sorted(valid & (stored | old.from_suite)):
            self.origins[cell] = origin = old.origin(cell).judged_by(self._origin_now(*self._places[cell]))
            if origin.stale == "data" and cell in renewed:
                valid.remove(cell)
                del self.origins[cell]
        for task in old.run.tasks:
            if (task.dataset, task.method) in self.origins and task.environment < len(old.run.environments):
                self.tasks[task.dataset, task.method].append((task, old.run.environments[task.environment]))
        for cell in self.origins.keys() - old.from_suite:
            if self.origins[cell].code and not self._has_same_dependencies(cell, cache):
                self.mark_stale(cell)
        edited = {
            name for name, code in (old.run.metric_code or {}).items() if self.metric_code.get(name) != code
        }
        sweeps = _sweeps(self.config)
        for name in TABLES:
            table = getattr(old, name)
            kept = table[~table["metric"].isin(edited)] if "metric" in table else table
            for dataset, method, *row in kept.itertuples(index=False, name=None):
                cell = dataset, method
                if cell in self.origins and not (
                    name == "sweeps" and (self.origins[cell].stale or old_sweeps[method] != sweeps[method])
                ):
                    self.rows[cell].setdefault(name, []).append(tuple(row))
        self.failures = [f for f in old.run.failures if (f.dataset, f.method) in valid - renewed]
        for name, record in old.run.datasets.items():
            loaded = name in self.datasets and self.datasets[name].available
            if not loaded and any(dataset == name for dataset, _ in valid):
                self.datasets[name] = record
        return stored - valid - old.from_suite  # the suite still has those

    def _has_same_dependencies(self, cell: CellName, cache: Cache) -> bool:
        """Return whether the files and libraries behind kept scores are unchanged."""
        used = [
            Dependencies(
                libraries={name: each for name, each in machine.versions.items() if name in NUMERICAL}
            )
            for _, machine in self.tasks[cell]
        ]
        # Only the cache lists the files. Without it, scores that rest on any cannot be vouched for.
        entries = [entry for task, _ in self.tasks[cell] if (entry := cache.find(task.key))]
        used = [entry.facts.dependencies for entry in entries] or used
        return _files_hash(entries) == self.origins[cell].late and all(map(cache.is_current, used))

    def mark_stale(self, cell: CellName) -> None:
        if cell in self.origins and not self.origins[cell].stale:
            self.origins[cell] = self.origins[cell].model_copy(update={"stale": "code"})

    def drops_sweeps(self, old: Results) -> bool:
        """Whether a stored point of a sweep is no longer in the config, or will not be renewed."""
        methods = {method.name: method for method in self.config.methods}
        for dataset, method, params in old.sweeps[["dataset", "method", "params"]].itertuples(index=False):
            kept = self.rows.get((dataset, method), {}).get("sweeps")
            comes_back = (dataset, method) in self._renewed and json.loads(params) in methods[
                method
            ].sweep_points()
            if not (kept or comes_back):
                return True
        return False

    def has_rows(self, job: Job) -> bool:
        return bool(self.rows[job.dataset, job.method].get("sweeps" if job.is_sweep else "scores"))

    def record(self, job: Job, entries: list[CacheEntry]) -> None:
        cell, scored = (job.dataset, job.method), job.score([entry.arrays for entry in entries])
        if job.is_sweep:
            self.rows[cell] |= scored.rows
            return
        self._learn_of_edit(cell, scored.rows["scores"])
        self._recorded.add(cell)
        self.rows[cell] = {"sweeps": self.rows[cell].get("sweeps", []), **scored.rows}
        late = _files_hash(entries) if job.timed else None
        self.origins[cell] = self._origin_now(*self._places[cell]).model_copy(update={"late": late})
        self.tasks[cell] = [
            (
                TaskRecord(
                    **_place(job, task),
                    **entry.facts.model_dump(include={"wall", "cpu", "peak_mb", "chosen"}),
                    key=task.key[:SHORT_KEY],
                    picked=None if scored.picked is None else index == scored.picked,
                ),
                entry.facts.environment,
            )
            for index, (task, entry) in enumerate(zip(job.tasks, entries, strict=True))
            if job.timed
        ]

    def take(self, cell: CellName, stored: StoredCell, cpu_minutes: float) -> None:
        """Record a cell as its suite has it."""
        (dataset, method), config = cell, self.config
        rows = stored.rows(config.metric_names, config.convention)
        self.rows[cell] = {"sweeps": self.rows[cell].get("sweeps", []), **rows}
        self.origins[cell] = Origin(
            data=str(self.datasets[dataset].hash)[:12],
            revision=stored.revision,
            unfinished_after=None if stored.scores else cpu_minutes,
        )
        place = {"dataset": dataset, "method": method, "stored": True}
        self.tasks[cell] = [
            (TaskRecord.model_validate(task | place), stored.environment)
            for task in stored.tasks
            if stored.environment
        ]

    def _learn_of_edit(self, cell: CellName, scores: Rows) -> None:
        """Where its code cannot be compared, a user's method has changed if it now scores otherwise."""
        was, method = self.origins.get(cell), self._places[cell][2]
        if was is None or was.stale or was.code or method.method in METHODS:
            return
        before = {row[:-1]: row[-1] for row in self.rows[cell].get("scores", [])}
        if any(abs(before.get(row[:-1], row[-1]) - row[-1]) > 1e-9 for row in scores):
            for other in self.origins.keys() - self._recorded:
                if other[1] == cell[1]:
                    self.mark_stale(other)

    def fail(self, job: Job, task: Task, error: str) -> Failure:
        """Older rows of the job go too: they would pass for the result of this run."""
        cell = job.dataset, job.method
        if job.is_sweep:
            self.rows[cell].pop("sweeps", None)
            error = f"in its sweep, at {task.recipe.params}: {error}"
        else:
            self.rows[cell] = {"sweeps": self.rows[cell].get("sweeps", [])}
            self.tasks.pop(cell, None)
            self.origins.pop(cell, None)
        self.failures.append(Failure(**_place(job, task), error=_without_folders(error)))
        return self.failures[-1]

    def results(self) -> Results:
        environments: list[Environment] = []
        tasks = []
        origins: dict[str, dict[str, Origin]] = defaultdict(dict)
        for cell in self.settings:
            if cell in self.origins:
                origins[cell[0]][cell[1]] = self.origins[cell]
            for task, environment in self.tasks.get(cell, []):
                if environment not in environments:
                    environments.append(environment)
                tasks.append(task.model_copy(update={"environment": environments.index(environment)}))
        run = RunRecord(
            name=self.name,
            config=self.config,
            environments=environments,
            datasets={
                name: self.datasets[name] for name in self.config.dataset_names if name in self.datasets
            },
            failures=sorted(self.failures, key=lambda f: (f.dataset, f.method, f.repeat, f.fold)),
            tasks=tasks,
            origins=origins or None,
            metric_code=self.metric_code or None,
        )
        tables = {
            name: make_table(
                name, [cell + row for cell, rows in self.rows.items() for row in rows.get(name, [])]
            )
            for name in TABLES
        }
        return Results(run, **tables)


def _files_hash(entries: list[CacheEntry]) -> str | None:
    files = {version for entry in entries for version in entry.facts.dependencies.files.values()}
    return short_hash(*sorted(files))[:SHORT_KEY] if files else None


def _place(job: Job, task: Task) -> dict[str, Any]:
    return {"dataset": job.dataset, "method": job.method, "repeat": task.repeat, "fold": task.fold}


def _cell_settings(config: Config) -> dict[CellName, Any]:
    """For each cell, all in the config that decides its figures."""
    return {
        (dataset.name, method.name): (
            (config.task, config.seed, config.convention),
            (group.level and config.noise and config.noise.kind, method.grid and config.tuning_metric.name),
            *(section.model_dump(exclude={"sweep"}) for section in (dataset, method, group.protocol)),
        )
        for group in config.resolved_groups()
        for dataset in group.datasets
        for method in group.methods
    }


def _sweeps(config: Config) -> dict[str, Any]:
    return {method.name: method.sweep for method in config.methods}


def _without_folders(text: str) -> str:
    return _ABSOLUTE_FOLDERS.sub("", text)


def portable(config: Config) -> Config:
    """The config with absolute paths cut to their last part: results get shared, folder names should not."""

    def cut(value: Any) -> Any:
        if isinstance(value, list):
            return [cut(item) for item in value]
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    def cut_keys(entries: Iterable[object], *keys: str) -> None:
        for entry in entries:
            for key in keys:
                setattr(entry, key, cut(getattr(entry, key)))

    config = config.model_copy(deep=True)
    cut_keys(config.dataset_specs, "path", "test", "labels", "train_labels")
    cut_keys(config.methods, "scores", "rankings")
    return config
