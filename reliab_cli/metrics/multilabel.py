"""The multi-label metrics. docs/statistics.md defines them under each convention.

Only known entries count. A metric with nothing to average is NaN.
"""

import numpy as np

from reliab_cli.metrics.outcome import Outcome, mean_of_defined, ratio
from reliab_cli.utils.arrays import Bools, Floats, Ints

# The F1 of a row or a label that has no true and no predicted entry.
_EMPTY_F1 = {"skip-undefined": np.nan, "mulan": 1.0, "scikit-learn": 0.0}


def one_error(outcome: Outcome) -> float:
    no_false_label_above = outcome.ranks.rank == outcome.ranks.hits
    return outcome.mean_over_ranked_rows(outcome.row_sums(no_false_label_above) == 0)


def coverage(outcome: Outcome) -> float:
    worst = np.zeros(outcome.n_rows, dtype=np.int64)
    np.maximum.at(worst, outcome.ranks.row, outcome.ranks.rank)
    if outcome.convention == "scikit-learn":
        return outcome.mean_over_ranked_rows(worst)
    steps = np.maximum(worst - 1, 0)
    if outcome.observed is None:  # dividing once keeps equal totals exactly equal, as rank tests need
        return outcome.mean_over_ranked_rows(steps) / outcome.n_labels
    return outcome.mean_over_ranked_rows(ratio(steps, outcome.n_known(axis=1), np.nan))


def ranking_loss(outcome: Outcome) -> float:
    inverted = outcome.row_sums(outcome.ranks.rank - outcome.ranks.hits)
    pairs = outcome.n_true * (outcome.n_known(axis=1) - outcome.n_true)
    return outcome.mean_over_ranked_rows(ratio(inverted, pairs, 0.0))


def average_precision(outcome: Outcome) -> float:
    precisions = outcome.row_sums(outcome.ranks.hits / outcome.ranks.rank)
    without_labels = 1.0 if outcome.convention == "scikit-learn" else np.nan
    return outcome.mean_over_ranked_rows(ratio(precisions, outcome.n_true, without_labels))


def precision_at(outcome: Outcome, k: int) -> float:
    """Count the true labels among a row's top k, and divide by k even where there are fewer labels."""
    return outcome.mean_over_ranked_rows(_gains(outcome, np.ones(min(k, outcome.n_labels)))) / k


def ndcg_at(outcome: Outcome, k: int) -> float:
    """Sum 1 / log2(1 + rank) over the true labels down to rank k, and divide by the row's best such sum."""
    discounts = 1 / np.log2(np.arange(min(k, outcome.n_labels)) + 2)
    ideal = _total_down_to(outcome.n_true, discounts)
    return outcome.mean_over_ranked_rows(ratio(_gains(outcome, discounts), ideal, 0.0))


def macro_f1(outcome: Outcome) -> float:
    return mean_of_defined(f1_along(outcome, axis=0))


def micro_f1(outcome: Outcome) -> float:
    return float(f1_along(outcome, axis=None))


def example_f1(outcome: Outcome) -> float:
    return mean_of_defined(f1_along(outcome, axis=1))


def f1_along(outcome: Outcome, axis: int | None) -> Floats:
    """Compute the F1 of each label (axis 0), of each row (axis 1) or of the pooled counts (None)."""
    Y, predictions = outcome.Y, outcome.predictions
    correct, n_true = np.count_nonzero(Y & predictions, axis=axis), np.count_nonzero(Y, axis=axis)
    f1 = ratio(2 * correct, n_true + np.count_nonzero(predictions, axis=axis), _EMPTY_F1[outcome.convention])
    # What is skipped depends on the truth alone, so that all methods are averaged over the same things.
    counted = n_true if outcome.convention == "skip-undefined" else outcome.n_known(axis)
    return np.where(np.equal(counted, 0), np.nan, f1)


def hamming_loss(outcome: Outcome) -> float:
    return float(ratio(np.count_nonzero(outcome.predictions != outcome.Y), outcome.n_known(None), np.nan))


def subset_accuracy(outcome: Outcome) -> float:
    is_right = (outcome.predictions == outcome.Y).all(axis=1)
    return mean_of_defined(is_right[outcome.n_known(axis=1) > 0])


def macro_auc(outcome: Outcome) -> float:
    return mean_of_defined(_label_aucs(outcome))


def micro_auc(outcome: Outcome) -> float:
    return _auc(outcome.scores, outcome.Y, _known_false(outcome))


def mean_ap(outcome: Outcome) -> float:
    """Average over the labels the precision of the rows down to each true one. Equal scores enter at once."""
    without_true_rows = 0.0 if outcome.convention == "scikit-learn" else np.nan
    precisions = np.full(outcome.n_labels, np.nan)
    for label, is_false in enumerate(_known_false(outcome).T):
        scores = outcome.scores[:, label]
        true, false = np.sort(scores[outcome.Y[:, label]]), np.sort(scores[is_false])
        if true.size:
            hits, misses = (each.size - np.searchsorted(each, true) for each in (true, false))
            precisions[label] = np.mean(hits / (hits + misses))
        elif false.size:
            precisions[label] = without_true_rows
    return mean_of_defined(precisions)


def per_label(outcome: Outcome) -> dict[str, Floats]:
    """Compute each label's support (its number of true rows), precision, recall, F1 and AUC."""
    support, predicted = outcome.Y.sum(axis=0), outcome.predictions.sum(axis=0)
    correct, f1 = (outcome.Y & outcome.predictions).sum(axis=0), f1_along(outcome, axis=0)
    # Where precision or recall is 0 / 0, it follows F1: so never predicting a label that occurs scores 0.
    return {
        "support": support.astype(np.float64),
        "precision": ratio(correct, predicted, f1),
        "recall": ratio(correct, support, f1),
        "f1": f1,
        "auc": _label_aucs(outcome),
    }


def _gains(outcome: Outcome, discounts: Floats) -> Floats:
    """Sum `discounts[rank - 1]` over each row's true labels. Tied labels get the mean over their ranks."""
    last, tied = outcome.ranks.rank, outcome.ranks.tied
    return outcome.row_sums((_total_down_to(last, discounts) - _total_down_to(last - tied, discounts)) / tied)


def _total_down_to(ranks: Floats | Ints, discounts: Floats) -> Floats:
    return np.append(0.0, discounts.cumsum())[np.minimum(ranks, len(discounts)).astype(np.intp)]


def _known_false(outcome: Outcome) -> Bools:
    return ~outcome.Y if outcome.observed is None else outcome.observed & ~outcome.Y


def _label_aucs(outcome: Outcome) -> Floats:
    columns = zip(outcome.scores.T, outcome.Y.T, _known_false(outcome).T, strict=True)
    return np.array([_auc(*label) for label in columns])


def _auc(scores: Floats, is_true: Bools, is_false: Bools) -> float:
    """Compute the fraction of (true, false) pairs that are in the right order. Equal scores count half."""
    true, false = scores[is_true], np.sort(scores[is_false])
    if not true.size or not false.size:
        return np.nan
    twice_below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return float(twice_below.sum() / (2 * true.size * false.size))
