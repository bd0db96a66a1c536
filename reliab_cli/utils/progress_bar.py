"""Progress bars with the time left. They show only if standard error is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any

_TELLING_SECONDS, _TELLING_SHARE = 1.0, 0.02  # less says little of the time left
_TICK = 0.25  # seconds


@dataclass
class _Step:
    """A part of the work. Its size, and how much of it is left, are fractions of the whole."""

    size: float
    left: float
    parent: "_Step | None" = None

    def advance(self, amount: float) -> None:
        amount = min(amount, self.left)
        self.left -= amount
        if self.parent:
            self.parent.advance(amount)


_step: ContextVar[_Step | None] = ContextVar("step", default=None)
_lock = Lock()


@contextmanager
def progress_step(share: float) -> Iterator[None]:
    """Count the block as this share of the enclosing step. Steps within the block divide it further."""
    if (parent := _step.get()) is None:
        yield
        return
    step = _Step(share * parent.size, share * parent.size, parent)
    token = _step.set(step)
    try:
        yield
    finally:
        _step.reset(token)
        with _lock:
            step.advance(step.left)


@contextmanager
def timed_step(seconds: float | None) -> Iterator[None]:
    """Let the current step follow the clock, if the block is known to take about so many seconds."""
    if seconds is None or (step := _step.get()) is None:
        yield
        return
    finished = Event()

    def follow_the_clock() -> None:
        while not finished.wait(_TICK):
            with _lock:
                step.advance(min(step.size * _TICK / seconds, step.left / 4))  # an overrun never looks done

    Thread(target=follow_the_clock, daemon=True).start()
    try:
        with progress_step(0):
            yield
    finally:
        finished.set()


@contextmanager
def showing_progress(title: str) -> Iterator[None]:
    """Show one bar for all the `progress_step`s within the block, from whichever thread."""
    if not _is_terminal() or _step.get():
        yield
        return
    from rich.console import Console
    from rich.live import Live

    whole, start = _Step(1.0, 1.0), monotonic()
    last_move = [0.0, 0.0]  # how much was done, and after how many seconds

    def line() -> Any:
        elapsed = monotonic() - start
        done = 1 - whole.left
        if done > last_move[0]:
            last_move[:] = done, elapsed
        return _line(title, done, elapsed, last_move[1])

    token = _step.set(whole)
    try:
        # What a method prints to standard output must stay there.
        with Live(console=Console(stderr=True), transient=True, redirect_stdout=False, get_renderable=line):
            yield
    finally:
        _step.reset(token)


def _line(title: str, done: float, elapsed: float, moved_at: float) -> Any:
    """Draw the bar. It pulses until a step has finished, and a step that is overdue shows no time left."""
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    words = f"{done:.0%}, {_clock(elapsed)}" if done else _clock(elapsed)
    if done >= _TELLING_SHARE and elapsed >= _TELLING_SECONDS and (left := moved_at / done - elapsed) > 0:
        words += f", about {_clock(left + 1)} left"
    grid = Table.grid(padding=(0, 1))
    grid.add_row(Text(title), ProgressBar(1.0, done, width=24, pulse=not done), words)
    return grid


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar for `total` equal steps, and yield the function that advances it.

    Within `showing_progress`, the steps make up the current step of that bar.
    """

    def advance(n_steps: int) -> None:
        with progress_step(n_steps / total):
            pass

    with showing_progress(title) if total else nullcontext():
        yield advance
