"""`reliab splits`: an experiment's splits, for methods that run elsewhere."""

from functools import partial
from pathlib import Path

import click
import pandas as pd

from reliab_cli.cli.options import data_options
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.datasets.writing import write_csv
from reliab_cli.errors import InputError
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.plan import check_catalogue_names, load_data
from reliab_cli.experiment.protocols.splits import make_splits
from reliab_cli.experiment.tasks.outside import export_data, export_splits


@click.command("splits")
@click.option("--config", required=True, metavar="FILE", help="The experiment, as for 'reliab run'.")
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder to write."
)
@click.option("--with-data", is_flag=True, help="Also write each data set's features.csv and labels.csv.")
@data_options
def command(config: str, out: Path, with_data: bool, data_dir: Path | None, **reading: str | None) -> None:
    """Write every split's row numbers, counted from 1, for methods run elsewhere.

    DIR/splits.csv lists each split's files, and the name to give its score file. A config takes the scores
    back with the method { name = "mine", scores = "DIR" }.
    """
    experiment = load_experiment(config).with_reading_defaults(**reading)
    if experiment.config.task != "multilabel":
        raise InputError(f"{config}: only the multilabel task has splits.")
    groups = experiment.config.resolved_groups()
    check_catalogue_names(experiment, groups)
    load = partial(load_data, experiment, data_dir=data_dir, warn=Messages().warn)
    loaded = [
        (data, make_splits(data, group.protocol, experiment.config.seed))
        for group in groups
        for data in map(load, group.datasets)
        if isinstance(data, MultiLabelData)
    ]
    if not loaded:
        raise InputError(f"{config}: none of its data sets is available.")
    index = pd.concat([export_splits(data, splits, out) for data, splits in loaded])
    if with_data:
        for data, _ in loaded:
            export_data(data, out)
    write_csv(index, out / "splits.csv")
    click.echo(f"Wrote {len(index)} splits, listed in {out / 'splits.csv'}.")
