"""Choosing among a method's settings by cross-validation on its training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from reliab_cli.metrics.merit import average_precision, micro_f1
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.utils.arrays import Bools, Floats, Ints

Grid = float | Sequence[float]

# (training rows, validation rows) -> each setting's label scores and predictions for the validation rows
Candidates = Callable[[Ints, Ints], Iterable[tuple[Floats, Bools]]]


def grid_values(name: str, given: Any, *, zero_allowed: bool) -> list[float]:
    """A parameter that is a number, or a list of numbers to choose from."""
    values = np.atleast_1d(given)
    usable = values.dtype.kind in "iuf" and values.ndim == 1 and values.size and np.isfinite(values).all()
    if not usable or (values < 0).any() or not (zero_allowed or values.all()):
        least = "0 or more" if zero_allowed else "above 0"
        raise ValueError(
            f"The {name!r} parameter must be a number {least}, or a list of such. Got {given!r}."
        )
    return values.astype(float).tolist()


def inner_splits(n_rows: int, n_folds: int, random_state: Any) -> Iterator[tuple[Ints, Ints]]:
    if n_rows > 1:
        yield from KFold(min(n_folds, n_rows), shuffle=True, random_state=random_state).split(range(n_rows))


def merit(Y: Bools, scores: Floats, predictions: Bools) -> float:
    """Average precision plus micro-F1.

    Average precision alone would leave the cut between relevant and irrelevant loose, and F1 the ranking.
    """
    outcome = Outcome(Y, scores, predictions)
    return float(np.nan_to_num(average_precision(outcome)) + micro_f1(outcome))


def merits(candidates: Candidates, n_settings: int, Y: Bools, n_folds: int, random_state: Any) -> Floats:
    """Each setting's merit, summed over the folds."""
    totals = np.zeros(n_settings)
    if n_settings > 1:
        for train, held_out in inner_splits(len(Y), n_folds, random_state):
            totals += [merit(Y[held_out], *output) for output in candidates(train, held_out)]
    return totals
