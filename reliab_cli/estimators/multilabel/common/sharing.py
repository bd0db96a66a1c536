"""Work that fits on one split have in common: the points of a sweep, CLR and BR, RELIAB's variants."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")

SHARED_BYTES = 2**29


@dataclass
class _Shelf:
    results: dict[str, Any] = field(default_factory=dict)
    room: int = SHARED_BYTES


_shelf: ContextVar[_Shelf | None] = ContextVar("shelf", default=None)


def family(estimator: object) -> str | None:
    """Estimators of one family save time by being fitted to a split within one `shared_work`."""
    return getattr(estimator, "_family", None)


@contextmanager
def shared_work() -> Iterator[None]:
    token = _shelf.set(_Shelf())
    try:
        yield
    finally:
        _shelf.reset(token)


def once(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a pure function or, within `shared_work`, reuse its result for equal arguments.

    The caller must not change the result. Pass a seed, never a generator, whose state the call would move.
    """
    shelf = _shelf.get()
    if shelf is None:
        return function(*arguments)
    key = joblib.hash((function.__module__, function.__qualname__, arguments))
    if key in shelf.results:
        return shelf.results[key]
    result = function(*arguments)
    # Half of the room at most, so that a few large results cannot shut out the many small ones.
    if (size := _bytes_of(result)) <= shelf.room / 2:
        shelf.results[key] = result
        shelf.room -= size
    return result


def _bytes_of(result: Any) -> int:
    arrays: list[pickle.PickleBuffer] = []  # handed over without a copy
    rest = pickle.dumps(result, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(array.raw().nbytes for array in arrays)
