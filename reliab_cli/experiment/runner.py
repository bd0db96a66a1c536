"""Run an experiment: plan it, fit what the cache lacks, and store each cell's scores as it finishes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from filelock import FileLock, Timeout

from reliab_cli.errors import InputError
from reliab_cli.experiment.config.file import Experiment, load_experiment
from reliab_cli.experiment.execution.cluster import run_on_cluster
from reliab_cli.experiment.execution.local import Finished, run_here, run_in_workers
from reliab_cli.experiment.execution.machine import available_memory
from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.execution.schedule import make_bundles
from reliab_cli.experiment.execution.worker import Outcome
from reliab_cli.experiment.plan import Plan, make_plan, select
from reliab_cli.experiment.store.cache import Cache
from reliab_cli.experiment.store.ledger import Ledger
from reliab_cli.experiment.store.results import Failure, Results, write_results
from reliab_cli.experiment.tasks.base import Bundle, Cell, Task

DEFAULT_MEMORY_SHARE = 0.8


@dataclass(frozen=True)
class Resources:
    """Where tasks run. `jobs=0` is this very process; None leaves the choice to the machine."""

    jobs: int | None = None
    memory: str | int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.scheduler and (self.jobs is not None or self.memory is not None):
            raise InputError(
                "With --scheduler, the workers decide cores and memory: leave out --jobs and --memory."
            )
        if self.jobs is not None and self.jobs < 0:
            raise InputError(f"--jobs is {self.jobs}, but must be 0 or more. Leave it out to use all cores.")
        self.budget()

    def budget(self) -> float:
        if self.memory is None:
            return DEFAULT_MEMORY_SHARE * available_memory()
        size = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)(?:i?b)?", str(self.memory).strip().lower())
        n_bytes = float(size[1]) * 1024 ** " kmgt".index(size[2] or " ") if size else 0
        if n_bytes < 2**20:
            raise InputError(f"--memory is {self.memory!r}, but must be a size such as 8G or 500M.")
        return n_bytes

    def execute(self, bundles: list[Bundle], messages: Messages) -> Finished:
        if self.scheduler:
            return run_on_cluster(bundles, self.scheduler, messages.alert)
        budget, largest = self.budget(), max(bundles, key=lambda bundle: bundle.bytes)
        if largest.bytes > budget:
            messages.warn(
                f"{largest.label} may need {largest.bytes / 2**30:.2f} GiB, more than the memory budget of "
                f"{budget / 2**30:.2f} GiB. Such tasks run alone."
            )
        if self.jobs == 0:
            return run_here(bundles)
        return run_in_workers(bundles, self.jobs or joblib.cpu_count(), budget)


class Run:
    """An experiment whose input has been checked and loaded. Making one fits and writes nothing."""

    def __init__(
        self,
        experiment: Experiment,
        out: Path | None = None,
        only: Sequence[str] = (),
        data_dir: Path | None = None,
        quiet: bool = False,
    ) -> None:
        self.experiment, self.partial = experiment, bool(only)
        self.folder = out or Path("results", experiment.name)
        self.cache = Cache(self.folder / "cache")
        self.messages = Messages(quiet)
        self.plan: Plan = make_plan(experiment, select(experiment.config, only), data_dir, self.messages.warn)
        self.failures: list[Failure] = []

    def preview(self) -> pd.DataFrame:
        """A row a cell: its tasks, how many of them are cached, and the rough cost of the others."""
        rows = []
        for cell, missing in self._uncached().items():
            bundles = make_bundles((cell, task) for task in missing)
            seconds, memory = sum(b.seconds for b in bundles), max((b.bytes for b in bundles), default=0)
            rows.append(
                (cell.dataset, cell.method, len(cell.tasks), len(cell.tasks) - len(missing), seconds, memory)
            )
        return pd.DataFrame(rows, columns=["dataset", "method", "tasks", "cached", "seconds", "bytes"])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder. The system lets go of it when this process ends, however it ends."""
        with ExitStack() as stack:
            try:
                self.cache.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.cache.folder / ".lock", blocking=False))
            except Timeout as error:
                raise InputError(
                    f"Another run is writing to {self.folder}. Wait for it to end, or give another --out."
                ) from error
            except OSError as error:
                raise InputError(
                    f"Cannot write to {self.folder}: {error.strerror}. Give another --out."
                ) from error
            self.cache.sweep()
            yield

    def execute(self, resources: Resources) -> Results:
        """Call this inside `locked()`. Tasks that fail are listed in `failures`; the others finish."""
        ledger = Ledger(self.experiment, self.plan, self.folder, self.partial)
        uncached = self._uncached()
        for cell, missing in uncached.items():
            if not missing:
                self._record(ledger, cell)
        write_results(ledger.results(), self.folder)
        n_tasks, n_missing = sum(len(cell.tasks) for cell in uncached), sum(map(len, uncached.values()))
        self.messages.say(
            f"{self.experiment.name}: {n_tasks} tasks, {n_tasks - n_missing} cached, {n_missing} to fit."
        )
        if n_missing:
            self._fit(ledger, uncached, resources)
        return ledger.results()

    def _uncached(self) -> dict[Cell, list[Task]]:
        return {cell: [t for t in cell.tasks if self.cache.load(t.key) is None] for cell in self.plan.cells}

    def _fit(self, ledger: Ledger, uncached: dict[Cell, list[Task]], resources: Resources) -> None:
        work = [(cell, task) for cell, tasks in uncached.items() for task in tasks]
        wanted_by: dict[str, list[tuple[Cell, Task]]] = defaultdict(list)  # one method may have two names
        for cell, task in work:
            wanted_by[task.key].append((cell, task))
        bundles = make_bundles(work)
        with (
            self.messages.progress(bundles) as advance,
            closing(resources.execute(bundles, self.messages)) as finished,
        ):
            for bundle, outcomes in finished:
                for outcome in outcomes:
                    if outcome.packed is not None:
                        self.cache.store(outcome.key, outcome.packed)
                news = [
                    self._take(ledger, cell, task, outcome, uncached[cell])
                    for outcome in outcomes
                    for cell, task in wanted_by[outcome.key]
                ]
                if any(news):
                    write_results(ledger.results(), self.folder)
                advance(bundle)

    def _take(self, ledger: Ledger, cell: Cell, task: Task, outcome: Outcome, awaited: list[Task]) -> bool:
        """Note one task's outcome. Returns whether the results have changed."""
        for category, message in outcome.warnings.items():
            self.messages.warn(
                f"{cell.method} on {cell.dataset}: {message}", topic=f"{cell.method} {category}"
            )
        if outcome.packed is None:
            failure = ledger.fail(cell, task, outcome.error)
            told = {(each.dataset, each.method, each.error) for each in self.failures}
            if (failure.dataset, failure.method, failure.error) not in told:
                self.messages.alert(f"Failed: {describe_failure(failure)}")
            self.failures.append(failure)
            return True
        awaited.remove(task)
        if not awaited:
            self._record(ledger, cell)
        return not awaited

    def _record(self, ledger: Ledger, cell: Cell) -> None:
        entries = [entry for task in cell.tasks if (entry := self.cache.load(task.key))]
        if len(entries) < len(cell.tasks):
            raise InputError(
                f"Entries of {self.cache.folder} vanished during the run. Run the command again."
            )
        ledger.record(cell, entries)


def describe_failure(failure: Failure) -> str:
    split = f"repeat {failure.repeat}, fold {failure.fold}"
    return f"{failure.method} on {failure.dataset}, {split}: {failure.error}"


def run_experiment(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    only: Sequence[str] = (),
    jobs: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    data_dir: str | os.PathLike[str] | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run a config and return its scores, with the columns dataset, method, repeat, fold, metric and value.

    `config` is a TOML file, the name of a shipped config, or a mapping with a config's keys. The other
    arguments are the options of `reliab run`, which writes the same scores, record and cache to `out`;
    `reliab tables` turns that folder into tables. `quiet` hides the progress.

    Raises `InputError`, a ValueError, for bad input. If tasks fail, the others finish and are stored, and
    then RuntimeError is raised.
    """
    resources = Resources(jobs, memory, scheduler)
    names = [only] if isinstance(only, str) else only
    run = Run(
        load_experiment(config),
        Path(out) if out else None,
        names,
        Path(data_dir) if data_dir else None,
        quiet,
    )
    with run.locked():
        results = run.execute(resources)
    if run.failures:
        raise RuntimeError(
            f"{len(run.failures)} tasks failed. The first: {describe_failure(run.failures[0])}"
        )
    return results.scores
