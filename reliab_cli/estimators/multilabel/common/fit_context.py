"""What the caller of a `fit` tells the estimator besides its parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_wants_own_figures = ContextVar("wants_own_figures", default=True)
_starts: ContextVar[list[float] | None] = ContextVar("starts", default=None)


@contextmanager
def own_figures(are_wanted: bool) -> Iterator[None]:
    """Say whether anyone will read the held-out figures of the estimators that are fitted in the block."""
    token = _wants_own_figures.set(are_wanted)
    try:
        yield
    finally:
        _wants_own_figures.reset(token)


def wants_own_figures() -> bool:
    """Tell whether an estimator should spend fits on figures of its own quality."""
    return _wants_own_figures.get()


@contextmanager
def started_at(start: float) -> Iterator[None]:
    """Charge the time since this reading of `perf_counter` to the first budget that is spent in the block."""
    token = _starts.set([start])
    try:
        yield
    finally:
        _starts.reset(token)


def take_start() -> float | None:
    """Return the time of `started_at` to the first caller, and None to all others."""
    return starts.pop() if (starts := _starts.get()) else None
