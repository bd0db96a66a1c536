"""`reliab importance`: how much each label matters to each instance."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from reliab_cli.cli.failures import reporting_failure
from reliab_cli.cli.outputs import (
    OUTPUT_FILE,
    TableOutput,
    check_output,
    force_option,
    looks_like_ids,
    parse_score,
    say,
    table_option,
)
from reliab_cli.cli.params import param_option
from reliab_cli.cli.reading_options import data_options, show_notes
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.multilabel.reliab.importance_degrees import importance_degrees
from reliab_cli.methods.registry import canonical_name, method_title
from reliab_cli.methods.spec import MethodSpec, build_estimator
from reliab_cli.model_selection.label_noise import TrainingLabels
from reliab_cli.pipeline.decisions import distinct_headings
from reliab_cli.pipeline.enhancing import check_enhancer, recover_distributions
from reliab_cli.pipeline.feasibility import check_feasible
from reliab_cli.preprocessing.imputation import fill_values, impute
from reliab_cli.preprocessing.text import all_features
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import check_replaceable, open_output
from reliab_cli.utils.table_files import Rows, TableKind

_VIRTUAL = "virtual"


@dataclass(frozen=True)
class Importance:
    """Importance degrees, with their origin in words for the closing message and the plot's title.

    values: (n, q), or (n, q + 1) with the virtual label first.
    """

    values: Floats
    in_message: str
    in_title: str


@click.command("importance")
@click.argument("source", metavar="DATA")
@table_option
@force_option
@click.option(
    "-m",
    "--method",
    type=canonical_name,
    metavar="METHOD",
    help="A label enhancer of 'reliab methods', or module:Class.  [default: RELIAB, with its virtual label]",
)
@param_option
@click.option(
    "--tau",
    type=float,
    metavar="T",
    help="The virtual label's starting weight.  [default: RELIAB's choice by cross-validation]",
)
@click.option("--alpha", type=float, metavar="A", help="The strength of propagation.  [default: 0.5]")
@click.option("--sigma", type=float, metavar="S", help="The width of the graph's weights.  [default: 1]")
@click.option("--neighbors", type=int, metavar="K", help="Link each row to K near rows only.  [default: all]")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The seed of the folds, or of the method.  [default: 0]",
)
@click.option("--plot", type=OUTPUT_FILE, metavar="FILE", help="Also draw the degrees, as .pdf or .svg.")
@data_options
def command(
    source: str,
    out: Path,
    force: bool,
    method: str | None,
    params: dict[str, Any],
    tau: float | None,
    alpha: float | None,
    sigma: float | None,
    neighbors: int | None,
    seed: int,
    plot: Path | None,
    **reading: Any,
) -> None:
    """Write how much each label matters to each row of DATA. A row sums to 1.

    Without -m these are RELIAB's degrees, and those of its virtual label come first. Beyond what the 0/1
    labels say, their order is little better than chance: see docs/importance.md.
    """
    inputs = [source, reading["labels"], reading["train_labels"]]
    if plot:
        _check_plot(plot, out, inputs, force)
    output = TableOutput.checked(out, inputs, force)
    params = _with_shorthands(params, {"tau": tau, "alpha": alpha, "sigma": sigma, "n_neighbors": neighbors})
    if method is None:
        if others := sorted(params.keys() - {"tau", "alpha", "sigma", "n_neighbors"}):
            raise InputError(f"--param {others[0]} needs a method. Name one with -m.")
        reliab = build_estimator("reliab", params | {"random_state": seed})
        data, headings = _load(source, reading, output, [_VIRTUAL])
        degrees = _by_reliab(reliab, data, params.get("tau"))
    else:
        if method == "reliab":
            raise InputError("For RELIAB leave out -m, or use -m reliab-degrees, which has no virtual label.")
        spec = MethodSpec.of(method, params, "label_enhancement", Path.cwd())
        with spec.code.importable():
            check_enhancer(enhancer := spec.build({"random_state": seed}))
            data, headings = _load(source, reading, output, [])
            degrees = _by_enhancer(method, enhancer, data, seed)

    table = pd.DataFrame(degrees.values, columns=headings)
    if data.ids is not None:
        table.insert(0, data.id_name, data.ids)
    output.check_replaceable(kind := _degrees_kind(data.id_name, degrees.values))
    output.write([table], kind, data.id_name)
    say(f"Wrote the degrees of {len(table)} rows to {out}, {degrees.in_message}.", out, plot)
    if plot:
        from reliab_cli.report.figures.importance_plot import importance_picture  # slow to import

        picture = importance_picture(data, degrees.values, degrees.in_title)
        content = picture.files()[picture.name + plot.suffix.lower()]
        with open_output(plot) as file:
            file.write(content)
        say(f"Drew them in {plot}.", out, plot)


def _check_plot(plot: Path, out: Path, inputs: list[Any], force: bool) -> None:
    from reliab_cli.report.figures.importance_plot import is_importance_plot  # slow to import

    check_output(plot, inputs)
    if plot.suffix.lower() not in {".pdf", ".svg"} or plot.resolve() == out.resolve():
        raise InputError(f"--plot is {plot}, but must be a file of its own that ends in .pdf or .svg.")
    if not force:
        check_replaceable(plot, "a plot of importance degrees", is_importance_plot)


def _degrees_kind(id_name: str | None, new_values: Floats | None = None) -> TableKind:
    """Describe the table of degrees. Some files can be judged only once the `new_values` are known."""
    return TableKind("importance degrees", partial(_are_degrees, id_name, new_values))


def _are_degrees(id_name: str | None, new_values: Floats | None, headings: list[str], rows: Rows) -> bool:
    """Tell an earlier output from other tables, such as a user's own labels or label distributions."""
    first_row = next(rows)
    start = 1
    with suppress(ValueError):
        start = int(headings[0] == id_name or not _sums_to_one(list(map(parse_score, first_row))))
    ids, parsed = [], []
    for row in chain([first_row], rows):
        ids += row[:start]
        parsed.append(np.array(list(map(parse_score, row[start:]))))
        if not _sums_to_one(parsed[-1]):
            return False
    if headings[0] != id_name and not looks_like_ids(ids):
        return False
    if new_values is None or headings[start] == _VIRTUAL:
        return True
    # A user's own distributions are usually rounded. Ours look so only if they are equal parts.
    values = np.array(parsed)
    is_unrounded = (values != values.round(12)).any()
    are_equal_parts = (values % 1).any() and ((values == 0) | (values == values.max(axis=1)[:, None])).all()
    return bool(is_unrounded or are_equal_parts or np.array_equal(values, new_values))


