"""The two metrics that methods tune themselves by.

They stand apart from the others because this file is part of those methods' cache keys.
"""

import numpy as np

from reliab_cli.metrics.outcome import Outcome, mean_of_defined, ratio
from reliab_cli.utils.arrays import Floats


def average_precision(outcome: Outcome) -> float:
    precisions = outcome.row_sums(outcome.ranks.hits / outcome.ranks.rank)
    return mean_of_defined(ratio(precisions, outcome.n_true, np.nan if outcome.mulan else 1.0))


def micro_f1(outcome: Outcome) -> float:
    return float(f1_along(outcome, axis=None))


def f1_along(outcome: Outcome, axis: int | None) -> Floats:
    """F1 of the counts along an axis: 0 gives one value a label, 1 one a row, and None pools all."""
    Y, predictions = outcome.Y, outcome.predictions
    correct = np.count_nonzero(Y & predictions, axis=axis)
    total = np.count_nonzero(Y, axis=axis) + np.count_nonzero(predictions, axis=axis)
    return ratio(2 * correct, total, float(outcome.mulan))
