"""The multi-label metrics but those of `merit`. docs/statistics.md defines them under both conventions.

A metric with nothing to average is NaN.
"""

import numpy as np

from reliab_cli.metrics.merit import f1_along
from reliab_cli.metrics.outcome import Outcome, mean_of_defined, ratio
from reliab_cli.utils.arrays import Bools, Floats, Ints


def one_error(outcome: Outcome) -> float:
    no_false_label_above = outcome.ranks.rank == outcome.ranks.hits
    return float(np.mean(outcome.row_sums(no_false_label_above) == 0))


def coverage(outcome: Outcome) -> float:
    worst = np.zeros(outcome.n_rows, dtype=np.int64)
    np.maximum.at(worst, outcome.ranks.row, outcome.ranks.rank)
    if outcome.mulan:
        return float(np.maximum(worst - 1, 0).mean() / outcome.n_labels)
    return float(worst.mean())


def ranking_loss(outcome: Outcome) -> float:
    inverted = outcome.row_sums(outcome.ranks.rank - outcome.ranks.hits)
    return float(ratio(inverted, outcome.n_true * (outcome.n_labels - outcome.n_true), 0.0).mean())


def precision_at(outcome: Outcome, k: int) -> float:
    """True labels among a row's top k, over k, even where there are fewer than k labels."""
    return float(_gains(outcome, np.ones(min(k, outcome.n_labels))).mean() / k)


def ndcg_at(outcome: Outcome, k: int) -> float:
    """Gains of 1 / log2(1 + rank) down to rank k, over the most that the row allows; 0 without labels."""
    worth = 1 / np.log2(np.arange(min(k, outcome.n_labels)) + 2)
    return float(ratio(_gains(outcome, worth), _worth_down_to(outcome.n_true, worth), 0.0).mean())


def macro_f1(outcome: Outcome) -> float:
    return float(f1_along(outcome, axis=0).mean())


def example_f1(outcome: Outcome) -> float:
    return float(f1_along(outcome, axis=1).mean())


def hamming_loss(outcome: Outcome) -> float:
    return float(np.mean(outcome.predictions != outcome.Y))


def subset_accuracy(outcome: Outcome) -> float:
    return float(np.mean((outcome.predictions == outcome.Y).all(axis=1)))


def macro_auc(outcome: Outcome) -> float:
    return mean_of_defined(_label_aucs(outcome))


def micro_auc(outcome: Outcome) -> float:
    return _auc(outcome.Y.ravel(), outcome.scores.ravel())


def per_label(outcome: Outcome) -> dict[str, Floats]:
    """Support (the number of true rows), precision, recall, F1 and AUC of each label."""
    support, predicted = outcome.Y.sum(axis=0), outcome.predictions.sum(axis=0)
    correct = (outcome.Y & outcome.predictions).sum(axis=0)
    when_undefined = (support + predicted == 0) * float(outcome.mulan)
    return {
        "support": support.astype(np.float64),
        "precision": ratio(correct, predicted, when_undefined),
        "recall": ratio(correct, support, when_undefined),
        "f1": f1_along(outcome, axis=0),
        "auc": _label_aucs(outcome),
    }


def _gains(outcome: Outcome, worth: Floats) -> Floats:
    """What each row's true labels earn, if rank r is worth `worth[r - 1]`. Tied labels share their ranks."""
    last, tied = outcome.ranks.rank, outcome.ranks.tied
    return outcome.row_sums((_worth_down_to(last, worth) - _worth_down_to(last - tied, worth)) / tied)


def _worth_down_to(ranks: Floats | Ints, worth: Floats) -> Floats:
    return np.append(0.0, worth.cumsum())[np.minimum(ranks, len(worth)).astype(np.intp)]


def _label_aucs(outcome: Outcome) -> Floats:
    return np.array([_auc(*label) for label in zip(outcome.Y.T, outcome.scores.T, strict=True)])


def _auc(truth: Bools, scores: Floats) -> float:
    """The share of (true, false) pairs in the right order; equal scores count half."""
    true, false = scores[truth], np.sort(scores[~truth])
    if not true.size or not false.size:
        return np.nan
    twice_below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return float(twice_below.sum() / (2 * true.size * false.size))
