"""Inner folds whose held-out scores stand for those of new rows."""

from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from reliab_cli.estimators.multilabel.common.tuning import inner_splits
from reliab_cli.utils.arrays import Ints


def held_out_folds(
    n_rows: int, n_folds: int, random_state: Any, groups: Ints | None = None
) -> list[tuple[Ints, Ints]]:
    """(training rows, held-out rows) of each fold; none for a single row. Two or more groups stay whole."""
    if groups is None or (n_groups := len(np.unique(groups))) < 2:
        return list(inner_splits(n_rows, n_folds, random_state))
    folds = GroupKFold(min(n_folds, n_groups), shuffle=True, random_state=random_state)
    return list(folds.split(range(n_rows), groups=groups))
