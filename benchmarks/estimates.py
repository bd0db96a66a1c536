"""What `--dry-run` promises, against the time and memory that stored results record.

Give results folders, or none for the committed ones. Each must be named after its config in configs/.
"""

import heapq
from pathlib import Path

import click
import pandas as pd
from measuring import show

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.execution.progress import Forecast
from reliab_cli.experiment.execution.schedule import make_bundles
from reliab_cli.experiment.runner import Run
from reliab_cli.experiment.store.results import read_results

ROOT = Path(__file__).resolve().parents[1]


def time_left_ratios(run, records, workers=2):
    """Replay the run, and divide the forecast time left by the true one after each quarter."""
    recorded = records.groupby(["dataset", "method"])["cpu"].agg(list)
    seconds = {
        fit.key: cpu
        for job in run.plan.jobs
        for fit, cpu in zip(job.fits, recorded[job.dataset, job.method], strict=True)
    }
    bundles = make_bundles((job, fit) for job in run.plan.jobs for fit in job.fits)
    free, ends = [0.0] * workers, []
    for bundle in bundles:
        times = [seconds[fit.key] for fit in bundle.fits]
        ends.append((heapq.heappop(free) + sum(times), bundle, times))
        heapq.heappush(free, ends[-1][0])
    forecast, total, ratios = Forecast(bundles, workers), max(free), []
    for now, bundle, times in sorted(ends, key=lambda end: end[0]):
        forecast.finish(bundle, times)
        left = forecast.seconds_left(now)
        while len(ratios) < 3 and (len(ratios) + 1) * total / 4 <= now < total:
            ratios.append(left / (total - now))
    return " ".join(f"{ratio:.2f}" for ratio in ratios)


def estimated_and_measured(run, records):
    """Tabulate the number of fits, their mean seconds and their peak memory, by data set and method."""
    jobs = records.groupby(["dataset", "method"]).agg(
        fits=("cpu", "size"), cpu=("cpu", "mean"), peak_mb=("peak_mb", "max")
    )
    for job in run.plan.jobs:
        if not job.is_sweep and (job.dataset, job.method) in jobs.index:
            bundles = make_bundles((job, fit) for fit in job.fits)
            seconds, memory = sum(b.seconds for b in bundles) / len(job.fits), max(b.bytes for b in bundles)
            jobs.loc[(job.dataset, job.method), ["seconds", "mb"]] = seconds, memory / 2**20
    return jobs.dropna()


def summary(name, jobs):
    row = [name, int(jobs.fits.sum())]
    for ratios in (jobs.seconds / jobs.cpu, jobs.mb / jobs.peak_mb):
        fraction = jobs.fits[ratios.between(0.5, 2)].sum() / jobs.fits.sum()
        row += [f"{fraction:.0%}", f"{ratios.repeat(jobs.fits).median():.2f}"]
    return row


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@data_dir_option
def main(folders, data_dir):
    committed = [path.parent for path in sorted(ROOT.glob("results/*/run.json"))]
    tables, rows = {}, []
    for folder in folders or committed:
        run = Run(load_experiment(ROOT / "configs" / f"{folder.name}.toml"), folder, (), data_dir, quiet=True)
        records = read_results(folder).timings()
        tables[folder.name] = estimated_and_measured(run, records)
        rows.append([*summary(folder.name, tables[folder.name]), time_left_ratios(run, records)])
    rows.append([*summary("all", pd.concat(tables.values())), ""])
    headers = ["experiment", "fits", "time within 2×", "median ratio", "memory within 2×", "median ratio"]
    show("Estimates over measurements", [*headers, "time left at ¼, ½ and ¾"], rows)


if __name__ == "__main__":
    main()
