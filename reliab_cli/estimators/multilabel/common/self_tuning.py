"""Choosing among a method's settings by cross-validation on its training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.estimators.multilabel.common.unknown_labels import mask_of_rows
from reliab_cli.metrics.multilabel import average_precision, micro_f1
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.model_selection.grid_search import best_setting
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.utils.arrays import Bools, Floats, Ints

Grid = float | Sequence[float]

# (training rows, validation rows) -> each setting's label scores and predictions for the validation rows
Candidates = Callable[[Ints, Ints], Iterable[tuple[Floats, Bools]]]


def grid_values(name: str, given: Any, *, zero_allowed: bool) -> list[float]:
    """Validate a parameter that is a number or a list of numbers to choose from, and return the list."""
    values = np.atleast_1d(given)
    usable = values.dtype.kind in "iuf" and values.ndim == 1 and values.size and np.isfinite(values).all()
    if not usable or (values < 0).any() or not (zero_allowed or values.all()):
        least = "0 or more" if zero_allowed else "above 0"
        raise ValueError(
            f"The {name!r} parameter must be a number {least}, or a list of such. Got {given!r}."
        )
    return values.astype(float).tolist()


def check_groups(groups: ArrayLike | None, n_rows: int) -> Ints | None:
    """Validate the `groups` of a `fit`, and number them from 0.

    A single group counts as none. No fold could keep it whole, and a setting chosen on its rows is better
    than one that is not chosen at all. No score from such folds may be reported.
    """
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise ValueError(
            f"groups must hold a value for each of the {n_rows} rows, but has shape {np.shape(groups)}."
        )
    numbers = np.unique(np.asarray(groups), return_inverse=True)[1]
    return numbers if 0 < numbers.max() < n_rows - 1 else None


def tuning_score(Y: Bools, scores: Floats, predictions: Bools, known: Bools | None = None) -> float:
    """Compute the sum of average precision and micro-F1.

    Average precision alone would leave the threshold undecided, and F1 the ranking.
    """
    outcome = Outcome(Y, scores, predictions, "mulan", known)
    return float(np.nan_to_num(average_precision(outcome)) + np.nan_to_num(micro_f1(outcome)))


def choose_setting(
    candidates: Candidates,
    n_settings: int,
    Y: Bools,
    n_folds: int,
    random_state: Any,
    groups: Ints | None,
    known: Bools | None = None,
) -> int:
    """Find the position of the setting with the highest tuning score, summed over the inner folds."""

    def fold_scores() -> Iterator[list[float]]:
        for train, held_out in inner_splits(len(Y), n_folds, random_state, groups):
            truth, mask = Y[held_out], mask_of_rows(known, held_out)
            yield [tuning_score(truth, *output, mask) for output in candidates(train, held_out)]

    best = best_setting(fold_scores(), higher_is_better=True) if n_settings > 1 else None
    return best or 0  # a single row gives no folds
