"""A user's own multi-label metric: a function `f(Y, scores, predictions)` that returns a number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reliab_cli.errors import InputError
from reliab_cli.evaluation.outcome import Outcome


def measure_with(function: Callable[..., Any], outcome: Outcome) -> float:
    """The function gets copies, which it may change; labels and predictions are integers, 0 or 1."""
    predictions = outcome.predictions.astype(int) if outcome.has_predictions else None
    value = np.asarray(function(outcome.Y.astype(int), outcome.scores.copy(), predictions))
    if value.size != 1 or value.dtype.kind not in "biuf":
        found = repr(value.item()) if value.size == 1 else f"an array of shape {value.shape}"
        raise InputError(f"The metric {name_of(function)!r} must return one number, but returned {found}.")
    return float(value.item())


def name_of(function: Callable[..., Any]) -> str:
    inner = getattr(function, "func", function)  # that of a functools.partial
    return str(getattr(inner, "__name__", type(inner).__name__))
