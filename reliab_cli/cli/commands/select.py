"""`reliab select`: the best features of multi-view data, without class labels."""

from pathlib import Path
from typing import Any, Literal

import click
import numpy as np
import pandas as pd

from reliab_cli.cli.failures import reporting_failure
from reliab_cli.cli.outputs import TableOutput, force_option, say, table_option
from reliab_cli.cli.params import param_option
from reliab_cli.cli.reading_options import data_options, show_notes
from reliab_cli.datasets.dataset import MultiViewData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.feature_selection.common.column_choice import choose_with_scores
from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
from reliab_cli.methods.registry import canonical_name
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.preprocessing import imputation
from reliab_cli.tasks.multiview_selection import COUNT_PARAMETERS
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.table_files import Rows, TableKind


def _is_selection(headings: list[str], rows: Rows) -> bool:
    return headings == ["rank", "column", "feature", "view", "score"] and all(
        row[0] == str(rank) and row[1].isdecimal() for rank, row in enumerate(rows, 1)
    )


_SELECTION = TableKind("selected features", _is_selection)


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
    "--clusters",
    type=click.IntRange(1),
    metavar="C",
    help="How many clusters to expect.  [default: the number of classes]",
)
@click.option(
    "--scaling",
    type=click.Choice(["fair", "paper", "none"], case_sensitive=False),
    default="fair",
    show_default=True,
    help="As in the protocols: fair z-scores each column, paper gives each row unit length.",
)
@table_option
@force_option
@param_option
@data_options
def command(
    sources: tuple[str, ...],
    method: str,
    count: int,
    clusters: int | None,
    scaling: Literal["fair", "paper", "none"],
    out: Path,
    force: bool,
    params: dict[str, Any],
    **reading: Any,
) -> None:
    """Write the best N features, each with its view and score.

    DATA is a catalogue name, a .mat file, or one CSV file for each view. The method never sees the classes.
    """
    if given := COUNT_PARAMETERS & params.keys():
        raise InputError(f"Give the number of features with -k, not as the parameter {min(given)}.")
    if clusters and "n_clusters" in params:
        raise InputError("The number of clusters is given twice. Keep --clusters.")
    output = TableOutput.checked(out, [*sources, reading["labels"]], force)
    output.check_replaceable(_SELECTION)
    spec = MethodSpec.of(method, params, "feature_selection", Path.cwd())
    data = load_dataset(sources[0] if len(sources) == 1 else sources, task="multiview", **reading)
    assert isinstance(data, MultiViewData)
    show_notes(data.name, data.notes)
    if count > data.X.shape[1]:
        raise InputError(f"-k is {count}, but {data.name} has only {data.X.shape[1]} features.")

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
            columns, scores = choose_with_scores(selector, scale(X, scaling), count)

    table = _table(data, columns, scores)
    output.write([table], _SELECTION, "feature", "feature name")
    by_view = ", ".join(f"{view} {chosen}" for view, chosen in table["view"].value_counts().items())
    say(f"Wrote {len(table)} of {data.X.shape[1]} features to {out}. By view: {by_view}.", out)


def _table(data: MultiViewData, columns: Ints, scores: Floats) -> pd.DataFrame:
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
