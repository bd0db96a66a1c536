"""Thresholds from held-out scores. A label is predicted where its score exceeds its threshold.

Only the order of the scores counts, so probabilities, margins and votes all serve. Where `observed` (n, q)
is given, only the entries that it marks as known count.
"""

import numpy as np

from reliab_cli.numerics.label_tables import count_true
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable

PRIOR_ROWS = 20.0  # a label with this many true rows trusts its own F1 and the other labels' alike
_MOST_CANDIDATES = 1000
_LARGEST = np.finfo(np.float64).max / 4


def learn_thresholds(scores: Floats, Y: Bools, cut: str, observed: Bools | None = None) -> Floats:
    """Find the (q,) thresholds that maximise `cut`, "micro_f1" or "macro_f1", on held-out scores (n, q)."""
    scores = scores.astype(np.float64).clip(-_LARGEST, _LARGEST)
    known = np.ones(Y.shape, bool) if observed is None else observed
    if not (Y & known).any():
        return np.full(Y.shape[1], np.inf)
    learn = {"micro_f1": _shared_threshold, "macro_f1": _per_label_thresholds}[cut]
    return np.broadcast_to(learn(scores, Y, known), Y.shape[1]).copy()


def keeping_constants(thresholds: Floats, Y: LabelTable, observed: Bools | None = None) -> Floats:
    """Never predict a label without a known true row, and always one whose known rows are all true."""
    n_true = count_true(Y if observed is None else Y & observed, axis=0)
    n_known = Y.shape[0] if observed is None else count_true(observed, axis=0)
    return np.where(n_true == 0, np.inf, np.where(n_true == n_known, -np.inf, thresholds))


def _shared_threshold(scores: Floats, Y: Bools, known: Bools) -> Floats:
    """Find the one threshold with the best micro-F1."""
    scores, truth = scores[known], Y[known]
    candidates = _candidates(scores, truth)
    return candidates[_f1_at(candidates, scores, truth).argmax()]


def _per_label_thresholds(scores: Floats, Y: Bools, known: Bools) -> Floats:
    """Maximise each label's F1 plus a prior, which is the mean F1 of all labels at that threshold.

    A few true rows put a label's own peak anywhere, so the rarer it is, the more the prior counts.
    """
    candidates, n_true = _candidates(scores[known], Y[known]), (Y & known).sum(axis=0)
    candidates = candidates[:: -(-len(candidates) // _MOST_CANDIDATES)]
    labels = zip(scores.T, Y.T, known.T, strict=True)
    curves = np.array([_f1_at(candidates, column[rows], truth[rows]) for column, truth, rows in labels])
    prior = curves[n_true > 0].mean(axis=0)
    return candidates[(n_true[:, None] * curves + PRIOR_ROWS * prior).argmax(axis=1)]


def _candidates(scores: Floats, truth: Bools) -> Floats:
    """List, in descending order, the points halfway from each true entry's score to the next lower score.

    No other threshold can have a better F1.
    """
    values, true = np.unique(scores), np.unique(scores[truth])
    below = np.append(-np.inf, values)[np.searchsorted(values, true)]
    halfway = (below + true) / 2
    return np.where(halfway < true, halfway, below)[::-1]


def _f1_at(thresholds: Floats, scores: Floats, truth: Bools) -> Floats:
    """Compute the F1 of one vector of scores at each threshold."""

    def n_above(values: Floats) -> Ints:
        return len(values) - np.searchsorted(np.sort(values), thresholds, side="right")

    return 2 * n_above(scores[truth]) / np.maximum(n_above(scores) + truth.sum(), 1)
