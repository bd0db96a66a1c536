"""The stored form of a run: run.json, scores.csv and the other `TABLES`.

A *job* is one method on one data set. Its rows are stored only once all its fits have finished, so no
mean is ever taken over some of the splits. Repeats and folds count from 0.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from pydantic import ValidationError

from reliab_cli.experiment.config.top_level import Config
from reliab_cli.experiment.store.records import FORMAT, FitRecord, Origin, RunRecord
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import listed
from reliab_cli.utils.writing import csv_text, read_csv, write_bytes

# For each table NAME.csv, the columns that identify and sort its rows, then those that hold figures.
TABLES = {
    "scores": (["dataset", "method", "repeat", "fold", "metric"], ["value"]),
    "curves": (["dataset", "method", "n_features", "metric"], ["mean", "std"]),
    "per_label": (["dataset", "method", "label", "metric"], ["mean", "std"]),
    "sweeps": (["dataset", "method", "params", "metric"], ["mean", "std"]),
    "convergence": (["dataset", "method", "iteration"], ["objective"]),
}
_TEXT_COLUMNS = ("dataset", "method", "label", "metric", "params")

JobId: TypeAlias = tuple[str, str]  # data set, method


@dataclass(frozen=True)
class Results:
    """A results folder in memory. A table that the run does not have is empty, with its columns."""

    run: RunRecord
    scores: pd.DataFrame
    curves: pd.DataFrame
    per_label: pd.DataFrame
    sweeps: pd.DataFrame = field(default_factory=lambda: make_table("sweeps"))
    convergence: pd.DataFrame = field(default_factory=lambda: make_table("convergence"))

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def unavailable(self) -> list[str]:
        return [name for name, dataset in self.run.datasets.items() if not dataset.available]

    @property
    def scored(self) -> set[JobId]:
        """Return the jobs that have scores."""
        return set(zip(self.scores["dataset"], self.scores["method"], strict=True))

    @property
    def stale(self) -> dict[JobId, str]:
        """Return the jobs whose "code" or "data" has changed since they were fitted."""
        return {job_id: origin.stale for job_id, origin in self._origins() if origin.stale}

    @property
    def from_suite(self) -> set[JobId]:
        """Return the jobs that were stored with a suite, and not fitted by this run."""
        return {job_id for job_id, origin in self._origins() if origin.revision is not None}

    @property
    def unfinished(self) -> dict[JobId, float]:
        """Return the suite's baselines that went past its limit of CPU minutes, with that limit."""
        return {
            job_id: origin.unfinished_after for job_id, origin in self._origins() if origin.unfinished_after
        }

    def _origins(self) -> Iterator[tuple[JobId, Origin]]:
        for dataset, origins in (self.run.origins or {}).items():
            yield from (((dataset, method), origin) for method, origin in origins.items())

    @property
    def incomplete(self) -> dict[tuple[str, str, str], tuple[int, int]]:
        """Count the splits found and the splits due, for each score that lacks some."""
        due = {
            each.name: group.protocol.n_splits
            for group in self.config.resolved_groups()
            for each in group.datasets
        }
        found = self.scores.groupby(["dataset", "method", "metric"]).size()
        return {place: (n, due[place[0]]) for place, n in found.items() if n < due.get(place[0], 0)}

    def fresh(self) -> "Results":
        """Return the results without stale rows, and without scores that lack some splits."""
        tables = {name: getattr(self, name) for name in TABLES}
        if stale := self.stale:
            tables = {name: without(table, ["dataset", "method"], stale) for name, table in tables.items()}
        if incomplete := self.incomplete:
            tables["scores"] = without(tables["scores"], ["dataset", "method", "metric"], incomplete)
        return Results(self.run, **tables)

    def origin(self, job_id: JobId) -> Origin:
        dataset, method = job_id
        if origin := (self.run.origins or {}).get(dataset, {}).get(method):
            return origin
        record = self.run.datasets.get(dataset)
        return Origin(data=record.hash[:12] if record and record.hash else None)

    def timings(self) -> pd.DataFrame:
        """Return a row for each fit, with the fields of `FitRecord`."""
        rows = [fit.model_dump() for fit in self.run.tasks]
        return pd.DataFrame(rows, columns=list(FitRecord.model_fields))


