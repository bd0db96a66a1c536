"""Reuse work between fits on one split: the points of a sweep, CLR and BR, or RELIAB's variants."""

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
class _Cache:
    results: dict[str, Any] = field(default_factory=dict)
    room: int = SHARED_BYTES


_cache: ContextVar[_Cache | None] = ContextVar("cache", default=None)


def family(estimator: object) -> str | None:
    """Name the estimator's family, whose members save time if fitted within one `shared_work`."""
    return getattr(estimator, "_family", None)


@contextmanager
def shared_work() -> Iterator[None]:
    """Keep the results of `once` until the block ends."""
    token = _cache.set(_Cache())
    try:
        yield
    finally:
        _cache.reset(token)


def once(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a pure function or, within `shared_work`, reuse its result for equal arguments.

    The caller must not change the result. Pass a seed, never a generator, whose state the call would move.
    """
    cache = _cache.get()
    if cache is None:
        return function(*arguments)
    key = joblib.hash((function.__module__, function.__qualname__, arguments))
    if key in cache.results:
        return cache.results[key]
    result = function(*arguments)
    # At most half of the free memory, so that a few large results cannot shut out the many small ones.
    if (size := _bytes_of(result)) <= cache.room / 2:
        cache.results[key] = result
        cache.room -= size
    return result


def _bytes_of(result: Any) -> int:
    """Measure a result's memory without copying its arrays."""
    arrays: list[pickle.PickleBuffer] = []  # handed over without a copy
    rest = pickle.dumps(result, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(array.raw().nbytes for array in arrays)
