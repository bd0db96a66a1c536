"""`reliab select`: the best features of multi-label data, or of multi-view data without its classes."""

from pathlib import Path
from typing import Any, Literal

import click
import numpy as np
import pandas as pd

from reliab_cli.cli.failures import reporting_failure
from reliab_cli.cli.outputs import TableOutput, force_option, say, table_option
from reliab_cli.cli.params import param_option
from reliab_cli.cli.reading_options import data_options, show_notes
from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.dataset import Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.feature_selection.common.column_choice import (
    choose_with_scores,
    scores_of,
    with_count,
)
from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
from reliab_cli.methods.registry import METHODS, canonical_name, families_of
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.model_selection.label_noise import training_labels
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.pipeline.selecting import TrainingRows
from reliab_cli.preprocessing import imputation
from reliab_cli.tasks.multilabel_selection import check_label_count, check_label_selector
from reliab_cli.tasks.outside import read_training_rows
from reliab_cli.tasks.selectors import COUNT_PARAMETERS, takes_arguments
from reliab_cli.tasks.task import Task
from reliab_cli.tasks.task_registry import TASKS
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.table_files import Rows, TableKind


def _is_selection(headings: list[str], rows: Rows) -> bool:
    return headings == ["rank", "column", "feature", "view", "score"] and all(
        row[0] == str(rank) and row[1].isdecimal() for rank, row in enumerate(rows, 1)
    )


_SELECTION = TableKind("selected features", _is_selection)
_TASKS = {name: task for name, task in TASKS.items() if "rankings" in task.own_keys}


@click.command("select")
@click.argument("sources", nargs=-1, required=True, metavar="DATA...")
@click.option(
    "-m",
    "--method",
    type=canonical_name,
    metavar="METHOD",
    required=True,
    help="A selector of 'reliab methods', or module:Class.",
)
@click.option("-k", "count", type=click.IntRange(1), required=True, metavar="N", help="How many features.")
@click.option(
    "--task",
    "task_name",
    type=click.Choice(list(_TASKS), case_sensitive=False),
    help="Whether DATA has labels to select by.  [default: the task of the method, or of the data]",
)
@click.option(
    "--rows",
    type=click.Path(dir_okay=False, exists=True, path_type=Path),
    metavar="FILE",
    help="Multi-label data: use only these rows, as a train file of 'reliab splits' lists them.",
)
@click.option(
    "--clusters",
    type=click.IntRange(1),
    metavar="C",
    help="Multi-view data: how many clusters to expect.  [default: the number of classes]",
)
@click.option(
    "--scaling",
    type=click.Choice(["fair", "paper", "none"], case_sensitive=False),
    help="Multi-view data: fair z-scores each column, paper gives each row unit length.  [default: fair]",
)
@table_option
@force_option
@param_option
@data_options
def command(
    sources: tuple[str, ...],
    method: str,
    count: int,
    task_name: str | None,
    rows: Path | None,
    clusters: int | None,
    scaling: Literal["fair", "paper", "none"] | None,
    out: Path,
    force: bool,
    params: dict[str, Any],
    **reading: Any,
) -> None:
    """Write the best N features, each with its view and score.

    DATA is a catalogue name, a file, or one file for each view. A multi-label selector learns from the
    labels. A multi-view selector never sees the classes.
    """
    if given := params.keys() & COUNT_PARAMETERS:
        raise InputError(f"Give the number of features with -k, not as the parameter {min(given)}.")
    if clusters and "n_clusters" in params:
        raise InputError("The number of clusters is given twice. Keep --clusters.")
    output = TableOutput.checked(out, [*sources, reading["labels"], rows], force)
    output.check_replaceable(_SELECTION)
    task = _TASKS[task_name] if task_name else _task_of(method, sources[0])
    spec = MethodSpec.of(method, params, task.method_family, Path.cwd())
    data = load_dataset(sources[0] if len(sources) == 1 else sources, task=task.data_kind, **reading)
    show_notes(data.name, data.notes)
    if isinstance(data, MultiViewData):
        if rows:
            raise InputError("--rows is for multi-label data. Leave it out.")
        columns, scores = _without_labels(spec, data, count, clusters, scaling or "fair")
    else:
        if clusters or scaling:
            raise InputError(
                f"{'--clusters' if clusters else '--scaling'} is for multi-view selectors. Leave it out."
            )
        data, columns, scores = _with_labels(spec, data, count, rows)
    table = _table(data, columns, scores)
    output.write([table], _SELECTION, "feature", "feature name")
    by_view = ", ".join(f"{view} {chosen}" for view, chosen in table["view"].value_counts().items())
    has_views = isinstance(data, MultiViewData) or len(data.view_names) > 1
    views = f" By view: {by_view}." if has_views and by_view else ""
    say(f"Wrote {len(table)} of {data.X.shape[1]} features to {out}.{views}", out)


