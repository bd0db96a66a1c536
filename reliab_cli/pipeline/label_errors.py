"""Find the labels that disagree most with a model's scores: a model's worst errors, or the data's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit, logsumexp

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.pipeline.decisions import joined_tags
from reliab_cli.pipeline.quality import ScoredRows
from reliab_cli.utils.arrays import Floats, Ints

REVIEW_HEADINGS = ["label", "given", "score"]
ERROR_HEADINGS = ["true", "predicted", "missed", "extra"]
_MOST_CALIBRATED = 200_000  # entries; at most four numbers are learnt from them
_PRIORS = np.log([0.2, 0.15, 0.65])  # that a row's fault is an extra label, a missing one, or a swap
_NEVER = -1e3  # log odds


def doubtful_labels(scored: ScoredRows, data: MultiLabelData) -> tuple[pd.DataFrame, int]:
    """List the labels that are probably wrong, the worst row's first, and count the rows.

    A row is ranked by the odds that its labels came from others by one fault: an extra label, a missing one,
    or a swap. Summing its log loss instead would put first the rows that merely have many labels.
    """
    Y, known, log_odds = scored.Y, scored.known, _calibrated(scored, [_scaled_scores(scored)])
    alone = _odds_of_error(scored, log_odds)
    # Whether a label is extra or missing also shows in the row's other labels.
    is_only = Y.sum(axis=1, keepdims=True) == Y
    in_context = _odds_of_error(
        scored, _calibrated(scored, [log_odds, _cooccurrence(scored, log_odds), is_only])
    )
    extra, missing, swapped_in, swapped_out = (
        np.where(side, odds, _NEVER) for odds in (in_context, alone) for side in (Y, ~Y)
    )
    n_set, n_unset = Y.sum(axis=1), (known & ~Y).sum(axis=1)
    # Each fault is one of so many that could have befallen the true labels.
    faults = _PRIORS[:, None] + [
        logsumexp(extra, axis=1) - np.log(n_unset + 1),
        logsumexp(missing, axis=1) - np.log(n_set + 1),
        logsumexp(swapped_in, axis=1) + logsumexp(swapped_out, axis=1) - np.log((n_set * n_unset).clip(1)),
    ]
    likeliest, is_doubtful, evidence = faults.argmax(axis=0), alone > 0, np.zeros(len(Y))
    for fault, odds in ((0, extra), (1, missing), (2, swapped_in), (2, swapped_out)):
        rows = np.flatnonzero(likeliest == fault)
        is_doubtful[rows, odds[rows].argmax(axis=1)] = True
        evidence[rows] += odds[rows].max(axis=1)
    rows, labels = np.nonzero(is_doubtful & (evidence > 0)[:, None])
    order = np.lexsort((-alone[rows, labels], rows, -logsumexp(faults, axis=0)[rows]))
    rows, labels = rows[order], labels[order]
    names = np.array(data.label_names, dtype=object)[labels]
    cells = names, Y[rows, labels].astype(np.int64), scored.scores[rows, labels]
    return _table(data, scored.rows[rows], REVIEW_HEADINGS, cells), len(np.unique(rows))


def wrong_rows(scored: ScoredRows, data: MultiLabelData) -> pd.DataFrame:
    """List the rows with a missed or an extra label, the worst first, with their texts."""
    missed, extra = scored.missed, scored.wrongly_set
    rows = np.flatnonzero((missed | extra).any(axis=1) | scored.is_foreign)
    odds = _odds_of_error(scored, _calibrated(scored, [_scaled_scores(scored)]))
    rows = rows[np.argsort(-np.logaddexp(0, odds[rows]).sum(axis=1), kind="stable")]  # by log loss
    tags = [
        joined_tags(each[rows], data.label_names) for each in (scored.Y, scored.predictions, missed, extra)
    ]
    for place in np.flatnonzero(scored.is_foreign[rows]):
        tags[0][place] = tags[2][place] = scored.foreign_tags[rows[place]]  # true, and missed
    texts = [[column[at] for at in scored.rows[rows]] for column in data.texts]
    return _table(data, scored.rows[rows], [*ERROR_HEADINGS, *data.text_names], [*tags, *texts])


def _table(data: MultiLabelData, rows: Ints, headings: list[str], columns: Sequence[object]) -> pd.DataFrame:
    """Put the ids in front, or else the rows' numbers from 1. A user's heading gives way to ours."""
    first = rows + 1 if data.ids is None else pd.Series([data.ids[at] for at in rows], dtype=str)
    id_name, names = "row" if data.ids is None else data.id_name or "id", []
    for name in [*headings, id_name]:
        while name in names:
            name += "_"
        names.append(name)
    return pd.DataFrame(dict(zip([names[-1], *names[:-1]], [first, *columns], strict=True)))


def _odds_of_error(scored: ScoredRows, log_odds: Floats) -> Floats:
    """Turn the log odds of each label into those of the opposite of its given value."""
    return np.where(scored.known, np.where(scored.Y, -log_odds, log_odds), _NEVER)


def _scaled_scores(scored: ScoredRows) -> Floats:
    """Map probabilities, votes or margins to real numbers with a standard deviation of 1."""
    scores = scored.scores
    if scores.min() >= 0 and scores.max() <= 1:
        scores = logit(scores.clip(1e-4, 1 - 1e-4))
    finite = scores[np.isfinite(scores)]
    scores = scores.clip(finite.min(initial=0), finite.max(initial=0))
    return (scores - scores.mean()) / (scores.std() or 1)


def _calibrated(scored: ScoredRows, terms: Sequence[np.ndarray]) -> Floats:
    """Compute each label's log odds by one logistic model of these terms, each (n, q), for all labels."""
    from sklearn.linear_model import LogisticRegression

    some = np.random.RandomState(0).permutation(np.flatnonzero(scored.known))[:_MOST_CALIBRATED]
    truth = scored.Y.ravel()[some]
    if truth.all() or not truth.any():
        return np.where(scored.Y, -_NEVER, _NEVER)
    model = LogisticRegression(C=10, max_iter=1000).fit(
        np.column_stack([term.ravel()[some] for term in terms]), truth
    )
    return sum(weight * term for weight, term in zip(model.coef_[0], terms, strict=True)) + model.intercept_


def _cooccurrence(scored: ScoredRows, log_odds: Floats) -> Floats:
    """Measure how much more often than its scores expect each label goes with the row's other labels.

    It is the sum of log(observed / expected) over those labels, each counted without the row itself.
    """
    Y, expected, total = scored.Y, expit(log_odds) * scored.known, np.zeros(scored.Y.shape)
    for label in range(Y.shape[1]):
        rows = np.flatnonzero(Y[:, label])
        ratios = (Y[rows].sum(axis=0) - Y[rows] + 1) / (expected[rows].sum(axis=0) - expected[rows] + 1)
        ratios[:, label] = 1
        total[rows] += np.log(ratios)
    return total
