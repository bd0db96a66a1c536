"""`reliab splits`: an experiment's splits, for methods that run elsewhere."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from reliab_cli.cli.reading_options import data_options
from reliab_cli.experiment.config.ad_hoc import ad_hoc_experiment
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.plan import Plan, select
from reliab_cli.experiment.store.folder import SharedFolder
from reliab_cli.model_selection.label_noise import training_labels
from reliab_cli.tasks.classification import ClassifierPlanner
from reliab_cli.tasks.exchange import EXCHANGE_FORMATS
from reliab_cli.tasks.outside import data_files, outdated_answers, split_files
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import csv_text


@click.command("splits")
@click.option("--config", metavar="FILE", help="The experiment, as for 'reliab run'.")
@click.option("--suite", metavar="NAME", help="A suite, such as standard.")
@click.option("--only", multiple=True, metavar="NAME", help="Only this data set; repeatable.")
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder to write."
)
@click.option(
    "--format",
    "exchange",
    type=click.Choice(EXCHANGE_FORMATS, case_sensitive=False),
    default="csv",
    show_default=True,
    help="mat also writes a MATLAB file for each split, with the input that a command would get.",
)
@click.option("--with-data", is_flag=True, help="Also write each data set's features.csv and labels.csv.")
@data_options
def command(
    config: str | None,
    suite: str | None,
    only: tuple[str, ...],
    out: Path,
    exchange: str,
    with_data: bool,
    data_dir: Path | None,
    **reading: Any,
) -> None:
    """Write every split's row numbers, counted from 1, for methods run elsewhere.

    DIR/splits.csv lists each split's files, and the name to give its answer. A config takes a classifier's
    back with the method { name = "mine", scores = "DIR" }, and a selector's with rankings = "DIR".
    """
    if config is not None:
        experiment = load_experiment(config, only, suite).with_reading_defaults(**reading)
    elif suite is not None:
        experiment = ad_hoc_experiment((), (), suite=suite, only=only)
    else:
        raise click.UsageError("Give --config FILE or --suite NAME.")
    messages = Messages()
    plan = Plan(experiment, select(experiment.config, only), data_dir, messages.warn)
    if not issubclass(plan.task.planner, ClassifierPlanner):
        raise InputError(f"{config or suite}: the {plan.task.name} task has no splits.")
    files: dict[str, bytes] = {}
    indexes, answer = [], plan.task.planner.answer_name
    for group, planner in plan.planners():
        assert isinstance(planner, ClassifierPlanner)
        data, splits = planner.data, list(zip(planner.splits, planner.corrupted_labels, strict=True))
        if data.train_Y is not None or data.observed is not None or group.level is not None:
            splits = [(split, labels or training_labels(data, split.train)) for split, labels in splits]
        rows, index = split_files(data, splits, exchange, answer, planner.exported_input)
        files |= rows | (data_files(data) if with_data else {})
        indexes.append(index)
    if not indexes:
        raise InputError(f"{config}: none of its data sets is available.")
    index = pd.concat(indexes)
    folder = SharedFolder(out, messages.alert, "splits-written.json")
    folder.set_aside(outdated_answers(out, index, files, answer), "whose splits have changed")
    folder.add(files | {"splits.csv": csv_text(index).encode()})
    click.echo(f"Wrote {len(index)} splits, listed in {out / 'splits.csv'}.")
