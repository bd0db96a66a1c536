"""Choose among a method's settings by their scores on inner folds."""

from collections.abc import Iterable, Sequence

import numpy as np


def best_setting(fold_scores: Iterable[Sequence[float]], higher_is_better: bool) -> int:
    """Return the position of the setting with the best mean score; of several, the first.

    Each fold has a score for each setting. A fold on which the metric is undefined is left out.
    """
    total = np.zeros(1)
    for scores in map(np.asarray, fold_scores):
        if not np.isnan(scores).all():
            total = total + np.where(np.isnan(scores), -np.inf, scores if higher_is_better else -scores)
    return int(total.argmax())
