"""Give our folds to scikit-learn's estimators that tune themselves, such as `GridSearchCV`."""

import warnings
from collections.abc import Iterator
from typing import Any

from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import Pipeline

from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.utils.arrays import Ints

_RANDOM_SPLITTERS = (KFold, GroupKFold, StratifiedKFold, ShuffleSplit, StratifiedShuffleSplit)
# These fit their parts to all rows, in their order, so that folds of row numbers hold for the parts too.
_PASS_ALL_ROWS = (Pipeline, OneVsRestClassifier, MultiOutputClassifier, ClassifierChain)


def keep_groups_in_own_folds(estimator: Any, groups: Ints, seed: int, passes_all_rows: bool = False) -> None:
    """Replace the random `cv` of the estimator and of its parts by folds that keep the groups whole.

    passes_all_rows: the estimator fits its parts to all rows, though it is none of scikit-learn's wrappers.
    """
    if not hasattr(estimator, "get_params"):
        return
    if n_folds := _n_random_folds(estimator):
        estimator.set_params(cv=inner_splits(len(groups), max(n_folds, 2), seed, groups) or estimator.cv)
    for part in _parts(estimator):
        if passes_all_rows or isinstance(estimator, _PASS_ALL_ROWS):
            keep_groups_in_own_folds(part, groups, seed)
        elif _n_random_folds(part):
            warnings.warn(
                f"{type(part).__name__} inside {type(estimator).__name__} tunes itself on folds that may "
                "divide a group. Tune it with a `grid` instead.",
                stacklevel=2,
            )


def _parts(estimator: Any) -> Iterator[Any]:
    values = estimator.get_params(deep=False).values()
    for value in (step for _, step in estimator.steps) if isinstance(estimator, Pipeline) else values:
        if hasattr(value, "get_params") and not isinstance(value, type):
            yield value


def _n_random_folds(estimator: Any) -> int:
    """Return the number of folds that its `cv` draws without regard to groups, or 0 if it draws none."""
    params = estimator.get_params(deep=False)
    if "cv" not in params:
        return 0
    if params["cv"] is None:  # five folds, except in a chain, where it means no folds
        return 0 if isinstance(estimator, ClassifierChain) else 5
    if isinstance(params["cv"], _RANDOM_SPLITTERS):
        return int(params["cv"].n_splits)
    return params["cv"] if isinstance(params["cv"], int) else 0
