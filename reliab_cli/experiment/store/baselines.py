"""The scores that ship with a suite: a JSON file for each data set, with a line for each baseline."""

import gzip
import json
import math
import zlib
from typing import TypeAlias

from pydantic import BaseModel, JsonValue, ValidationError

from reliab_cli.experiment.config.suites import Suite
from reliab_cli.experiment.store.records import DatasetRecord, Environment
from reliab_cli.experiment.store.results import Results
from reliab_cli.methods.registry import METHODS
from reliab_cli.tasks.fits import Rows
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import write_bytes

FORMAT = 1

Curves: TypeAlias = dict[str, list[tuple[int, float, float]]]


class StoredBaseline(BaseModel):
    """One baseline on one data set. Without scores, a fit went past the suite's limit of time.

    scores: by convention and metric, a value for each split. Conventions after the first hold only the
    metrics in which they differ from it. curves: by metric, rows of a count, a mean and a deviation.
    other_curves: by convention, those that differ from the first convention's.
    """

    revision: int
    environment: Environment | None = None
    splits: list[tuple[int, int]] = []  # repeat and fold
    scores: dict[str, dict[str, list[float | None]]] = {}
    curves: Curves = {}
    other_curves: dict[str, Curves] = {}
    tasks: list[dict[str, JsonValue]] = []  # fields of `FitRecord`

    @classmethod
    def of(cls, revision: int, method: str, by_convention: list[Results]) -> "StoredBaseline":
        """Collect a method's scores from runs on one data set that differ only in their convention."""
        first = by_convention[0]
        scores: dict[str, dict[str, list[float | None]]] = {}
        for results in by_convention:
            table = results.scores[results.scores["method"] == method]
            wide = table.pivot(index=["repeat", "fold"], columns="metric", values="value")
            values = {name: [None if math.isnan(x) else x for x in wide[name]] for name in wide}
            usual = next(iter(scores.values()), {})
            scores[results.config.convention] = {k: v for k, v in values.items() if v != usual.get(k)}
        fits = [fit for fit in first.run.tasks if fit.method == method]
        curves = _curves(first, method)
        differing = {
            each.config.convention: {k: v for k, v in _curves(each, method).items() if v != curves[k]}
            for each in by_convention
        }
        kept = {"repeat", "fold", "wall", "cpu", "peak_mb", "chosen"}
        return cls(
            revision=revision,
            environment=first.run.environments[fits[0].environment],
            splits=wide.index.tolist(),
            scores=scores,
            curves=curves,
            other_curves={convention: each for convention, each in differing.items() if each},
            tasks=[fit.model_dump(include=kept, exclude_defaults=True) for fit in fits],
        )

    def rows(self, metrics: list[str], convention: str) -> dict[str, Rows]:
        """List the rows of scores and curves, in the form that scoring a fitted method gives."""
        values = next(iter(self.scores.values())) | self.scores[convention] if self.scores else {}
        scores = [
            (*split, metric, math.nan if value is None else value)
            for metric in metrics
            if metric in values
            for split, value in zip(self.splits, values[metric], strict=True)
        ]
        points = self.curves | self.other_curves.get(convention, {})
        curves = [(n, metric, *figures) for metric in metrics for n, *figures in points.get(metric, ())]
        return {"scores": scores, "curves": curves}


def _curves(results: Results, method: str) -> Curves:
    """Collect a method's curves. They are only drawn, so a few digits do, and keep the package small."""
    rows = results.curves[results.curves["method"] == method].round({"mean": 6, "std": 4})
    return {
        str(metric): list(each[["n_features", "mean", "std"]].itertuples(index=False, name=None))
        for metric, each in rows.groupby("metric")
    }


class StoredSet(BaseModel):
    format: int = FORMAT
    record: DatasetRecord
    cells: dict[str, StoredBaseline] = {}

    def current(self, method: str) -> StoredBaseline | None:
        """Get a baseline's scores, unless they come from another revision of the method."""
        baseline = self.cells.get(method)
        return baseline if baseline and baseline.revision == METHODS[method].revision else None


def read_stored(suite: Suite, dataset: str) -> StoredSet | None:
    if not (path := suite.file(dataset)).is_file():
        return None
    try:
        content = path.read_bytes()
        stored = StoredSet.model_validate_json(gzip.decompress(content) if suite.compressed else content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}. Install reliab again.") from error
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {error.errors()[0]['msg']}. Install reliab again.") from error
    return stored if stored.format == FORMAT else None


def write_stored(stored: StoredSet, suite: Suite, dataset: str) -> None:
    cells = ",\n".join(
        f"{json.dumps(name)}:{stored.cells[name].model_dump_json(exclude_defaults=True)}"
        for name in suite.baselines
        if name in stored.cells
    )
    record = stored.record.model_dump_json(exclude_defaults=True)
    text = f'{{"format":{stored.format},\n"record":{record},\n"cells":{{\n{cells}\n}}}}\n'
    content = gzip.compress(text.encode(), mtime=0) if suite.compressed else text.encode()
    write_bytes(content, suite.file(dataset))
