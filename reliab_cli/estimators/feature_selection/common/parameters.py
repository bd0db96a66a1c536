"""Kinds of parameter value. Each selector says in its `_rules` which kind each of its parameters is."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.utils.errors import InputError


class Requirement(NamedTuple):
    """What a value must be, in words and as a test."""

    wording: str
    holds: Callable[[Any], bool]


def number(wording: str, holds: Callable[[Any], bool]) -> Requirement:
    return Requirement(
        wording, lambda value: isinstance(value, Real) and not isinstance(value, bool) and holds(value)
    )


def one_of(*names: str) -> Requirement:
    return Requirement(" or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names)


def optional(rule: Requirement) -> Requirement:
    return Requirement(rule.wording, lambda value: value is None or rule.holds(value))


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _is_seed(value: Any) -> bool:
    return isinstance(value, np.random.RandomState) or (
        isinstance(value, Integral) and 0 <= int(value) < 2**32
    )


def _is_widths(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and all(map(_is_count, value))


COUNT = Requirement("a whole number, 1 or more", _is_count)
POSITIVE = number("a number above 0", lambda value: 0 < value < inf)
NOT_NEGATIVE = number("a number, 0 or more", lambda value: 0 <= value < inf)
SEED = optional(Requirement("a whole number from 0 to 2**32 - 1", _is_seed))
WIDTHS = optional(Requirement("a list of the views' widths", _is_widths))


def check_parameters(parameters: Mapping[str, Any], rules: Mapping[str, Requirement]) -> None:
    """Raise InputError for the first value that breaks its rule. A user's subclass may have others."""
    for name, value in parameters.items():
        if name in rules and not rules[name].holds(value):
            raise InputError(f"{name} is {value!r}, but must be {rules[name].wording}.")
