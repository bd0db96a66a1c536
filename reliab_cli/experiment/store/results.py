"""The stored form of a run: scores.csv, curves.csv, per_label.csv and run.json.

A *cell* is one method on one data set. Its rows are stored only once all its tasks have finished, so no
mean is ever taken over some of the splits. Repeats and folds count from 0.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, JsonValue, ValidationError

from reliab_cli.datasets.writing import read_csv, write_csv, write_text
from reliab_cli.errors import InputError
from reliab_cli.experiment.config.schema import Config

FORMAT = 1

# For each table NAME.csv, the columns that identify and sort its rows, then those that hold figures.
TABLES = {
    "scores": (["dataset", "method", "repeat", "fold", "metric"], ["value"]),
    "curves": (["dataset", "method", "n_features", "metric"], ["mean", "std"]),
    "per_label": (["dataset", "method", "label", "metric"], ["mean", "std"]),
}
_TEXT_COLUMNS = ("dataset", "method", "label", "metric")


class DatasetRecord(BaseModel):
    available: bool = True  # False for a catalogue set with no public copy
    hash: str | None = None
    instances: int | None = None
    features: int | None = None
    labels: int | None = None
    views: list[int] | None = None
    classes: int | None = None
    notes: list[str] = []


class TaskRecord(BaseModel):
    """One fit. For multi-view data it is one setting of the grid, and `picked` marks the one reported."""

    dataset: str
    method: str
    repeat: int = 0
    fold: int = 0
    key: str = ""  # the start of the cache key
    wall: float = 0.0  # seconds
    cpu: float = 0.0  # seconds; work shared within a bundle counts for the task that did it first
    peak_mb: int = 0  # the worker's peak resident memory, in MiB
    environment: int = 0  # position in RunRecord.environments
    chosen: dict[str, JsonValue] = {}
    picked: bool | None = None


class Failure(BaseModel):
    dataset: str
    method: str
    repeat: int = 0
    fold: int = 0
    error: str


class Environment(BaseModel):
    versions: dict[str, str]  # Python, reliab-cli and the numerical libraries
    system: str
    cpu: str
    cores: int
    memory_gb: float


class RunRecord(BaseModel):
    """run.json. A data set is absent from `datasets` until a run has loaded it."""

    format: int = FORMAT
    name: str
    config: Config
    environments: list[Environment] = []
    datasets: dict[str, DatasetRecord] = {}
    failures: list[Failure] = []
    tasks: list[TaskRecord] = []


@dataclass(frozen=True)
class Results:
    """A results folder in memory. A table that the run does not have is empty, with its columns."""

    run: RunRecord
    scores: pd.DataFrame
    curves: pd.DataFrame
    per_label: pd.DataFrame

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def unavailable(self) -> list[str]:
        return [name for name, dataset in self.run.datasets.items() if not dataset.available]

    def timings(self) -> pd.DataFrame:
        """A row a task, with the fields of `TaskRecord`."""
        rows = [task.model_dump() for task in self.run.tasks]
        return pd.DataFrame(rows, columns=list(TaskRecord.model_fields))


def make_table(name: str, rows: Any = ()) -> pd.DataFrame:
    """One of `TABLES`, typed and sorted, from rows in the order of its columns or from a frame."""
    keys, figures = TABLES[name]
    frame = pd.DataFrame(rows if len(rows) else [], columns=keys + figures)
    types = {key: str if key in _TEXT_COLUMNS else int for key in keys} | dict.fromkeys(figures, float)
    return frame.astype(types).sort_values(keys, ignore_index=True)


def read_results(folder: Path) -> Results:
    folder = Path(folder)
    return Results(_read_record(folder / "run.json"), **{name: read_table(folder, name) for name in TABLES})


def write_results(results: Results, folder: Path) -> None:
    write_text(_record_text(results.run), folder / "run.json")
    for name in TABLES:
        table, path = getattr(results, name), folder / f"{name}.csv"
        if name == "scores" or len(table):
            write_csv(make_table(name, table), path)
        else:
            path.unlink(missing_ok=True)


def _read_record(path: Path) -> RunRecord:
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a folder that 'reliab run' has written."
        ) from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or delete it and run again.") from error
    version = stored.get("format") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} was not written by 'reliab run': it has no format version.")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, but this reliab reads up to {FORMAT}. Upgrade it.")
    try:
        return RunRecord.model_validate(stored)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{path} is damaged at {'.'.join(map(str, fault['loc']))}: {fault['msg']}. "
            "Restore it, or delete it and run again."
        ) from error


def read_table(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.csv"
    if not path.exists():
        return make_table(name)
    keys, figures = TABLES[name]
    frame = read_csv(path, _TEXT_COLUMNS)
    remedy = "Restore the file, or delete it and run again."
    if list(frame.columns) != keys + figures:
        raise InputError(f"{path} must have the columns {','.join(keys + figures)}. {remedy}")
    try:
        table = make_table(name, frame)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. {remedy}") from error
    if (repeated := table.duplicated(keys)).any():
        row = ",".join(map(str, table.loc[repeated.idxmax(), keys]))
        raise InputError(f"{path} has the row {row} twice. {remedy}")
    return table


def _record_text(run: RunRecord) -> str:
    """JSON with a line for each task, data set and config key, so that it is short and diffs well."""
    stored = run.model_dump(exclude_none=True)
    for task in stored["tasks"]:
        if not task["chosen"]:
            del task["chosen"]

    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    def block(value: Any) -> str:
        if value and isinstance(value, list):
            return "[\n" + ",\n".join(f"  {line(item)}" for item in value) + "\n ]"
        if value and isinstance(value, dict):
            return "{\n" + ",\n".join(f"  {line(key)}: {line(item)}" for key, item in value.items()) + "\n }"
        return line(value)

    return "{\n" + ",\n".join(f" {line(key)}: {block(value)}" for key, value in stored.items()) + "\n}\n"
