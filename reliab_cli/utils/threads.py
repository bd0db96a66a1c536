"""Spread the parts of one fit over threads, in a way that cannot change its result.

Outside `using_threads`, as in the workers of `reliab run`, everything runs in the calling thread.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from threading import Event, Semaphore, Thread
from typing import Any, NamedTuple, TypeVar

from reliab_cli.utils.progress_bar import progress_step

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Cores(NamedTuple):
    total: int
    free: Semaphore  # a thread holds one while it works, and none while it waits for other threads
    libraries: Any  # threadpoolctl's controller of BLAS and OpenMP
    stops: tuple[Event, ...] = ()  # one for each enclosing `map_in_threads`


_cores: ContextVar[_Cores | None] = ContextVar("cores", default=None)


@contextmanager
def using_threads(count: int | None = None) -> Iterator[None]:
    """Let `map_in_threads` keep so many threads busy, however its calls are nested. None means all cores.

    BLAS and OpenMP get one thread, since their sums depend on how they divide the work. PyTorch keeps its
    own threads, without which an encoder would take far longer.
    """
    import scipy.linalg  # noqa: F401 (a limit reaches only the libraries that are loaded)
    import sklearn  # noqa: F401
    from joblib import cpu_count
    from threadpoolctl import ThreadpoolController

    count, loaded = count or cpu_count(), ThreadpoolController()
    paths = [each["filepath"] for each in loaded.info()]
    libraries = loaded.select(filepath=[path for path in paths if "torch" not in Path(path).parts[-3:]])
    token = _cores.set(_Cores(count, Semaphore(count - 1), libraries))
    try:
        # Threads that set warning filters for a moment can leave one another's behind.
        with libraries.limit(limits=1), warnings.catch_warnings():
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

    def call(position: int) -> Result:
        if cores and any(stop.is_set() for stop in cores.stops):
            raise CancelledError
        with progress_step(costs[position] / total):
            return function(items[position])

    n_workers = min(n_threads(), len(items), len(items) if at_once is None else at_once)
    if cores is None or n_workers < 2:
        return [call(position) for position in range(len(items))]
    cores = cores._replace(stops=(*cores.stops, Event()))
    return _call_in_threads(call, len(items), n_workers, cores)


def _call_in_threads(
    call: Callable[[int], Result], n_calls: int, n_workers: int, cores: _Cores
) -> list[Result]:
    """Share out the calls. After an error or Ctrl-C no further one starts, here or in a nested map.

    The threads are daemons. Those of an executor would make Ctrl-C wait for the fits that have begun.
    """
    waiting, stop = deque(range(n_calls)), cores.stops[-1]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def work() -> None:
        _cores.set(cores)
        cores.libraries.select(user_api="openmp").limit(limits=1)  # each thread has a limit of its own
        with cores.free:
            while not stop.is_set():
                try:
                    position = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[position] = call(position)
                except BaseException as error:
                    errors.append(error)
                    stop.set()

    threads = [Thread(target=copy_context().run, args=[work], daemon=True) for _ in range(n_workers)]
    cores.free.release()
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException:
        stop.set()
        raise
    cores.free.acquire()
    if errors:
        raise next((error for error in errors if not isinstance(error, CancelledError)), errors[0])
    return [results[position] for position in range(n_calls)]
