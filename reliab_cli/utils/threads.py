"""Spread the parts of one fit over threads, in a way that cannot change its result.

Outside `using_threads`, as in the workers of `reliab run`, everything runs in the calling thread.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event, Semaphore
from typing import NamedTuple, TypeVar

from reliab_cli.utils.progress_bar import progress_step

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Cores(NamedTuple):
    total: int
    free: Semaphore  # a thread holds one while it works, and none while it waits for other threads
    failures: tuple[Event, ...] = ()  # one for each enclosing `map_in_threads`


_cores: ContextVar[_Cores | None] = ContextVar("cores", default=None)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let `map_in_threads` keep this many threads busy within the block, however its calls are nested.

    BLAS and OpenMP get one thread, since their sums depend on how they divide the work.
    """
    import scipy.linalg  # noqa: F401 (the limit reaches only the libraries that are loaded)
    from threadpoolctl import threadpool_limits

    token = _cores.set(_Cores(count, Semaphore(count - 1)))
    try:
        with threadpool_limits(1):
            yield
    finally:
        _cores.reset(token)


def n_threads() -> int:
    """Count the threads that `map_in_threads` may use. No result may depend on it, unless a budget is set."""
    return cores.total if (cores := _cores.get()) else 1


def map_in_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    costs: Sequence[float] | None = None,
    at_once: int | None = None,
) -> list[Result]:
    """Call the function on each item, and list the results in order. The calls must share no generator.

    Together the calls are the current step of the progress bar, which they divide by their `costs`.
    `at_once` limits how many run at a time, for calls that take much memory.
    """
    items, cores = list(items), _cores.get()
    costs = [1.0] * len(items) if costs is None else costs
    total = sum(costs) or 1.0

    def call(item: Item, cost: float) -> Result:
        if cores and any(failure.is_set() for failure in cores.failures):
            raise CancelledError
        with progress_step(cost / total):
            return function(item)

    n_workers = min(n_threads(), len(items), len(items) if at_once is None else at_once)
    if cores is None or n_workers < 2:
        return list(map(call, items, costs))
    failure = Event()
    cores = cores._replace(failures=(*cores.failures, failure))

    def call_on_a_core(item: Item, cost: float) -> Result:
        _cores.set(cores)
        with cores.free:
            return call(item, cost)

    pool = ThreadPoolExecutor(n_workers)
    cores.free.release()
    try:
        futures = [
            pool.submit(copy_context().run, call_on_a_core, *pair) for pair in zip(items, costs, strict=True)
        ]
        finished = wait(futures, return_when=FIRST_EXCEPTION).done
        return [future.result() for future in futures if future in finished]
    finally:
        failure.set()  # after an error or Ctrl-C, no further call starts, here or in a nested map
        pool.shutdown(cancel_futures=True)
        cores.free.acquire()