def _task_of(method: str, source: str) -> Task:
    """Tell the task by a built-in method's family, by whether a class needs labels, or by the data."""
    kind = entry.task if (entry := find_entry(source)) else None
    if ":" not in method:
        families = families_of(method) if method in METHODS else ()
        return max(_TASKS.values(), key=lambda task: (task.method_family in families, task.data_kind == kind))
    spec = MethodSpec.of(method, {}, None, Path.cwd())
    with spec.code.importable():
        if (fit := getattr(spec.factory(), "fit", None)) and not takes_arguments(fit, 2):  # self and X
            kind = MultiLabelData.task
    return max(_TASKS.values(), key=lambda task: task.data_kind == kind)


def _check_count(count: int, data: Dataset) -> None:
    if count > data.X.shape[1]:
        raise InputError(f"-k is {count}, but {data.name} has only {data.X.shape[1]} features.")


def _with_labels(
    spec: MethodSpec, data: MultiLabelData, count: int, rows: Path | None
) -> tuple[MultiLabelData, Ints, Floats]:
    """Return the data as the selector saw it, with any words as features, and its columns and scores."""
    check_label_count(data)
    used, labels = read_training_rows(rows, data) if rows else (np.arange(data.n_rows), training_labels(data))
    training = TrainingRows(data, used, labels, seed=0)
    _check_count(count, training.data)
    offered = {"random_state": 0, "view_sizes": training.data.view_sizes}
    with spec.code.importable(), seeded(0):
        check_label_selector(spec, {}, data.name if training.labels.observed is not None else None)
        selector = with_count(spec.build(offered | dict.fromkeys(COUNT_PARAMETERS, count)), count)
        with reporting_failure(spec.method, data.name):
            columns = training.select(selector, count)[0]
    return training.data, columns, scores_of(selector, training.n_features)[columns]


def _without_labels(
    spec: MethodSpec,
    data: MultiViewData,
    count: int,
    clusters: int | None,
    scaling: Literal["fair", "paper", "none"],
) -> tuple[Ints, Floats]:
    _check_count(count, data)
    method, params = spec.method, spec.params
    offered: dict[str, Any] = {"random_state": 0, "view_sizes": data.view_sizes, "n_selected": count}
    if clusters or data.classes is not None:
        offered["n_clusters"] = clusters or len(np.unique(np.asarray(data.classes)))
    X = (
        imputation.impute(data.X, imputation.fill_values(data.X))
        if imputation.has_missing(data.X)
        else data.X
    )
    with spec.code.importable(), seeded(0):
        selector = spec.build(offered)
        if getattr(selector, "n_clusters", None) is not None and "n_clusters" not in offered | params:
            raise InputError(
                f"{method} needs the number of clusters, and {data.name} has no classes. Add --clusters C."
            )
        with reporting_failure(method, data.name):
            return choose_with_scores(selector, scale(X, scaling), count)


def _table(data: Dataset, columns: Ints, scores: Floats) -> pd.DataFrame:
    views = np.searchsorted(np.cumsum(data.view_sizes), columns, side="right")
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(columns) + 1),
            "column": columns,
            "feature": [data.feature_names[column] for column in columns],
            "view": [data.view_names[view] for view in views],
            "score": scores,
        }
    )
