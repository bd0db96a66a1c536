"""Getting the best columns from any selector, built in or a user's."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import RFE, RFECV

from reliab_cli.estimators.feature_selection.common.selector_base import RankingSelector
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError

# Ours, and scikit-learn's.
_COUNT_PARAMETERS = ("n_selected", "n_features_to_select")
_FEWEST_TELLING_SCORES = 10  # distinct ones; fewer may follow some order of the columns by chance


class ColumnChoices(NamedTuple):
    """The columns that a selector chooses for each of several counts."""

    columns: list[Ints]  # for each count, best first
    history: Floats | None  # the `objective_history_` of the fit for the largest count


def choose_columns(selector: Any, X: Floats, counts: Sequence[int]) -> ColumnChoices:
    """Choose the best columns for each count. The selector itself stays unfitted.

    A user's selector with a parameter for the count is fitted once for each count. The built-in ones
    answer every count from one fit.
    """
    if count_parameter(selector) and not isinstance(selector, RankingSelector):
        columns, histories = [], {}
        for count in counts:
            fitted = _fit_for_count(selector, X, count)
            columns.append(_columns_of(fitted, X.shape[1], count))
            histories[count] = _history_of(fitted)
        return ColumnChoices(columns, histories[max(counts)])
    fitted = _fit_for_count(selector, X, max(counts))
    if isinstance(fitted, RankingSelector):
        return ColumnChoices([fitted.best_columns(count) for count in counts], _history_of(fitted))
    return ColumnChoices([_columns_of(fitted, X.shape[1], count) for count in counts], _history_of(fitted))


def choose_with_scores(selector: Any, X: Floats, count: int) -> tuple[Ints, Floats]:
    """Return the chosen columns, best first, and their `scores_` (NaN if the selector sets none)."""
    fitted = _fit_for_count(selector, X, count)
    columns = _columns_of(fitted, X.shape[1], count)
    return columns, scores_of(fitted, X.shape[1])[columns]


def scores_of(fitted: Any, n_features: int) -> Floats:
    """Read `scores_`, or give NaN if the selector sets none."""
    if (scores := getattr(fitted, "scores_", None)) is None:
        return np.full(n_features, np.nan)
    return _one_per_column(scores, n_features, f"{type(fitted).__name__}.scores_")


def with_count(selector: Any, count: int) -> Any:
    """Set the selector's parameter for the count, if it has one, and return the selector."""
    if parameter := count_parameter(selector):
        # RFE leaves the columns that it keeps tied, so it must go on to the last one.
        setattr(selector, parameter, 1 if isinstance(selector, RFE) else count)
    return selector


def _fit_for_count(selector: Any, X: Floats, count: int) -> Any:
    """Fit a copy of the selector for this count."""
    fitted = with_count(deepcopy(selector), count)
    try:
        fitted.fit(X.copy())  # it may work in place
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        if isinstance(selector, RankingSelector):
            raise
        raise InputError(
            f"{type(selector).__name__}.fit(X) failed: {type(error).__name__}: {error}"
        ) from error
    return fitted


def _columns_of(fitted: Any, n_features: int, count: int) -> Ints:
    order = order_of(fitted, n_features, count)
    return support_of(fitted, n_features) if order is None else order[:count]


def order_of(fitted: Any, n_features: int, count: int) -> Ints | None:
    """Read at least `count` columns, best first, from `ranking_` or else `scores_` (larger is better)."""
    name = type(fitted).__name__
    if isinstance(fitted, RFE):  # its ranking_ holds each column's rank, and RFECV ties all that it keeps
        return None if isinstance(fitted, RFECV) else np.argsort(fitted.ranking_, kind="stable")
    ranking, scores = getattr(fitted, "ranking_", None), getattr(fitted, "scores_", None)
    if ranking is not None:
        ranking = np.asarray(np.asarray(ranking).tolist())  # numbers, also from an array of objects
        is_numeric = ranking.size > 0 and ranking.dtype.kind in "iuf"
        if not is_numeric or ranking.shape != np.intersect1d(ranking, np.arange(n_features)).shape:
            raise InputError(
                f"{name}.ranking_ must list different column numbers from 0 to {n_features - 1}, best first. "
                "If it holds each column's rank, use argsort(ranks)."
            )
        if len(ranking) < count:
            raise InputError(f"{name}.ranking_ lists {len(ranking)} columns, but {count} are wanted.")
        if _are_ranks(ranking := ranking.astype(np.intp), np.asarray(scores)):
            raise InputError(
                f"{name}.ranking_ holds each column's rank by its scores_, but must list column numbers, "
                "best first. Use argsort(ranks), or set scores_ alone."
            )
        return ranking
    if scores is not None:
        scores = scores_of(fitted, n_features)
        if np.isnan(scores).all():
            raise InputError(f"{name}.scores_ is NaN for every column, and so ranks none.")
        return np.argsort(-scores, kind="stable")  # NaN sorts last
    return None


def _are_ranks(ranking: Ints, scores: Floats) -> bool:
    """Tell whether `ranking` follows the scores only if it is read as each column's rank."""
    if scores.shape != ranking.shape or scores.dtype.kind not in "iuf":
        return False

    def is_sorted(order: Ints) -> bool:
        known = scores[order][~np.isnan(scores[order])]
        return bool((known[1:] <= known[:-1]).all() or (known[1:] >= known[:-1]).all())

    is_telling = len(np.unique(scores)) >= _FEWEST_TELLING_SCORES and ranking.max() < len(scores)
    return is_telling and is_sorted(np.argsort(ranking)) and not is_sorted(ranking)


def support_of(fitted: Any, n_features: int, *, may_be_empty: bool = False) -> Ints:
    """Read the columns of a selector that does not put them in order."""
    name = type(fitted).__name__
    if not hasattr(fitted, "get_support"):
        raise InputError(f"{name} is no selector: after fit it needs ranking_, scores_ or get_support().")
    columns = np.flatnonzero(_one_per_column(fitted.get_support(), n_features, f"{name}.get_support()"))
    if not (columns.size or may_be_empty):
        raise InputError(f"{name} selected no column. Loosen its settings.")
    return columns


def _history_of(fitted: Any) -> Floats | None:
    """Return `objective_history_` if it holds one number per iteration. Any other form is ignored."""
    try:
        history = np.asarray(getattr(fitted, "objective_history_", ()), dtype=np.float64)
    except (TypeError, ValueError):
        return None
    return history if history.ndim == 1 and history.size else None


def count_parameter(selector: Any) -> str | None:
    return next((name for name in _COUNT_PARAMETERS if hasattr(selector, name)), None)


def _one_per_column(values: Any, n_features: int, source: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != (n_features,):
        raise InputError(
            f"{source} has shape {array.shape}, but needs one value for each of {n_features} columns."
        )
    return array
