"""Fit what a suite lacks, and store it beside the suite's definition, one data set at a time.

    python data/suites/build.py SUITE [DATASET...]

A cell is fitted if it is absent, or if its method's revision has been raised. Finished fits are kept in
results/suites/cache, so the script may be stopped and started again.
"""

import signal
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.config.suites import find_suite
from reliab_cli.experiment.execution.backends import Resources
from reliab_cli.experiment.runner import Run, describe_failure
from reliab_cli.experiment.store.baselines import StoredBaseline, StoredSet, read_stored, write_stored
from reliab_cli.experiment.store.results_folder import ResultsFolder
from reliab_cli.methods.registry import METHODS
from reliab_cli.tasks.task_registry import TASKS
from reliab_cli.utils.errors import InputError

OUT_OF_TIME = "past the suite's limit"
SAME_IN_EVERY_CONVENTION = {"hamming_loss", "subset_accuracy", "macro_auc", "micro_auc"}


def run_within(fit, seconds, flag):
    """Run one fit within a CPU time limit. The first fold to exceed it stops the other folds, by `flag`."""
    from reliab_cli.numerics.compiling import COMPILER

    def used():
        return time.process_time() - COMPILER.cpu

    def check(*_):
        if used() - start > seconds:
            flag.touch()
        if flag.exists():
            raise TimeoutError(OUT_OF_TIME)

    start, usual = used(), signal.signal(signal.SIGPROF, check)
    try:
        check()
        signal.setitimer(signal.ITIMER_PROF, min(seconds, 5), min(seconds, 5))
        answer = type(fit).run(fit)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
    check()
    return answer


def run_baselines(suite, dataset, methods, convention, out, data_dir, resources):
    metrics = [
        name for name in suite.metrics if convention == "mulan" or name not in SAME_IN_EVERY_CONVENTION
    ]
    table = {"datasets": [dataset], "methods": methods, "metrics": metrics, "convention": convention}
    run = Run(load_experiment(suite.fixed_keys | table), out, data_dir=data_dir)
    ((_, planner),) = run.plan.planners()
    found = {"data": planner.data.fingerprint(), "splits": planner.splits_hash()}
    if found != suite.datasets[dataset]:
        raise InputError(f"{dataset} is not what suite.toml pins. Its hashes are {found}.")
    for job, fits in run.uncached.items():
        flag = run.cache.folder.resolve() / f"{job.fits[0].key}-{suite.cpu_minutes:g}.unfinished"
        for fit in fits:
            fit.run = partial(run_within, fit, 60 * suite.cpu_minutes, flag)
    with run.cache.locked(), TemporaryDirectory() as scratch:
        results = run.execute(ResultsFolder(Path(scratch), run.messages.alert), resources)
    for failure in run.failures:
        if OUT_OF_TIME not in failure.error:
            raise InputError(f"Nothing is stored for {dataset}: {describe_failure(failure)}")
    return results


def build(suite, dataset, out, data_dir=None, resources=Resources()):  # noqa: B008 (it is frozen)
    """Fit and store the baselines that a data set lacks, and return their names."""
    old = read_stored(suite, dataset)
    cells = dict(old.cells) if old else {}
    due = [method for method in suite.baselines if not (old and old.current(method))]
    if not due:
        return due
    conventions = (
        ["mulan", "scikit-learn", "skip-undefined"] if TASKS[suite.task].has_conventions else ["mulan"]
    )
    runs = [
        run_baselines(suite, dataset, due, convention, out, data_dir, resources) for convention in conventions
    ]
    for method in due:
        revision, finished = METHODS[method].revision, (runs[0].scores["method"] == method).any()
        cells[method] = (
            StoredBaseline.of(revision, method, runs) if finished else StoredBaseline(revision=revision)
        )
    write_stored(StoredSet(record=runs[0].run.datasets[dataset], cells=cells), suite, dataset)
    return due


@click.command(help=__doc__)
@click.argument("name")
@click.argument("datasets", nargs=-1)
@data_dir_option
@click.option("--jobs", type=int, help="Worker processes.  [default: all cores]")
def main(name, datasets, data_dir, jobs):
    try:
        suite = find_suite(name)
        if unknown := {*datasets} - suite.datasets.keys():
            raise InputError(f"The suite has no data set {min(unknown)!r}.")
        for dataset in datasets or suite.datasets:
            if fitted := build(suite, dataset, Path("results", "suites"), data_dir, Resources(jobs)):
                print(f"Stored {dataset}: {', '.join(fitted)}", flush=True)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
