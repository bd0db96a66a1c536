"""Thresholds from held-out scores. A label is predicted where its score exceeds its threshold.

Only the order of the scores counts, so probabilities, margins and votes all serve.
"""

import numpy as np

from reliab_cli.utils.arrays import Bools, Floats, Ints

_PRIOR_ROWS = 20.0  # a label with this many true rows trusts its own F1 and the other labels' alike
_MOST_CANDIDATES = 1000
_LARGEST = np.finfo(np.float64).max / 4


def learn_thresholds(scores: Floats, Y: Bools, cut: str) -> Floats:
    """(q,) thresholds for "micro_f1" or "macro_f1", from held-out scores (n, q) and their labels."""
    scores = scores.astype(np.float64).clip(-_LARGEST, _LARGEST)
    if not Y.any():
        return np.full(Y.shape[1], np.inf)
    learn = {"micro_f1": _shared_threshold, "macro_f1": _own_thresholds}[cut]
    return np.broadcast_to(learn(scores, Y), Y.shape[1]).copy()


def keeping_constants(thresholds: Floats, Y: Bools) -> Floats:
    """A label that no training row has is never predicted, and one that none lacks always."""
    return np.where(Y.all(axis=0), -np.inf, np.where(Y.any(axis=0), thresholds, np.inf))


def _shared_threshold(scores: Floats, Y: Bools) -> Floats:
    candidates = _candidates(scores, Y)
    return candidates[_f1_at(candidates, scores.ravel(), Y.ravel()).argmax()]


def _own_thresholds(scores: Floats, Y: Bools) -> Floats:
    """Each label maximises its F1 plus a prior, which is the mean F1 of all labels at that threshold.

    A few true rows put a label's own peak anywhere, so the rarer it is, the more the prior counts.
    """
    candidates, n_true = _candidates(scores, Y), Y.sum(axis=0)
    candidates = candidates[:: -(-len(candidates) // _MOST_CANDIDATES)]
    curves = np.array([_f1_at(candidates, *label) for label in zip(scores.T, Y.T, strict=True)])
    prior = curves[n_true > 0].mean(axis=0)
    return candidates[(n_true[:, None] * curves + _PRIOR_ROWS * prior).argmax(axis=1)]


def _candidates(scores: Floats, Y: Bools) -> Floats:
    """Halfway from each true label's score to the next lower score, descending. No other cut can be best."""
    values, true = np.unique(scores), np.unique(scores[Y])
    below = np.append(-np.inf, values)[np.searchsorted(values, true)]
    halfway = (below + true) / 2
    return np.where(halfway < true, halfway, below)[::-1]


def _f1_at(thresholds: Floats, scores: Floats, truth: Bools) -> Floats:
    def n_above(values: Floats) -> Ints:
        return len(values) - np.searchsorted(np.sort(values), thresholds, side="right")

    return 2 * n_above(scores[truth]) / np.maximum(n_above(scores) + truth.sum(), 1)
