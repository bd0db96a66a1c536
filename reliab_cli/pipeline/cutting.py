"""`cut`: thresholds for anybody's classifier, learnt from its held-out scores of the training rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reliab_cli.model_selection.inner_splits import held_out_folds
from reliab_cli.model_selection.thresholds import keeping_constants, learn_thresholds
from reliab_cli.pipeline.classifying import fit_and_predict
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

CUT_FOLDS = 5


def holds_out_rows(classifier: Any) -> bool:
    """Whether it declares that it has held-out scores of its own, and so takes a `cut` and `groups`."""
    return getattr(classifier, "_holds_out_rows", False) is True


def held_out_thresholds(
    cut: str,
    build: Callable[[], Any],
    X: Matrix,
    Y: Bools,
    nominal_groups: Sequence[Sequence[int]],
    seed: int,
    observed: Bools | None = None,
    groups: Ints | None = None,
) -> Floats:
    """(q,) thresholds. Each row is scored by a new classifier that has seen neither it nor its group."""
    scores = np.zeros(Y.shape)
    for train, held in held_out_folds(len(Y), CUT_FOLDS, seed, groups):
        known = None if observed is None else observed[train]
        scores[held] = fit_and_predict(build(), X[train], Y[train], X[held], nominal_groups, seed, known)[0]
    if observed is not None:  # a hidden entry reads as 0, but predicting it is no known mistake
        scores[~observed] = -np.inf
    return keeping_constants(learn_thresholds(scores, Y, cut), Y)
