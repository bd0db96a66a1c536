"""Choose a classifier's setting from a config's grid, on training rows alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from reliab_cli.arrays import Bools, Matrix
from reliab_cli.evaluation.merit import average_precision
from reliab_cli.evaluation.outcome import Outcome
from reliab_cli.models.classifying import fit_and_predict

INNER_FOLDS = 3


def best_setting(
    build: Callable[[dict[str, Any]], Any],
    settings: Sequence[dict[str, Any]],
    X: Matrix,
    Y: Bools,
    nominal_groups: Sequence[Sequence[int]],
    seed: int,
) -> dict[str, Any]:
    """The setting with the best average precision over the inner folds; the earliest, if several tie."""
    if len(settings) == 1:
        return settings[0]
    precision = np.zeros(len(settings))
    for train, held in KFold(min(INNER_FOLDS, len(Y)), shuffle=True, random_state=seed).split(Y):
        for index, setting in enumerate(settings):
            answers = fit_and_predict(build(setting), X[train], Y[train], X[held], nominal_groups, seed)
            precision[index] += np.nan_to_num(average_precision(Outcome(Y[held], *answers)))
    return settings[int(precision.argmax())]
