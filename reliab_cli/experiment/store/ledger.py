"""The results of a run as they grow, starting from what the folder already holds."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeAlias

from reliab_cli.errors import InputError
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Config
from reliab_cli.experiment.plan import Plan
from reliab_cli.experiment.store.cache import Entry
from reliab_cli.experiment.store.results import (
    TABLES,
    DatasetRecord,
    Environment,
    Failure,
    Results,
    RunRecord,
    TaskRecord,
    make_table,
    read_results,
    read_table,
)
from reliab_cli.experiment.tasks.base import Cell, Task

CellName: TypeAlias = tuple[str, str]  # data set, method

_ABSOLUTE_FOLDERS = re.compile(r"(?<![\w./:}>])(?:/|[A-Za-z]:\\)(?:[^/\\\s'\"]+[/\\])+")


class Ledger:
    """Stored rows stay until they are renewed, provided that the config still describes them."""

    def __init__(self, experiment: Experiment, plan: Plan, folder: Path, partial: bool) -> None:
        self.name, self.config = experiment.name, _portable(experiment.config)
        self.settings = _cell_settings(self.config)
        self.datasets: dict[str, DatasetRecord] = {}
        self.rows: dict[CellName, dict[str, list[tuple[Any, ...]]]] = defaultdict(dict)
        self.tasks: dict[CellName, list[tuple[TaskRecord, Environment]]] = defaultdict(list)
        self.failures: list[Failure] = []
        if (folder / "run.json").exists():
            self._keep(read_results(folder), plan, folder, partial)
        else:
            _refuse_foreign_files(folder)
        for name, record in plan.datasets.items():
            if record.available or name not in self.datasets:
                notes = [_without_folders(note) for note in record.notes]
                self.datasets[name] = record.model_copy(update={"notes": notes})

    def _keep(self, old: Results, plan: Plan, folder: Path, partial: bool) -> None:
        renewed = {(cell.dataset, cell.method) for cell in plan.cells}
        old_settings = _cell_settings(old.config)
        changed_data = {
            name
            for name, record in plan.datasets.items()
            if record.available and name in old.run.datasets and old.run.datasets[name].hash != record.hash
        }
        valid = {
            cell
            for cell, settings in self.settings.items()
            if old_settings.get(cell) == settings and cell[0] not in changed_data
        }
        stored = set(zip(old.scores["dataset"], old.scores["method"], strict=True))
        if partial and (stale := (stored & self.settings.keys()) - valid - renewed):
            dataset, method = min(stale)
            raise InputError(
                f"{folder} holds scores of {method} on {dataset} from other settings or data than the config "
                "gives now, so --only cannot keep them. Run without --only, or give another --out."
            )
        for name in TABLES:
            for dataset, method, *row in getattr(old, name).itertuples(index=False, name=None):
                if (dataset, method) in valid:
                    self.rows[dataset, method].setdefault(name, []).append(tuple(row))
        for task in old.run.tasks:
            if (task.dataset, task.method) in valid & stored and task.environment < len(old.run.environments):
                self.tasks[task.dataset, task.method].append((task, old.run.environments[task.environment]))
        self.failures = [f for f in old.run.failures if (f.dataset, f.method) in valid - renewed]
        described = {dataset for dataset, _ in valid}
        self.datasets = {name: record for name, record in old.run.datasets.items() if name in described}

    def record(self, cell: Cell, entries: list[Entry]) -> None:
        scored = cell.score(entries)
        self.rows[cell.dataset, cell.method] = scored.rows
        self.tasks[cell.dataset, cell.method] = [
            (
                TaskRecord(
                    **_place(cell, task),
                    **entry.facts.model_dump(include={"wall", "cpu", "peak_mb", "chosen"}),
                    key=task.key[:12],
                    picked=None if scored.picked is None else index == scored.picked,
                ),
                entry.facts.environment,
            )
            for index, (task, entry) in enumerate(zip(cell.tasks, entries, strict=True))
        ]

    def fail(self, cell: Cell, task: Task, error: str) -> Failure:
        """Older rows of the cell go too: they would pass for the result of this run."""
        self.rows.pop((cell.dataset, cell.method), None)
        self.tasks.pop((cell.dataset, cell.method), None)
        self.failures.append(Failure(**_place(cell, task), error=_without_folders(error)))
        return self.failures[-1]

    def results(self) -> Results:
        environments: list[Environment] = []
        tasks = []
        for cell in self.settings:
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
        )
        tables = {
            name: make_table(
                name, [cell + row for cell, rows in self.rows.items() for row in rows.get(name, [])]
            )
            for name in TABLES
        }
        return Results(run, **tables)


def _refuse_foreign_files(folder: Path) -> None:
    """A folder without run.json may hold somebody else's files under the names that a run writes."""
    for name in TABLES:
        read_table(folder, name)
    if not (folder / "scores.csv").exists():
        for pattern in ("summary.csv", "tests.csv", "report.html", "tables/scores*"):
            for path in folder.glob(pattern):
                raise InputError(f"{path} is not from a run, and would be replaced. Give another --out.")


def _place(cell: Cell, task: Task) -> dict[str, Any]:
    return {"dataset": cell.dataset, "method": cell.method, "repeat": task.repeat, "fold": task.fold}


def _cell_settings(config: Config) -> dict[CellName, Any]:
    """For each cell, all in the config that decides its figures."""
    return {
        (dataset.name, method.name): (
            (config.task, config.seed, config.convention),
            *(section.model_dump() for section in (dataset, method, group.protocol)),
        )
        for group in config.resolved_groups()
        for dataset in group.datasets
        for method in group.methods
    }


def _without_folders(text: str) -> str:
    return _ABSOLUTE_FOLDERS.sub("", text)


def _portable(config: Config) -> Config:
    """The config with absolute paths cut to their last part: results get shared, folder names should not."""

    def cut(value: Any) -> Any:
        if isinstance(value, list):
            return [cut(item) for item in value]
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    config = config.model_copy(deep=True)
    for dataset in (dataset for group in config.resolved_groups() for dataset in group.datasets):
        dataset.path, dataset.test, dataset.labels = cut([dataset.path, dataset.test, dataset.labels])
    for method in config.methods:
        method.scores = cut(method.scores)
    return config
