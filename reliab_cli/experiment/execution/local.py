"""Run bundles on this machine."""

import os
import re
import warnings
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from joblib.externals.loky import ProcessPoolExecutor

from reliab_cli.experiment.execution import worker_start
from reliab_cli.experiment.execution.schedule import next_bundle
from reliab_cli.experiment.execution.worker import Attempt, run_bundle
from reliab_cli.tasks.fits import Bundle
from reliab_cli.utils.processes import ONE_THREAD, SCRATCH_VARIABLE

Finished: TypeAlias = Generator[tuple[Bundle, list[Attempt]], None, None]


def run_here(bundles: list[Bundle]) -> Finished:
    for bundle in bundles:
        yield bundle, run_bundle(bundle.fits)


def run_in_workers(bundles: list[Bundle], jobs: int, budget: float, notice: Path | None) -> Finished:
    """Run bundles in workers. Each is a pool of its own, so that a killed one loses only its bundle.

    notice: a file that does not exist. The first worker to compile makes it, and tells the user.
    """
    waiting, scratch = list(bundles), TemporaryDirectory(prefix="reliab-", ignore_cleanup_errors=True)
    idle: list[ProcessPoolExecutor] = []
    pools: list[ProcessPoolExecutor] = []
    running: dict[Future[list[Attempt]], tuple[Bundle, ProcessPoolExecutor]] = {}

    def start_what_fits() -> None:
        while len(running) < jobs and (
            bundle := next_bundle(waiting, [b for b, _ in running.values()], budget)
        ):
            if not idle:
                pools.append(_new_worker(notice, scratch.name))
                idle.append(pools[-1])
            pool = idle.pop()
            try:
                running[pool.submit(run_bundle, bundle.fits)] = bundle, pool
            except BrokenExecutor:  # it died while idle
                continue
            waiting.remove(bundle)

    try:
        start_what_fits()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                bundle, pool = running.pop(future)
                try:
                    attempts = future.result()
                    idle.append(pool)
                except BrokenExecutor as error:
                    attempts = [Attempt(fit.key, error=_death(error)) for fit in bundle.fits]
                start_what_fits()  # before the caller stores and scores, so that no core waits for that
                yield bundle, attempts
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=pool not in idle)
        scratch.cleanup()


def _new_worker(notice: Path | None, scratch: str) -> ProcessPoolExecutor:
    # loky replaces a worker whose memory has grown between fits. Nothing is lost, so nothing need be said.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    return ProcessPoolExecutor(
        max_workers=1,
        initializer=worker_start.serve,
        initargs=(os.getpid(), notice),
        env=ONE_THREAD | {SCRATCH_VARIABLE: scratch},
    )


def _death(error: BrokenExecutor) -> str:
    code = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
    if code and "SIGKILL" not in code[1]:
        return f"its worker crashed with {code[1]}. Run with --jobs 0 to see where."
    return "its worker was killed, most likely for lack of memory. Try fewer --jobs or a lower --memory."
