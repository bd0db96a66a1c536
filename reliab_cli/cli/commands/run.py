"""`reliab run`: an experiment, from its data to its tables."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

from reliab_cli.cli.reading_options import data_options
from reliab_cli.cli.reporting import write_report
from reliab_cli.datasets.options import OPTION_NAMES
from reliab_cli.experiment.config.ad_hoc import ad_hoc_experiment
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.execution.backends import Resources
from reliab_cli.experiment.execution.progress import duration
from reliab_cli.experiment.runner import Run
from reliab_cli.experiment.store.results import Results
from reliab_cli.tasks.task_registry import TASKS
from reliab_cli.utils.wording import counted


@click.command("run")
@click.argument("data", nargs=-1)
@click.option("--config", metavar="FILE", help="A TOML file, or a shipped config such as quickstart.")
@click.option(
    "--suite",
    metavar="NAME",
    help="standard, multiview or multilabel-selection: fixed data sets and splits, with the stored scores "
    "of our methods.",
)
@click.option("--refit", is_flag=True, help="Fit the suite's baselines here, and report the differences.")
@click.option(
    "-m", "--method", "methods", multiple=True, metavar="METHOD", help="A method to run on DATA; repeatable."
)
@click.option("--folds", type=int, metavar="K", help="Folds of the cross-validation on DATA.  [default: 10]")
@click.option("--seed", type=int, metavar="N", help="The seed of the run on DATA.  [default: 0]")
@click.option(
    "--task",
    type=click.Choice(list(TASKS), case_sensitive=False),
    help="What to do with DATA.  [default: the task of the methods, or multilabel]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The results folder.  [default: results/NAME]",
)
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="Renew the rows of this data set or method, and keep the rest; with a suite, pick its data "
    "sets or baselines. Repeatable.",
)
@click.option(
    "--jobs", type=int, metavar="N", help="Worker processes; 0 fits in this process.  [default: all cores]"
)
@click.option(
    "--memory",
    metavar="SIZE",
    help="The budget of all workers together, such as 8G.  [default: 80% of what is free]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this dask scheduler.")
@click.option("--dry-run", is_flag=True, help="List the fits and what is cached, and fit nothing.")
@data_options
def command(
    data: tuple[str, ...],
    config: str | None,
    suite: str | None,
    refit: bool,
    methods: tuple[str, ...],
    out: Path | None,
    only: tuple[str, ...],
    jobs: int | None,
    memory: str | None,
    scheduler: str | None,
    dry_run: bool,
    data_dir: Path | None,
    **settings: Any,
) -> None:
    """Run an experiment to its finished tables.

    Give --config FILE, or DATA (catalogue names or files) with -m METHOD. With --suite, only your methods
    are fitted; without any, it prints the leaderboard. A second call fits only what is new or unfinished.
    """
    if config is None:
        if suite is None and not (data and methods):
            raise click.UsageError(
                "Give --config FILE, --suite NAME, or data and methods, as in "
                "'reliab run emotions -m reliab -m br'."
            )
        experiment = ad_hoc_experiment(data, methods, suite=suite, only=only, **settings)
    else:
        reading = {key: settings.pop(key) for key in OPTION_NAMES}
        if data or methods or any(value is not None for value in settings.values()):
            raise click.UsageError(
                "With --config, DATA, -m, --folds, --seed and --task belong in it. --only runs a part."
            )
        experiment = load_experiment(config, only, suite).with_reading_defaults(**reading)
    resources = Resources(jobs, memory, scheduler)
    run = Run(experiment, out, only, data_dir, refit=refit)
    if dry_run:
        click.echo(_preview_text(run.preview(), run.stored_phrase()))
        return
    with run.locked() as folder:
        try:
            results = run.execute(folder, resources)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("Finished fits are kept: run the same command to resume.")
            raise
        click.echo(write_report(results, folder))
    if refit:
        click.echo(_differences_text(results, run.suite_results()))
    click.echo(f"Results are in {run.folder}.", err=True)
    if run.failures:
        raise click.ClickException(
            f"{len(run.failures)} of the fits failed: each error is above, and each fit in run.json. "
            "The same command tries only those again."
        )


def _differences_text(refitted: Results, stored: Results) -> str:
    from reliab_cli.report.drift import find_drift
    from reliab_cli.report.render.markdown import escape, to_markdown

    drift = find_drift(refitted, stored)
    if not drift.n_rows:
        return "### Refitted: the suite stores none of these scores"
    table = replace(drift.table, title="Differences from the stored scores")
    verdict = f"{counted(drift.n_rows, 'row')} compared, {counted(len(drift.faults), 'drifted result')}"
    faults = "".join(f"\n- {escape(fault)}" for fault in drift.faults)
    return f"{to_markdown([table])}\n### Refitted: {verdict}\n{faults}".rstrip()


def _preview_text(jobs: pd.DataFrame, stored: str) -> str:
    from tabulate import tabulate

    rows = [
        (*job[:4], *((duration(job.seconds), f"{job.bytes / 2**30:.1f} GiB") if job.bytes else ()))
        for job in jobs.itertuples(index=False)
    ]
    headers = ["data set", "method", "fits", "cached", "CPU time", "memory"]
    fits, cached = jobs["fits"].sum(), jobs["cached"].sum()
    table = tabulate([(*row, "", "")[:6] for row in rows], headers, disable_numparse=True)
    return f"{table}\n\n" * bool(rows) + (
        f"{stored}{fits} fits, {cached} cached, {fits - cached} to fit in roughly "
        f"{duration(jobs['seconds'].sum())} of CPU time."
    )
