"""How much work `auto` spends on thousands of labels, and what that costs."""

import math

from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.utils.cost import Cost

N_FOLDS = 5
ENOUGH_HELD_OUT, MOST_HELD_OUT = 1000, 5000
_MOST_TREES, _MOST_LEAVES = 3, 10_000


def usual_trees(n_labels: int) -> int:
    """Decide the number of trees. Each adds as much to the model's size as the first, and little accuracy."""
    return max(1, min(_MOST_TREES, _MOST_LEAVES // max(1, n_labels)))


def many_labels_cost(size: Workload, budget: float | None) -> Cost:
    """Estimate the time and the memory of a fit."""
    n_labels, n_true = sum(map(bool, size.positives)), sum(size.positives)
    n_rows, n_trees = max(1, size.n_rows), usual_trees(n_labels)
    n_folds = min(N_FOLDS, math.ceil(N_FOLDS * ENOUGH_HELD_OUT / n_rows))
    # A row takes part in a few families at the top and, lower down, in about one for each of its labels.
    visits = 3 * n_rows + n_true
    a_tree = visits * (4e-6 + 1.4e-7 * size.n_entries / n_rows) + 2e-4 * n_labels
    n_held_out = min(MOST_HELD_OUT, n_rows * n_folds / N_FOLDS)
    seconds = n_trees * a_tree * (1 + n_folds * (1 - 1 / N_FOLDS)) + 8e-4 * n_held_out
    model = n_trees * min(16_000.0 * n_labels, 40.0 * visits * size.n_entries / n_rows)
    return Cost(
        min(seconds, budget or seconds),
        2**27 + 60.0 * size.n_entries + 400.0 * (n_rows + size.n_features) + 2 * model,
    )
