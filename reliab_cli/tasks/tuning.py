"""Choose a classifier's setting from a config's grid, on training rows alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.pipeline.classifying import fit_and_predict
from reliab_cli.utils.arrays import Bools, Matrix

INNER_FOLDS = 3


def best_setting(
    build: Callable[[dict[str, Any]], Any],
    settings: Sequence[dict[str, Any]],
    metric: Metric,
    X: Matrix,
    Y: Bools,
    nominal_groups: Sequence[Sequence[int]],
    seed: int,
    observed: Bools | None = None,
) -> dict[str, Any]:
    """The setting with the best metric over the inner folds; the earliest, if several tie."""
    merits = []
    for train, held in KFold(min(INNER_FOLDS, len(Y)), shuffle=True, random_state=seed).split(Y):
        known = None if observed is None else observed[train]
        answers = (
            fit_and_predict(build(setting), X[train], Y[train], X[held], nominal_groups, seed, known)
            for setting in settings
        )
        values = np.array([metric.measure(Outcome(Y[held], *answer)) for answer in answers])
        if not np.isnan(values).all():  # a fold on which the metric is undefined has no say
            merits.append(np.where(np.isnan(values), -np.inf, values if metric.higher_is_better else -values))
    return settings[int(np.argmax(sum(merits)))]
