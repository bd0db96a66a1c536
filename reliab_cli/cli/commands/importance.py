"""`reliab importance`: how much each label matters to each instance."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from reliab_cli.cli.options import data_options, show_notes
from reliab_cli.cli.outputs import OUTPUT_FILE, check_output
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.datasets.writing import write_bytes, write_csv
from reliab_cli.errors import InputError
from reliab_cli.methods.recipes import build_estimator
from reliab_cli.models.imputation import fill_values, impute
from reliab_cli.models.model import distinct_headings
from reliab_cli.multilabel.common.spreading import importance_degrees


@click.command("importance")
@click.argument("source", metavar="DATA")
@click.option("-o", "--out", type=OUTPUT_FILE, required=True, metavar="FILE.csv", help="The file to write.")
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
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="The folds' seed.  [default: 0]"
)
@click.option("--plot", type=OUTPUT_FILE, metavar="FILE", help="Also draw the degrees, as .pdf or .svg.")
@data_options
def command(
    source: str,
    out: Path,
    tau: float | None,
    alpha: float | None,
    sigma: float | None,
    neighbors: int | None,
    seed: int,
    plot: Path | None,
    **reading: Any,
) -> None:
    """Write RELIAB's importance degrees.

    A row an instance of DATA: the degree of the virtual label, then that of each label. A row sums to 1.
    """
    for path in filter(None, (out, plot)):
        check_output(path, [source, reading["labels"]])
    if plot and (plot.suffix.lower() not in {".pdf", ".svg"} or plot.resolve() == out.resolve()):
        raise InputError(f"--plot is {plot}, but must be a file of its own that ends in .pdf or .svg.")
    given = {"tau": tau, "alpha": alpha, "sigma": sigma, "n_neighbors": neighbors, "random_state": seed}
    reliab = build_estimator("reliab", {name: value for name, value in given.items() if value is not None})
    data = load_dataset(source, task="multilabel", **reading)
    assert isinstance(data, MultiLabelData)
    show_notes(data.name, data.notes)
    headings = distinct_headings(["virtual", *data.label_names], "RELIAB's virtual label")

    X = impute(data.X, fill_values(data.X, data.nominal_groups))
    how = ", chosen by cross-validation" if tau is None else ""
    if tau is None:
        tau = reliab.fit(X, data.Y).best_params_["tau"]
    degrees = importance_degrees(
        X, data.Y, tau=tau, alpha=reliab.alpha, sigma=reliab.sigma, n_neighbors=neighbors
    )
    write_csv(pd.DataFrame(degrees, columns=headings), out)
    click.echo(f"Wrote the degrees of {len(degrees)} rows to {out}, with tau={tau:g}{how}.")
    if plot:
        from reliab_cli.report.figures.degrees import degrees_picture  # slow to import

        picture = degrees_picture(data, degrees, tau)
        write_bytes(picture.files()[picture.name + plot.suffix.lower()], plot)
        click.echo(f"Drew them in {plot}.")
