"""`evaluate`: the metrics of scores that were made anywhere, in whatever form a notebook holds them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.metrics.metric_registry import chosen_metrics, require_metric
from reliab_cli.metrics.outcome import NoPredictionsError, Outcome
from reliab_cli.metrics.own import measure_with, name_of
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.errors import InputError


def evaluate(
    Y: Any,
    scores: Any,
    predictions: Any = None,
    metrics: Iterable[str | Callable[..., float]] | None = None,
    *,
    convention: str = "skip-undefined",
    observed: Any = None,
) -> dict[str, float]:
    """Measure label scores and predictions against the true labels, as an experiment does on a split.

    Rows are matched by position. So are columns, unless two DataFrames name the same labels in another order.

    Parameters
    ----------
    Y : array-like, sparse matrix or DataFrame of shape (n_rows, n_labels)
        The true labels: 0 and 1, False and True, or -1 and 1. NaN or None marks a label as unknown.
    scores : array-like, sparse matrix or DataFrame of shape (n_rows, n_labels)
        Higher for a label that is more likely, on any scale.
    predictions : array-like, sparse matrix or DataFrame of shape (n_rows, n_labels), default=None
        The predicted labels, written like `Y`. They are never guessed from the scores: without them, the
        default metrics leave out the two F1 metrics, and naming a metric that needs them is an error.
    metrics : list of str or callable, default=None
        Names such as "hamming_loss", "precision_at_3" and "ndcg_at_5", or functions
        ``f(Y, scores, predictions)`` that return a number. A function gets dense arrays, with labels as
        0 and 1, and None for predictions that were not given. A function of two arguments, as
        scikit-learn's are, gets `Y` and the predictions if its second is named like ``y_pred``, and else
        `Y` and the scores. Where labels are unknown, a function must also take ``observed``. The default is
        one-error, coverage, ranking loss, average precision, macro-F1 and micro-F1.
    convention : {"skip-undefined", "mulan", "scikit-learn"}, default="skip-undefined"
        The rules for tied scores, and for rows and labels with no true entry. The default leaves rows with
        no label or every label out of the ranking metrics, and labels with no true row out of macro-F1.
    observed : array-like, sparse matrix or DataFrame of shape (n_rows, n_labels), default=None
        False or 0 where the true label is unknown. Every metric counts only the known entries.

    Returns
    -------
    dict of str to float
        Each metric's value under its name, or its function's. NaN where a metric is undefined.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import evaluate
    >>> Y = np.array([[1, 0, 0, 0], [0, 1, 0, 0]])
    >>> scores = np.array([[0.9, 0.2, 0.1, 0.3], [0.7, 0.6, 0.1, 0.2]])
    >>> evaluate(Y, scores, metrics=["average_precision", "precision_at_1"])
    {'average_precision': 0.75, 'precision_at_1': 0.5}
    >>> def labels_given(Y, scores, predictions):
    ...     return predictions.sum(axis=1).mean()
    >>> evaluate(Y, scores, scores > 0.5, ["micro_f1", labels_given])
    {'micro_f1': 0.8, 'labels_given': 1.5}
    """
    truth = _table("true labels", Y)
    known = ~np.isnan(truth)
    if observed is not None:
        mask = _labels("observed entries", _table("observed entries", _in_order_of(Y, observed)))
        if mask.shape != truth.shape:
            raise InputError(f"The observed entries have shape {mask.shape}, but the labels {truth.shape}.")
        known &= mask
    if predictions is not None:
        predictions = _labels("predictions", _table("predictions", _in_order_of(Y, predictions)))
    scores = _table("scores", _in_order_of(Y, scores))
    outcome = Outcome(_labels("true labels", truth, known), scores, predictions, convention, known)
    if (np.isnan(scores) & known).any():
        raise InputError("Some scores are NaN. Fill them in, or leave out their rows.")
    values: dict[str, float] = {}
    if metrics is None:
        for default in chosen_metrics("multilabel", None):
            with suppress(NoPredictionsError):
                values[default.name] = default.measure(outcome)
        return values
    for metric in [metrics] if isinstance(metrics, str) or callable(metrics) else metrics:
        if callable(metric):
            names = (name_of(metric) + (f"_{number}" if number > 1 else "") for number in count(1))
            values[next(name for name in names if name not in values)] = measure_with(metric, outcome)
        else:
            values[metric] = _measure_named(str(metric), outcome)
    return values


def _measure_named(name: str, outcome: Outcome) -> float:
    try:
        return require_metric("multilabel", name).measure(outcome)
    except NoPredictionsError:
        raise InputError(
            f"{name} needs predictions. Pass the model's own, or apply a threshold: predictions=scores > 0.5."
        ) from None


def _in_order_of(Y: Any, table: Any) -> Any:
    wanted, given = (list(getattr(frame, "columns", ())) for frame in (Y, table))
    is_shuffled = wanted != given and set(wanted) == set(given) and len(set(given)) == len(given)
    return table[wanted] if is_shuffled else table


def _table(what: str, given: Any) -> Floats:
    try:
        table = np.asarray(given.toarray() if sparse.issparse(given) else given)
        if table.dtype.kind == "O" and hasattr(given, "isna"):  # pandas' own missing value is no float
            table = np.where(given.isna(), np.nan, table)
        table = table if table.dtype.kind in "biuf" else table.astype(np.float64)
        if np.ma.is_masked(given):
            table = np.where(given.mask, np.nan, table)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be a table of numbers: {error}.") from None
    if table.ndim != 2:
        remedy = " Given one array for each label, stack their last columns." if table.ndim == 3 else ""
        raise InputError(
            f"The {what} need a row a sample and a column a label, not shape {table.shape}.{remedy}"
        )
    return table


def _labels(what: str, table: Floats, known: Bools | bool = True) -> Bools:
    present: Bools = table == 1
    absent = 0 if ((table == 0) & known).any() else -1  # beside zeros, −1 would mean "unknown"
    if (odd := known & ~present & (table != absent)).any():
        row, column = np.argwhere(odd)[0]
        raise InputError(
            f"The {what} must be 0 or 1, but row {row}, column {column} (from 0) is {table[row, column]:g}."
        )
    return present
