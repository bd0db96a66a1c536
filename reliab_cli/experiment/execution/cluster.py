"""Run bundles on dask.distributed. Data and users' method files travel with each bundle."""

import logging
import pickle
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from reliab_cli.experiment.execution.local import Finished
from reliab_cli.experiment.execution.worker import Attempt, run_bundle
from reliab_cli.methods.libraries import package_version
from reliab_cli.tasks.fits import Bundle
from reliab_cli.utils.errors import InputError

CONNECT_SECONDS = 10
# Bundles carry their data, so the scheduler is given only a few more than the workers can take.
BUNDLES_A_WORKER = 2


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs dask: pip install 'reliab-cli[cluster]'.") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a dask scheduler at {address}: {error}. Start one with 'dask scheduler', "
            "and give the address that it prints."
        ) from error


def run_on_cluster(bundles: list[Bundle], address: str, say: Callable[[str], None]) -> Finished:
    with _without_dask_logs(), connect(address) as client:
        from distributed import wait

        waiting = list(bundles)
        running: dict[Any, Bundle] = {}
        had_workers = True
        while waiting or running:
            workers = _count_workers(client, address)
            if had_workers and not workers:
                say(f"The scheduler at {address} has no workers. Waiting for 'dask worker' to join.")
            had_workers = workers > 0
            while waiting and len(running) < BUNDLES_A_WORKER * max(workers, 1):
                bundle = waiting.pop(0)
                running[_submit(client, bundle, priority=len(waiting))] = bundle
            with suppress(Exception):  # a timeout, or a fault that a future or the next count shows
                wait(list(running), timeout=2, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                bundle = running.pop(future)
                try:
                    attempts = future.result()
                except Exception as error:  # whatever dask or the worker's Python raised
                    _count_workers(client, address)
                    attempts = [Attempt(fit.key, error=_describe(error)) for fit in bundle.fits]
                future.release()
                yield bundle, attempts


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Silence dask, which logs a traceback for each fault that we report in one line."""
    with suppress(ImportError):
        import distributed  # noqa: F401 (it sets its loggers' levels as it is imported)
    names = [
        name for name in logging.root.manager.loggerDict if name.split(".")[0] in ("distributed", "tornado")
    ]
    levels = {logger: logger.level for logger in map(logging.getLogger, [*names, "asyncio"])}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _count_workers(client: Any, address: str) -> int:
    try:
        if client.status == "running":
            return len(client.nthreads())
    except OSError:
        pass
    raise InputError(
        f"The connection to the scheduler at {address} was lost. Finished fits are kept: run the "
        "command again to resume."
    )


def _submit(client: Any, bundle: Bundle, priority: int) -> Any:
    # As bytes, so that the scheduler does not unpack the data.
    payload = pickle.dumps(bundle.fits)
    keys = [fit.key for fit in bundle.fits]
    with warnings.catch_warnings():
        # Scattering the data, as dask advises, would lose it with a killed worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(
            run_payload, payload, keys, package_version(), key=f"reliab-{uuid.uuid4().hex}", priority=priority
        )


def run_payload(payload: bytes, keys: list[str], version: str) -> list[Attempt]:
    if version != package_version():
        error = "the worker has another version of reliab-cli. Install the same one everywhere."
        return [Attempt(key, error=error) for key in keys]
    return run_bundle(pickle.loads(payload))


def _describe(error: Exception) -> str:
    if type(error).__name__ == "KilledWorker":
        return "every worker that tried it died, most likely for lack of memory. Give the workers more."
    return f"the cluster could not run it: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
