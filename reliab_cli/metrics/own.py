"""A user's own multi-label metric: `f(Y, scores, predictions)`, or one of scikit-learn's kind."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import Shortlist


def measure_with(function: Callable[..., Any], outcome: Outcome) -> float:
    """Call a user's metric with copies, which it may change. Labels and predictions are integers, 0 or 1."""
    if isinstance(best := outcome.scores, Shortlist):
        cells = outcome.n_rows * outcome.n_labels
        limits.CELLS.check(cells, f"The scores, which the metric {name_of(function)!r} needs dense")
        outcome = Outcome(outcome.Y, best.all_scores(), outcome.predictions, outcome.convention)
    mask = {}
    if "observed" in inspect.signature(function).parameters:
        mask["observed"] = np.ones_like(outcome.Y) if outcome.observed is None else outcome.observed.copy()
    elif outcome.observed is not None:
        raise InputError(
            f"Some true labels are unknown, and the metric {name_of(function)!r} would count them as 0. Give "
            "it a last argument `observed`, which is True for the known entries, or use a built-in metric."
        )
    value = np.asarray(function(outcome.Y.astype(int), *_answers_for(function, outcome), **mask))
    if value.size != 1 or value.dtype.kind not in "biuf":
        found = repr(value.item()) if value.size == 1 else f"an array of shape {value.shape}"
        raise InputError(f"The metric {name_of(function)!r} must return one number, but returned {found}.")
    return float(value.item())


def _answers_for(function: Callable[..., Any], outcome: Outcome) -> list[Any]:
    """Pick the arguments after Y. A lone one is the predictions if it is named so, else the scores."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "observed"]
    names = [each.name.lower() for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    is_optional = [each.default is not each.empty for each in parameters]
    # An optional third argument, such as sample_weight, is not meant for the predictions.
    takes_two = len(names) == 2 or (len(names) > 2 and is_optional[2] and "pred" not in names[2])
    if takes_two and not any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return [outcome.predictions.astype(int) if "pred" in names[1] else np.array(outcome.scores)]
    return [np.array(outcome.scores), outcome.predictions.astype(int) if outcome.has_predictions else None]


def name_of(function: Callable[..., Any]) -> str:
    inner = getattr(function, "func", function)  # that of a functools.partial
    return str(getattr(inner, "__name__", type(inner).__name__))