def _sums_to_one(row: list[float] | Floats) -> bool:
    return bool(min(row) >= 0 and abs(sum(row) - 1) < 1e-9)


def _with_shorthands(params: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if both := given.keys() & params.keys():
        raise InputError(f"{min(both)} is given both by its own option and by --param. Keep one.")
    return params | given


def _load(
    source: str, reading: dict[str, Any], output: TableOutput, extra: list[str]
) -> tuple[MultiLabelData, list[str]]:
    """Load the data, with the training labels as Y, and check that its table can be written.

    Returns the data and the headings of the degrees.
    """
    data = load_dataset(source, task="multilabel", **reading)
    assert isinstance(data, MultiLabelData)
    show_notes(data.name, data.notes)
    headings = distinct_headings([*extra, *data.label_names], "RELIAB's virtual label")
    if data.id_name in headings:
        raise InputError(f"The --id column {data.id_name!r} has the name of a column of degrees. Rename it.")
    output.check_size(data.n_rows, len(headings) + (data.ids is not None))
    output.check_replaceable(_degrees_kind(data.id_name))
    return data if data.train_Y is None else replace(data, Y=data.train_Y, train_Y=None), headings


def _by_reliab(reliab: Any, data: MultiLabelData, tau: float | None) -> Importance:
    X = all_features(data)
    X, Y = impute(X, fill_values(X, data.nominal_groups)), data.dense_labels("a table of degrees")
    how = ", chosen by cross-validation" if tau is None else ""
    if tau is None:
        if advice := check_feasible("reliab", reliab, data, X, TrainingLabels(Y), remedy="Give --tau"):
            show_notes(data.name, [advice])
        tau = reliab.fit(X, Y).best_params_["tau"]
    elif not isinstance(tau, int | float):
        raise InputError(f"tau is {tau!r}, but must be one number.")
    values = importance_degrees(
        X, Y, tau=tau, alpha=reliab.alpha, sigma=reliab.sigma, n_neighbors=reliab.n_neighbors
    )
    return Importance(values, f"with tau={tau:g}{how}", f"at τ = {tau:g}")


def _by_enhancer(method: str, enhancer: Any, data: MultiLabelData, seed: int) -> Importance:
    X, Y = all_features(data), data.dense_labels("a table of degrees")
    with reporting_failure(method, data.name), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        values = recover_distributions(enhancer, X, Y, data.nominal_groups, seed)
    show_notes(data.name, dict.fromkeys(str(warning.message) for warning in caught))
    return Importance(values, f"by {method}", f"by {method_title(method)}")
