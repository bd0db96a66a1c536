"""Work that two methods have in common: CLR contains BR, and RELIAB's variants use the same graphs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")

_finished: ContextVar[dict[str, Any] | None] = ContextVar("finished", default=None)


def family(estimator: object) -> str | None:
    """Estimators of one family save time by being fitted to a split within one `shared_work`."""
    return getattr(estimator, "_family", None)


@contextmanager
def shared_work() -> Iterator[None]:
    token = _finished.set({})
    try:
        yield
    finally:
        _finished.reset(token)


def once(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a pure function or, within `shared_work`, reuse its result for equal arguments."""
    finished = _finished.get()
    if finished is None:
        return function(*arguments)
    key = joblib.hash((function.__qualname__, arguments))
    if key not in finished:
        finished[key] = function(*arguments)
    return finished[key]
