"""Run an experiment: plan it, fit what the cache lacks, and store each job's scores as it finishes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from reliab_cli.experiment.config.file import Experiment, load_experiment
from reliab_cli.experiment.execution.backends import Resources
from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.execution.schedule import make_bundles
from reliab_cli.experiment.grid_edges import grid_warnings
from reliab_cli.experiment.plan import Plan, select
from reliab_cli.experiment.restyle import remember_config
from reliab_cli.experiment.store.baselines import StoredBaseline
from reliab_cli.experiment.store.fit_cache import Cache, CacheEntry
from reliab_cli.experiment.store.records import Failure
from reliab_cli.experiment.store.results import JobId, Results, stale_warnings
from reliab_cli.experiment.store.results_folder import ResultsFolder
from reliab_cli.experiment.store.writer import ResultsWriter
from reliab_cli.tasks.fits import Bundle, Fit, Job
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import counted

if TYPE_CHECKING:
    from reliab_cli.experiment.execution.worker import Attempt


class Run:
    """An experiment whose input has been checked and loaded. Making one fits and writes nothing."""

    def __init__(
        self,
        experiment: Experiment,
        out: Path | None = None,
        only: Sequence[str] = (),
        data_dir: Path | None = None,
        quiet: bool = False,
        refit: bool = False,
    ) -> None:
        self.experiment, self.partial = experiment, bool(only)
        self.folder = out or Path("results", experiment.name)
        self.cache = Cache(self.folder / "cache", experiment.folder.resolve())
        self.messages = Messages(quiet)
        self.plan = Plan(experiment, select(experiment.config, only), data_dir, self.messages.warn, refit)
        self.plan.make_jobs()
        self.stored = self.plan.reuse.taken if self.plan.reuse else {}
        self.uncached = {
            job: [fit for fit in job.fits if not self.cache.has(fit.key)] for job in self.plan.jobs
        }
        self.plan.check_methods(job for job, missing in self.uncached.items() if missing)
        self.plan.report_data_checks()  # last, so that bad input gets its one line alone
        self.failures: list[Failure] = []

    def preview(self) -> pd.DataFrame:
        """Return a row for each job: its fits, how many are cached, and the rough cost of the others."""
        rows = []
        for job, missing in self.uncached.items():
            bundles = self._bundles([(job, fit) for fit in missing])
            seconds, memory = sum(b.seconds for b in bundles), max((b.bytes for b in bundles), default=0)
            name = f"{job.method} (sweep)" if job.is_sweep else job.method
            rows.append((job.dataset, name, len(job.fits), len(job.fits) - len(missing), seconds, memory))
        return pd.DataFrame(rows, columns=["dataset", "method", "fits", "cached", "seconds", "bytes"])

    def _bundles(self, work: list[tuple[Job, Fit]]) -> list[Bundle]:
        bundles = make_bundles(work)
        for method, advice in (each for bundle in bundles for each in bundle.advice.items()):
            self.messages.warn(f"{method} {advice}", topic=f"{method} {advice.partition(': ')[0]}")
        return bundles

    @contextmanager
    def locked(self) -> Iterator[ResultsFolder]:
        with self.cache.locked():
            yield ResultsFolder(self.folder, self.messages.alert)

    def execute(self, folder: ResultsFolder, resources: Resources) -> Results:
        """Do the missing fits. Those that fail are listed in `failures`, and the others finish."""
        writer = self._open_writer(folder)
        self._take_stored(writer, self.stored)
        for job, missing in self.uncached.items():
            if not missing:
                self._record(writer, job)
        folder.save(writer.results())
        remember_config(self.experiment, self.cache)
        n_fits = sum(len(job.fits) for job in self.uncached)
        n_missing = sum(map(len, self.uncached.values()))
        counts = f"{n_fits} fits, {n_fits - n_missing} cached, {n_missing} to fit."
        self.messages.say(f"{self.experiment.name}: {self.stored_phrase()}{counts}")
        if n_missing:
            self._do_fits(writer, folder, resources)
        results = writer.results()
        for line in (*stale_warnings(results), *grid_warnings(results)):
            self.messages.warn(line)
        return results

    def stored_phrase(self) -> str:
        return (
            f"{counted(len(self.stored), 'baseline result')} stored with the suite; " if self.stored else ""
        )

    def suite_results(self) -> Results:
        """Return what the suite stores for this run's baselines, be they refitted or not."""
        writer = self._new_writer()
        self._take_stored(writer, self.plan.reuse.baselines if self.plan.reuse else {})
        return writer.results()

    def _take_stored(self, writer: ResultsWriter, baselines: Mapping[JobId, StoredBaseline]) -> None:
        for job_id, stored in baselines.items():
            assert self.plan.reuse
            writer.record_stored(job_id, stored, self.plan.reuse.suite.cpu_minutes)

    def _new_writer(self) -> ResultsWriter:
        plan, config = self.plan, self.experiment.config
        return ResultsWriter(self.experiment.name, config, plan.datasets, plan.origin, plan.metric_code())

    def _open_writer(self, folder: ResultsFolder) -> ResultsWriter:
        writer = self._new_writer()
        if folder.found is None:
            return writer
        renewed = {(job.dataset, job.method) for job in self.plan.jobs} | self.stored.keys()
        dropped = writer.keep(folder.found, renewed, self.cache)
        if self.partial and (lost := (dropped & writer.settings.keys()) - renewed):
            dataset, method = min(lost)
            raise InputError(
                f"{self.folder} holds scores of {method} on {dataset} from other settings than the config "
                "gives now, so --only cannot keep them. Run without --only, or give another --out."
            )
        refitted = folder.found.scored - folder.found.from_suite
        if dropped or writer.drops_sweeps(folder.found) or refitted & self.stored.keys():
            folder.keep_earlier()
            folder.save(writer.results())  # before any new row, so that none stands under the old config
        return writer

    def _do_fits(self, writer: ResultsWriter, folder: ResultsFolder, resources: Resources) -> None:
        work = [(job, fit) for job, fits in self.uncached.items() for fit in fits]
        wanted_by: dict[str, list[tuple[Job, Fit]]] = defaultdict(list)  # one method may have two names
        for job, fit in work:
            wanted_by[fit.key].append((job, fit))
        bundles = self._bundles(work)
        with (
            self.messages.progress(bundles, resources.n_workers()) as advance,
            closing(resources.execute(bundles, self.messages, self.cache.folder)) as finished,
        ):
            for bundle, attempts in finished:
                for attempt in attempts:
                    if attempt.packed is not None:
                        self.cache.store(attempt.key, attempt.packed)
                news = [
                    self._finish_fit(writer, folder, job, fit, attempt)
                    for attempt in attempts
                    for job, fit in wanted_by[attempt.key]
                ]
                if any(news):
                    folder.save(writer.results())
                advance(bundle, [attempt.wall for attempt in attempts])

    def _finish_fit(
        self, writer: ResultsWriter, folder: ResultsFolder, job: Job, fit: Fit, attempt: "Attempt"
    ) -> bool:
        """Record the scores or the error of one fit. Return whether the results have changed."""
        for category, message in attempt.warnings.items():
            self.messages.warn(f"{job.method} on {job.dataset}: {message}", topic=f"{job.method} {category}")
        if attempt.packed is None:
            if writer.has_rows(job):
                folder.keep_earlier(f"scores of {job.method}, which now fails")
            failure = writer.fail(job, fit, attempt.error)
            told = {(each.dataset, each.method, each.error) for each in self.failures}
            if (failure.dataset, failure.method, failure.error) not in told:
                self.messages.alert(f"Failed: {describe_failure(failure)}")
            self.failures.append(failure)
            return True
        awaited = self.uncached[job]
        awaited.remove(fit)
        if not awaited:
            self._note_changes(writer, job, self._record(writer, job))
        return not awaited

    def _record(self, writer: ResultsWriter, job: Job) -> list[CacheEntry]:
        entries = [entry for fit in job.fits if (entry := self.cache.load(fit.key))]
        if len(entries) < len(job.fits):
            raise InputError(
                f"Entries of {self.cache.folder} vanished during the run. Run the command again."
            )
        writer.record(job, entries)
        return entries

    def _note_changes(self, writer: ResultsWriter, job: Job, entries: list[CacheEntry]) -> None:
        """Warn if what the fits used is not what is here now. A file that was edited makes them stale."""
        for used in {repr(entry.facts.dependencies): entry.facts.dependencies for entry in entries}.values():
            if changed := used.changed(self.cache.config_folder):
                first = Path(min([*changed.files, *changed.libraries]).partition("@")[0]).name
                self.messages.warn(
                    f"{job.method} was fitted with another {first} than is here now, so the next run fits it "
                    "again. It has changed since it was loaded, or differs on the workers."
                )
            if any(now and used.files[name] for name, now in changed.files.items()):
                writer.mark_stale((job.dataset, job.method))

    def raise_failures(self) -> None:
        if self.failures:
            first = describe_failure(self.failures[0])
            raise RuntimeError(f"{len(self.failures)} fits failed. The first: {first}")