def without(table: pd.DataFrame, columns: list[str], places: Iterable[Any]) -> pd.DataFrame:
    """Return the rows whose values in `columns` are none of `places`."""
    return table[~pd.MultiIndex.from_frame(table[columns]).isin(list(places))].reset_index(drop=True)


def stale_warnings(results: Results) -> Iterator[str]:
    """Yield a line for each cause, which names the data sets and the methods."""
    for cause, changed in (
        ("code", "the method, or a file or library that it uses, has"),
        ("data", "the data has"),
    ):
        if jobs := [job_id for job_id, why in results.stale.items() if why == cause]:
            datasets, methods = (listed(dict.fromkeys(names)) for names in zip(*jobs, strict=True))
            yield (
                f"stale scores of {methods} on {datasets}: {changed} changed "
                "since. They are marked in the tables and left out of the tests. Run the whole config to "
                "renew them."
            )


def make_table(name: str, rows: Any = ()) -> pd.DataFrame:
    """Make one of `TABLES`, typed and sorted, from a frame or from rows in the order of its columns."""
    return _typed_table(name, rows) if len(rows) else _empty_table(name).copy()


@cache
def _empty_table(name: str) -> pd.DataFrame:
    return _typed_table(name, [])


def _typed_table(name: str, rows: Any) -> pd.DataFrame:
    keys, figures = TABLES[name]
    frame = pd.DataFrame(rows, columns=keys + figures)
    types = {key: str if key in _TEXT_COLUMNS else int for key in keys} | dict.fromkeys(figures, float)
    return frame.astype(types).sort_values(keys, ignore_index=True)


def read_results(folder: Path) -> Results:
    folder = Path(folder)
    return Results(_read_record(folder / "run.json"), **{name: read_table(folder, name) for name in TABLES})


def source_files(results: Results) -> dict[str, bytes]:
    """Return the content of each file that holds these results, run.json last."""
    tables = {name: getattr(results, name) for name in TABLES}
    files = {
        f"{name}.csv": csv_text(make_table(name, table)).encode()
        for name, table in tables.items()
        if name == "scores" or len(table)
    }
    return files | {"run.json": _record_text(results.run).encode()}


def write_results(results: Results, folder: Path) -> None:
    """Write to an empty folder. `ResultsFolder` is for one that may hold other files."""
    for name, content in source_files(results).items():
        write_bytes(content, folder / name)


def has_table(folder: Path, name: str) -> bool:
    """Return whether NAME.csv exists and is that table, not a file of the user's with other columns."""
    path, (keys, figures) = folder / f"{name}.csv", TABLES[name]
    if name == "scores" or not path.is_file():
        return path.exists()
    with path.open("rb") as file:
        heading = file.readline(1000).decode("utf-8-sig", errors="replace")
    return re.findall(r"\w+", heading) == keys + figures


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
    if not has_table(folder, name):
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
    """Format JSON with a line for each fit, data set and config key, so that it diffs well."""
    stored = run.model_dump(exclude_none=True)
    for fit in stored["tasks"]:
        if not fit["chosen"]:
            del fit["chosen"]

    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    def block(value: Any) -> str:
        if value and isinstance(value, list):
            return "[\n" + ",\n".join(f"  {line(item)}" for item in value) + "\n ]"
        if value and isinstance(value, dict):
            return "{\n" + ",\n".join(f"  {line(key)}: {line(item)}" for key, item in value.items()) + "\n }"
        return line(value)

    return "{\n" + ",\n".join(f" {line(key)}: {block(value)}" for key, value in stored.items()) + "\n}\n"
