"""Progress on stderr: a bar on a terminal, plain lines anywhere else."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from reliab_cli.tasks.fits import Bundle


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"


class Forecast:
    """The time that a run has left: the fits' estimates, corrected by the pace of those that have finished.

    A fit goes at the pace of its own job if that is known, else of its method, else of all fits.
    """

    def __init__(self, bundles: list[Bundle], workers: int | None) -> None:
        """Start from the fits' estimates. `workers` is None where a cluster decides their number."""
        self._workers = workers
        self._waiting: dict[tuple[str, str], float] = defaultdict(float)
        self._finished: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros(2))
        self._n_waiting, self._last = len(bundles), 0.0
        self._first: tuple[float, float] | None = None
        for bundle in bundles:
            for job_id, seconds in bundle.estimates:
                self._waiting[job_id] += seconds

    def finish(self, bundle: Bundle, walls: Sequence[float | None]) -> None:
        """Record the seconds that each fit took; None for one that failed."""
        self._n_waiting, self._last = self._n_waiting - 1, sum(wall or 0.0 for wall in walls)
        for (job_id, seconds), wall in zip(bundle.estimates, walls, strict=True):
            self._waiting[job_id] -= seconds
            if wall is not None:
                for depth in range(3):
                    self._finished[job_id[:depth]] += wall, seconds

    def _pace(self, job_id: tuple[str, str]) -> float:
        known = (self._finished[job_id[:depth]] for depth in (2, 1, 0))
        return next((float(wall / seconds) for wall, seconds in known if seconds > 0), 1.0)

    def seconds_left(self, elapsed: float) -> float:
        """Return the time left. Call it after each bundle."""
        if not self._n_waiting:
            return 0.0
        work = sum(max(seconds, 0) * self._pace(job_id) for job_id, seconds in self._waiting.items())
        done = float(self._finished[()][0])
        workers = self._workers or max(1.0, done / elapsed)
        # The bundles beside the last are about as long, and on average half done.
        begun = min((workers - 1) * self._last / 2, work / 2)
        self._first = first_time, first_done = self._first or (elapsed, done + begun)
        # Starting and compiling come only once. Storing and scoring, and waiting for memory, go on.
        since, usual = elapsed - first_time, self._last + 1.0
        rate = (max(done + begun - first_done, 0) + workers * usual) / (since + usual)
        return (work - begun) / min(rate, workers, self._n_waiting)


class Messages:
    """Prints a run's messages. If `quiet`, only warnings and failures are shown."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.warned: set[str] = set()

    def say(self, text: str) -> None:
        if not self.quiet:
            self.alert(text)

    def alert(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)  # while the bar shows, rich prints this above it

    def warn(self, text: str, topic: str | None = None) -> None:
        """Print a warning, once for each topic."""
        if (topic or text) not in self.warned:
            self.warned.add(topic or text)
            self.alert(f"Warning: {text}")

    @contextmanager
    def progress(
        self, bundles: list[Bundle], workers: int | None
    ) -> Iterator[Callable[[Bundle, Sequence[float | None]], None]]:
        """Show progress. Yield a function to call with each finished bundle and its fits' times."""
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        console = Console(stderr=True)
        as_bar = console.is_interactive and not self.quiet
        n_fits, forecast = sum(len(b.fits) for b in bundles), Forecast(bundles, workers)
        n_done, start = 0, time.monotonic()
        columns = BarColumn(), TimeElapsedColumn(), TextColumn("{fit.description}", markup=False)
        bar = Progress(*columns, console=console, transient=True, disable=not as_bar, refresh_per_second=2)
        line = bar.add_task(f"0/{n_fits} fits", total=1)

        def advance(bundle: Bundle, walls: Sequence[float | None]) -> None:
            nonlocal n_done
            n_done, elapsed = n_done + len(bundle.fits), max(time.monotonic() - start, 1e-3)
            forecast.finish(bundle, walls)
            left = forecast.seconds_left(elapsed)
            status = f"{n_done}/{n_fits} fits, about {duration(left)} left: finished {bundle.label}"
            if as_bar:
                bar.update(line, completed=elapsed / (elapsed + left), description=status)
            else:
                self.say(status)

        if as_bar:
            with bar:
                yield advance
        else:
            yield advance
