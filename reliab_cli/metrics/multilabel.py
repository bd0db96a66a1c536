"""The multi-label metrics. docs/statistics.md defines them under each convention.

Only known entries count. A metric with nothing to average is NaN.
"""

import numpy as np

from reliab_cli.metrics.outcome import Outcome, mean_of_defined, ratio
from reliab_cli.numerics.label_tables import count_true
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.shortlist import Shortlist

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
    correct, n_true = count_true(Y * predictions, axis), count_true(Y, axis)
    f1 = ratio(2 * correct, n_true + count_true(predictions, axis), _EMPTY_F1[outcome.convention])
    # What is skipped depends on the truth alone, so that all methods are averaged over the same things.
    counted = n_true if outcome.convention == "skip-undefined" else outcome.n_known(axis)
    return np.where(np.equal(counted, 0), np.nan, f1)


def hamming_loss(outcome: Outcome) -> float:
    return float(ratio(count_true(outcome.predictions != outcome.Y, None), outcome.n_known(None), np.nan))


def subset_accuracy(outcome: Outcome) -> float:
    is_right = count_true(outcome.predictions != outcome.Y, axis=1) == 0
    return mean_of_defined(is_right[outcome.n_known(axis=1) > 0])


def macro_auc(outcome: Outcome) -> float:
    return mean_of_defined(_label_aucs(outcome))


def micro_auc(outcome: Outcome) -> float:
    Y, scores, known = outcome.Y, outcome.scores, outcome.observed
    if not isinstance(scores, Shortlist):
        return _auc(scores, Y, ~Y if known is None else known & ~Y)
    is_true, is_listed, n_true = scores.lookup(Y), scores.labels >= 0, int(outcome.n_true.sum())
    unlisted_true = n_true - int(is_true.sum())
    unlisted_false = int(outcome.n_known(None)) - int(is_listed.sum()) - unlisted_true
    return _auc(scores.scores, is_true, is_listed & ~is_true, unlisted_true, unlisted_false)


def mean_ap(outcome: Outcome) -> float:
    """Average over the labels the precision of the rows down to each true one. Equal scores enter at once."""
    without_true_rows = 0.0 if outcome.convention == "scikit-learn" else np.nan
    precisions = np.full(outcome.n_labels, np.nan)
    for label, (scores, is_true, is_false) in enumerate(outcome.by_label()):
        true, false = np.sort(scores[is_true]), np.sort(scores[is_false])
        if true.size:
            hits, misses = (each.size - np.searchsorted(each, true) for each in (true, false))
            precisions[label] = np.mean(hits / (hits + misses))
        elif false.size:
            precisions[label] = without_true_rows
    return mean_of_defined(precisions)


def per_label(outcome: Outcome) -> dict[str, Floats]:
    """Compute each label's support (its number of true rows), precision, recall, F1 and AUC."""
    return per_label_decisions(outcome) | {"auc": _label_aucs(outcome)}


def per_label_decisions(outcome: Outcome) -> dict[str, Floats]:
    """Compute those figures of `per_label` that need no scores."""
    support, predicted = outcome.Y.sum(axis=0), outcome.predictions.sum(axis=0)
    correct, f1 = (outcome.Y * outcome.predictions).sum(axis=0), f1_along(outcome, axis=0)
    # Where precision or recall is 0 / 0, it follows F1: so never predicting a label that occurs scores 0.
    return {
        "support": support.astype(np.float64),
        "precision": ratio(correct, predicted, f1),
        "recall": ratio(correct, support, f1),
        "f1": f1,
    }


def _gains(outcome: Outcome, discounts: Floats) -> Floats:
    """Sum `discounts[rank - 1]` over each row's true labels. Tied labels get the mean over their ranks."""
    last, tied = outcome.ranks.rank, outcome.ranks.tied
    return outcome.row_sums((_total_down_to(last, discounts) - _total_down_to(last - tied, discounts)) / tied)


def _total_down_to(ranks: Floats | Ints, discounts: Floats) -> Floats:
    return np.append(0.0, discounts.cumsum())[np.minimum(ranks, len(discounts)).astype(np.intp)]


def _label_aucs(outcome: Outcome) -> Floats:
    return np.array([_auc(*label) for label in outcome.by_label()])


def _auc(scores: Floats, is_true: Bools, is_false: Bools, last_true: int = 0, last_false: int = 0) -> float:
    """Compute the fraction of (true, false) pairs that are in the right order. Equal scores count half.

    last_true, last_false: the numbers of further entries, which tie below all these.
    """
    true, false = scores[is_true], np.sort(scores[is_false])
    if not (n_pairs := (true.size + last_true) * (false.size + last_false)):
        return np.nan
    twice_below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return (int(twice_below.sum()) + (2 * true.size + last_true) * last_false) / (2 * n_pairs)
