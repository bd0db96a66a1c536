"""Collect the results of a run as they come, starting from what the folder already holds."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from reliab_cli.experiment.config.sections import DISPLAY_KEYS, MethodEntry
from reliab_cli.experiment.config.top_level import Config, Group
from reliab_cli.experiment.store.baselines import StoredBaseline
from reliab_cli.experiment.store.fit_cache import SHORT_KEY, Cache, CacheEntry
from reliab_cli.experiment.store.records import (
    DatasetRecord,
    Environment,
    Failure,
    FitRecord,
    Origin,
    RunRecord,
)
from reliab_cli.experiment.store.results import TABLES, JobId, Results, make_table
from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.methods.libraries import NUMERICAL, short_hash
from reliab_cli.methods.registry import METHODS
from reliab_cli.tasks.fits import Fit, Job, Rows

_ABSOLUTE_FOLDERS = re.compile(r"(?<![\w./:}>])(?:/|[A-Za-z]:\\)(?:[^/\\\s'\"]+[/\\])+")


class ResultsWriter:
    """Writes a run's results. Stored rows that the config still describes stay until they are renewed.

    origin_now: gives the present versions of a job's code and data.
    metric_code: the versions of the user's metrics.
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
        self.settings = _job_settings(self.config)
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
        self.rows: dict[JobId, dict[str, Rows]] = defaultdict(dict)
        self.fits: dict[JobId, list[tuple[FitRecord, Environment]]] = defaultdict(list)
        self.origins: dict[JobId, Origin] = {}
        self.failures: list[Failure] = []
        self._recorded: set[JobId] = set()
        self._renewed: set[JobId] = set()

    def keep(self, old: Results, renewed: set[JobId], cache: Cache) -> set[JobId]:
        """Take over what still holds, and mark what is stale. Return the jobs that were dropped."""
        self._renewed = renewed
        old_settings, old_sweeps = _job_settings(old.config), _sweeps(old.config)
        stored = old.scored
        valid = {job_id for job_id, settings in self.settings.items() if old_settings.get(job_id) == settings}
        for job_id in valid & old.from_suite:
            if old.origin(job_id).revision != METHODS[str(self._places[job_id][2].method)].revision:
                valid.remove(job_id)
        for job_id in sorted(valid & (stored | old.from_suite)):
            self.origins[job_id] = origin = old.origin(job_id).judged_by(
                self._origin_now(*self._places[job_id])
            )
            if origin.stale == "data" and job_id in renewed:
                valid.remove(job_id)
                del self.origins[job_id]
        for fit in old.run.tasks:
            if (fit.dataset, fit.method) in self.origins and fit.environment < len(old.run.environments):
                self.fits[fit.dataset, fit.method].append((fit, old.run.environments[fit.environment]))
        for job_id in self.origins.keys() - old.from_suite:
            if self.origins[job_id].code and not self._has_same_dependencies(job_id, cache):
                self.mark_stale(job_id)
        edited = {
            name for name, code in (old.run.metric_code or {}).items() if self.metric_code.get(name) != code
        }
        sweeps = _sweeps(self.config)
        for name in TABLES:
            table = getattr(old, name)
            kept = table[~table["metric"].isin(edited)] if "metric" in table else table
            for dataset, method, *row in kept.itertuples(index=False, name=None):
                job_id = dataset, method
                if job_id in self.origins and not (
                    name == "sweeps" and (self.origins[job_id].stale or old_sweeps[method] != sweeps[method])
                ):
                    self.rows[job_id].setdefault(name, []).append(tuple(row))
        self.failures = [f for f in old.run.failures if (f.dataset, f.method) in valid - renewed]
        for name, record in old.run.datasets.items():
            loaded = name in self.datasets and self.datasets[name].available
            if not loaded and any(dataset == name for dataset, _ in valid):
                self.datasets[name] = record
        return stored - valid - old.from_suite  # the suite still has those

    def _has_same_dependencies(self, job_id: JobId, cache: Cache) -> bool:
        """Return whether the files and libraries behind kept scores are unchanged."""
        used = [
            Dependencies(
                libraries={name: each for name, each in machine.versions.items() if name in NUMERICAL}
            )
            for _, machine in self.fits[job_id]
        ]
        # Only the cache lists the files. Without it, scores that rest on any cannot be vouched for.
        entries = [entry for fit, _ in self.fits[job_id] if (entry := cache.find(fit.key))]
        used = [entry.facts.dependencies for entry in entries] or used
        return _files_hash(entries) == self.origins[job_id].late and all(map(cache.is_current, used))

    def mark_stale(self, job_id: JobId) -> None:
        if job_id in self.origins and not self.origins[job_id].stale:
            self.origins[job_id] = self.origins[job_id].model_copy(update={"stale": "code"})

    def drops_sweeps(self, old: Results) -> bool:
        """Return whether a stored point of a sweep is no longer in the config, or will not be renewed."""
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
        job_id, scored = (job.dataset, job.method), job.score([entry.arrays for entry in entries])
        if job.is_sweep:
            self.rows[job_id] |= scored.rows
            return
        self._detect_edit_by_scores(job_id, scored.rows["scores"])
        self._recorded.add(job_id)
        self.rows[job_id] = {"sweeps": self.rows[job_id].get("sweeps", []), **scored.rows}
        late = _files_hash(entries) if job.timed else None
        self.origins[job_id] = self._origin_now(*self._places[job_id]).model_copy(update={"late": late})
        self.fits[job_id] = [
            (
                FitRecord(
                    **_place(job, fit),
                    **entry.facts.model_dump(include={"wall", "cpu", "peak_mb", "chosen"}),
                    key=fit.key[:SHORT_KEY],
                    picked=None if scored.picked is None else index == scored.picked,
                ),
                entry.facts.environment,
            )
            for index, (fit, entry) in enumerate(zip(job.fits, entries, strict=True))
            if job.timed
        ]

    def record_stored(self, job_id: JobId, stored: StoredBaseline, cpu_minutes: float) -> None:
        """Record the scores that a suite stores for a baseline."""
        (dataset, method), config = job_id, self.config
        rows = stored.rows(config.metric_names, config.convention)
        self.rows[job_id] = {"sweeps": self.rows[job_id].get("sweeps", []), **rows}
        self.origins[job_id] = Origin(
            data=str(self.datasets[dataset].hash)[:12],
            revision=stored.revision,
            unfinished_after=None if stored.scores else cpu_minutes,
        )
        place = {"dataset": dataset, "method": method, "stored": True}
        self.fits[job_id] = [
            (FitRecord.model_validate(fit | place), stored.environment)
            for fit in stored.tasks
            if stored.environment
        ]

    def _detect_edit_by_scores(self, job_id: JobId, scores: Rows) -> None:
        """Mark a user's method stale if its scores have changed, in results that lack a hash of its code."""
        was, method = self.origins.get(job_id), self._places[job_id][2]
        if was is None or was.stale or was.code or method.method in METHODS:
            return
        before = {row[:-1]: row[-1] for row in self.rows[job_id].get("scores", [])}
        if any(abs(before.get(row[:-1], row[-1]) - row[-1]) > 1e-9 for row in scores):
            for other in self.origins.keys() - self._recorded:
                if other[1] == job_id[1]:
                    self.mark_stale(other)

    def fail(self, job: Job, fit: Fit, error: str) -> Failure:
        """Record a failure, and drop the job's older rows, which would pass for this run's."""
        job_id = job.dataset, job.method
        if job.is_sweep:
            self.rows[job_id].pop("sweeps", None)
            error = f"in its sweep, at {fit.spec.params}: {error}"
        else:
            self.rows[job_id] = {"sweeps": self.rows[job_id].get("sweeps", [])}
            self.fits.pop(job_id, None)
            self.origins.pop(job_id, None)
        self.failures.append(Failure(**_place(job, fit), error=_without_folders(error)))
        return self.failures[-1]

    def results(self) -> Results:
        environments: list[Environment] = []
        fits = []
        origins: dict[str, dict[str, Origin]] = defaultdict(dict)
        for job_id in self.settings:
            if job_id in self.origins:
                origins[job_id[0]][job_id[1]] = self.origins[job_id]
            for fit, environment in self.fits.get(job_id, []):
                if environment not in environments:
                    environments.append(environment)
                fits.append(fit.model_copy(update={"environment": environments.index(environment)}))
        run = RunRecord(
            name=self.name,
            config=self.config,
            environments=environments,
            datasets={
                name: self.datasets[name] for name in self.config.dataset_names if name in self.datasets
            },
            failures=sorted(self.failures, key=lambda f: (f.dataset, f.method, f.repeat, f.fold)),
            tasks=fits,
            origins=origins or None,
            metric_code=self.metric_code or None,
        )
        tables = {
            name: make_table(
                name, [job_id + row for job_id, rows in self.rows.items() for row in rows.get(name, [])]
            )
            for name in TABLES
        }
        return Results(run, **tables)


