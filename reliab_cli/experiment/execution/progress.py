"""Progress on stderr: a bar on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from reliab_cli.experiment.execution.forecast import Forecast
from reliab_cli.tasks.base import Bundle


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"


class Messages:
    """Where a run speaks. If `quiet`, only warnings and failures are shown."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.warned: set[str] = set()

    def say(self, text: str) -> None:
        if not self.quiet:
            self.alert(text)

    def alert(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)  # while the bar shows, rich prints this above it

    def warn(self, text: str, topic: str | None = None) -> None:
        """Each topic is warned of once."""
        if (topic or text) not in self.warned:
            self.warned.add(topic or text)
            self.alert(f"Warning: {text}")

    @contextmanager
    def progress(
        self, bundles: list[Bundle], workers: int | None
    ) -> Iterator[Callable[[Bundle, Sequence[float | None]], None]]:
        """Gives a function to call with each finished bundle and its tasks' times."""
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        console = Console(stderr=True)
        as_bar = console.is_interactive and not self.quiet
        n_tasks, forecast = sum(len(b.tasks) for b in bundles), Forecast(bundles, workers)
        n_done, start = 0, time.monotonic()
        columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=console, transient=True, disable=not as_bar, refresh_per_second=2)
        line = bar.add_task(f"0/{n_tasks} tasks", total=1)

        def advance(bundle: Bundle, walls: Sequence[float | None]) -> None:
            nonlocal n_done
            n_done, elapsed = n_done + len(bundle.tasks), max(time.monotonic() - start, 1e-3)
            forecast.finish(bundle, walls)
            left = forecast.seconds_left(elapsed)
            status = f"{n_done}/{n_tasks} tasks, about {duration(left)} left: finished {bundle.label}"
            if as_bar:
                bar.update(line, completed=elapsed / (elapsed + left), description=status)
            else:
                self.say(status)

        if as_bar:
            with bar:
                yield advance
        else:
            yield advance
