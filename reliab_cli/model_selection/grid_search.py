"""Choose among a method's settings by their scores on inner folds."""

from collections.abc import Iterable, Sequence

import numpy as np

from reliab_cli.utils.arrays import Ints

_ENOUGH_GROUPS, _MOST_REPEATS = 300, 5


def n_grid_repeats(groups: Ints | None) -> int:
    """Return how often to draw the inner folds. With few groups, one draw would choose mostly by luck."""
    return 1 if groups is None else min(_MOST_REPEATS, -(-_ENOUGH_GROUPS // (int(groups.max()) + 1)))


def best_setting(fold_scores: Iterable[Sequence[float]], higher_is_better: bool) -> int | None:
    """Return the position of the setting with the best mean score; of several, the first.

    Each fold has a score for each setting. A fold on which the metric is undefined is left out. If it
    is undefined on all, there is no best setting.
    """
    signed = []
    for scores in map(np.asarray, fold_scores):
        if not np.isnan(scores).all():
            signed.append(np.where(np.isnan(scores), -np.inf, scores if higher_is_better else -scores))
    return int(np.argmax(sum(signed))) if signed else None