def _files_hash(entries: list[CacheEntry]) -> str | None:
    files = {version for entry in entries for version in entry.facts.dependencies.files.values()}
    return short_hash(*sorted(files))[:SHORT_KEY] if files else None


def _place(job: Job, fit: Fit) -> dict[str, Any]:
    return {"dataset": job.dataset, "method": job.method, "repeat": fit.repeat, "fold": fit.fold}


def _job_settings(config: Config) -> dict[JobId, Any]:
    """Return, for each job, the settings of the config that decide its scores."""
    return {
        (dataset.name, method.name): (
            (config.task, config.seed, config.convention),
            (group.level and group.noise and group.noise.kind, method.grid and config.tuning_metric.name),
            *(
                section.model_dump(exclude={"sweep", *DISPLAY_KEYS})
                for section in (dataset, method, group.protocol)
            ),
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
    """Shorten the config's absolute paths to file names, since results get shared."""

    def shorten(value: Any) -> Any:
        if isinstance(value, list):
            return [shorten(item) for item in value]
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    def shorten_keys(entries: Iterable[object], *keys: str) -> None:
        for entry in entries:
            for key in keys:
                setattr(entry, key, shorten(getattr(entry, key)))

    config = config.model_copy(deep=True)
    shorten_keys(config.dataset_specs, "path", "test", "labels", "train_labels", "encoder")
    shorten_keys(config.methods, "scores", "rankings", "command")
    return config