def describe_failure(failure: Failure) -> str:
    split = f"repeat {failure.repeat}, fold {failure.fold}"
    return f"{failure.method} on {failure.dataset}, {split}: {failure.error}"


def run_experiment(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    only: Sequence[str] = (),
    refit: bool = False,
    jobs: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    data_dir: str | os.PathLike[str] | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run a config, store its results, and return its scores.

    The arguments are the options of `reliab run`, which writes the same scores, record and cache to `out`.
    `reliab tables` turns that folder into tables.

    Parameters
    ----------
    config : str, path or mapping
        A TOML file, the name of a shipped config, or a mapping with a config's keys.
    out : str or path, optional
        The results folder; by default ``results/NAME``.
    only : sequence of str, default=()
        Renew the rows of these data sets or methods, and keep the rest. Of a suite's data sets and
        baselines, only those that it names take part.
    refit : bool, default=False
        Fit the baselines of the config's suite, in place of taking their stored scores.
    jobs : int, optional
        Worker processes; by default all cores. 0 fits in this process.
    memory : str or int, optional
        The budget of all workers together, such as ``"8G"``; by default 80% of what is free.
    scheduler : str, optional
        The address of a dask scheduler, whose workers then run the fits.
    data_dir : str or path, optional
        A folder of benchmark files, searched before anything is downloaded.
    quiet : bool, default=False
        Hide the progress.

    Returns
    -------
    DataFrame
        The columns dataset, method, repeat, fold, metric and value. Stale rows that `only` kept are left out.

    Raises
    ------
    InputError
        For bad input, before any fitting.
    RuntimeError
        If fits fail, after the others have finished and are stored.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from reliab_cli import run_experiment
    >>> config = {"datasets": ["emotions"], "methods": ["mlknn"], "protocol": {"folds": 2}}
    >>> with TemporaryDirectory() as folder:
    ...     scores = run_experiment(config, out=folder, jobs=0, quiet=True)
    >>> scores.groupby("metric").size()["micro_f1"].item()
    2
    """
    resources = Resources(jobs, memory, scheduler)
    names = [only] if isinstance(only, str) else only
    run = Run(
        load_experiment(config, names),
        Path(out) if out else None,
        names,
        Path(data_dir) if data_dir else None,
        quiet,
        refit,
    )
    with run.locked() as folder:
        results = run.execute(folder, resources)
    run.raise_failures()
    return results.fresh().scores
