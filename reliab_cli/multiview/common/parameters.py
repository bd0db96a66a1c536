"""The values that the selectors' parameters may take. A name means the same in every selector."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.errors import InputError


class _Rule(NamedTuple):
    wording: str
    holds: Callable[[Any], bool]


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _number(wording: str, holds: Callable[[Any], bool]) -> _Rule:
    return _Rule(
        wording, lambda value: isinstance(value, Real) and not isinstance(value, bool) and holds(value)
    )


def _one_of(*names: str) -> _Rule:
    return _Rule(" or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names)


def _is_seed(value: Any) -> bool:
    return isinstance(value, np.random.RandomState) or (
        isinstance(value, Integral) and 0 <= int(value) < 2**32
    )


_COUNT = _Rule("a whole number, 1 or more", _is_count)
_POSITIVE = _number("a number above 0", lambda value: 0 < value < inf)
_NOT_NEGATIVE = _number("a number, 0 or more", lambda value: 0 <= value < inf)

_RULES = {
    "n_selected": _COUNT,
    "n_clusters": _COUNT,
    "n_neighbors": _COUNT,
    "max_iter": _COUNT,
    "tol": _NOT_NEGATIVE,
    "lambda1": _POSITIVE,
    "lambda2": _NOT_NEGATIVE,
    "gamma": _POSITIVE,
    "alpha": _POSITIVE,
    "beta": _number("a share above 0 and below 1 (1 would drop every feature)", lambda value: 0 < value < 1),
    "strategy": _one_of("concatenation", "separation"),
    "criterion": _one_of("phi1", "phi2", "phi3"),
    "metric": _one_of("cosine", "euclidean"),
    "graph": _one_of("rbf", "knn"),
    "random_state": _Rule("a whole number from 0 to 2**32 - 1", _is_seed),
    "view_sizes": _Rule(
        "a list of the views' widths",
        lambda value: isinstance(value, list | tuple | np.ndarray) and all(map(_is_count, value)),
    ),
}


def check_parameters(parameters: Mapping[str, Any], optional: frozenset[str]) -> None:
    """Raise InputError for the first value that breaks its rule. Those named in `optional` may be None."""
    for name, value in parameters.items():
        if name in _RULES and not (value is None and name in optional) and not _RULES[name].holds(value):
            raise InputError(f"{name} is {value!r}, but must be {_RULES[name].wording}.")
