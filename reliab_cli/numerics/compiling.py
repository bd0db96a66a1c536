"""Compile a kernel in one process at a time, tell the user of it, and count the time that it takes."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reliab_cli.utils.garbage import collection_paused
from reliab_cli.utils.resources import private_temp_folder

NOTICE = "Compiling the solvers for this machine, each only once. That takes up to half a minute."


@dataclass
class Compiler:
    """The seconds that this process has spent on compiling, loading or waiting for kernels.

    patience: the steps of kernels that this process may still run as plain Python. See `Kernel.for_steps`.
    """

    wall: float = 0.0
    cpu: float = 0.0
    announce: Callable[[str], object] | None = None  # is told once, when a kernel is not in the cache
    patience: int = 0

    @contextmanager
    def patient(self, n_steps: int) -> Iterator[None]:
        """Have this `patience` within the block."""
        self.patience = n_steps
        try:
            yield
        finally:
            self.patience = 0

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Add the time that the block takes."""
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            yield
        finally:
            self.wall += time.perf_counter() - wall
            self.cpu += time.process_time() - cpu


COMPILER = Compiler()


def cached_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """Apply `numba.njit`, with its cache on disk wherever there is a place for one."""
    import numba

    settings: Any = numba.config  # it makes its attributes as it reads the environment
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the installation nor the home folder can be written
        folder = private_temp_folder("kernels")
        settings.CACHE_DIR = str(folder or "")
        dispatcher = numba.njit(cache=folder is not None, **options)(function)
    if not settings.DISABLE_JIT:
        compile_or_load = dispatcher.compile

        def compile_once(signature: Any) -> Any:
            with (
                COMPILER.timing(),
                collection_paused(),
                _alone(dispatcher.stats.cache_path, function.__name__),
            ):
                return compile_or_load(signature)

        dispatcher.compile = compile_once
    return dispatcher


@contextmanager
def _alone(folder: str | None, name: str) -> Iterator[None]:
    """Lock a kernel while it compiles, so that other processes wait and then find it in the cache."""
    from filelock import FileLock
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, event: Any) -> None:
            _announce()

        def on_end(self, event: Any) -> None:
            pass

    with ExitStack() as stack:
        if folder:
            with suppress(OSError, NotImplementedError):  # without a lock, the work is merely done twice
                stack.enter_context(FileLock(Path(folder, f"{name}.lock")))
        stack.enter_context(event.install_listener("numba:compile", Announcer()))
        yield


def _announce() -> None:
    announce, COMPILER.announce = COMPILER.announce, None
    if announce:
        announce(NOTICE)
