"""Find the labels that disagree most with a model's scores: a model's worst errors, or the data's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit, logsumexp

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.numerics.label_tables import sparse_labels, true_positions
from reliab_cli.pipeline.decisions import joined_tags
from reliab_cli.pipeline.quality import Entries, ScoredRows
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.shortlist import Shortlist

REVIEW_HEADINGS = ["label", "given", "score"]
ERROR_HEADINGS = ["true", "predicted", "missed", "extra"]
_MOST_CALIBRATED = 200_000  # entries; at most four numbers are learnt from them
_PRIORS = np.log([0.2, 0.15, 0.65])  # that a row's fault is an extra label, a missing one, or a swap
_NEVER = -1e3  # log odds
_MOST_LISTED, _MOST_OTHERS = 50, 20  # of a shortlist, and of the given labels that are not among those


def doubtful_labels(scored: ScoredRows, data: MultiLabelData) -> tuple[pd.DataFrame, int]:
    """List the labels that are probably wrong, the worst row's first, and count the rows.

    A row is ranked by the odds that its labels came from others by one fault: an extra label, a missing one,
    or a swap. Summing its log loss instead would put first the rows that merely have many labels.
    """
    entries, is_sample = _entries_to_check(scored)
    Y, known, log_odds = (
        entries.is_true,
        entries.is_known,
        _calibrated(entries, is_sample, [_scaled_scores(entries)]),
    )
    alone = _odds_of_error(entries, log_odds)
    # Whether a label is extra or missing also shows in the row's other labels.
    is_only = Y.sum(axis=1, keepdims=True) == Y
    in_context = _odds_of_error(
        entries,
        _calibrated(entries, is_sample, [log_odds, _cooccurrence(entries, is_sample, log_odds), is_only]),
    )
    n_set, n_unset = Y.sum(axis=1), (known & ~Y).sum(axis=1)
    if isinstance(scored.scores, Shortlist):
        # Among thousands most true labels are unlikely. One is in doubt only as far as it would be likelier
        # as a draw from the other rows' labels, which clears those too rare to have been learnt.
        counts = scored.Y.sum(axis=0)
        log_shares = Y * np.log((counts[entries.labels] - 0.5).clip(0.5) / max(counts.sum(), 1))
        alone, in_context = alone + log_shares, in_context + log_shares
        n_unset = np.ones_like(n_unset)
    extra, missing, swapped_in, swapped_out = (
        np.where(side, odds, _NEVER) for odds in (in_context, alone) for side in (Y, ~Y)
    )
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
    names = np.array(data.label_names, dtype=object)[entries.labels[rows, labels]]
    cells = names, Y[rows, labels].astype(np.int64), entries.scores[rows, labels]
    return _table(data, scored.rows[rows], REVIEW_HEADINGS, cells), len(np.unique(rows))


def wrong_rows(scored: ScoredRows, data: MultiLabelData) -> pd.DataFrame:
    """List the rows with a missed or an extra label, the worst first, with their texts."""
    missed, extra = scored.missed, scored.wrongly_set
    rows = np.flatnonzero(((missed + extra).sum(axis=1) > 0) | scored.is_foreign)
    entries, is_sample = _entries_to_check(scored)
    odds = _odds_of_error(entries, _calibrated(entries, is_sample, [_scaled_scores(entries)]))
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


def _entries_to_check(scored: ScoredRows) -> tuple[Entries, Bools]:
    """Gather the labels that may be wrong: all or, with shortlists, each row's best and then its given ones.

    Also mark the known entries that are there whether they are true or not, since only those can be learnt
    from. A given label that is not listed gets the row's lowest score, which is the most that it can have.
    """
    entries = scored.entries
    if not isinstance(best := scored.scores, Shortlist):
        return entries, entries.is_known
    is_best = np.arange(best.labels.shape[1]) < _MOST_LISTED
    others = sparse_labels(scored.Y) > best.table_of(entries.is_true & is_best)
    n_others = np.diff(others.indptr)[:, None]
    places = np.arange(min(n_others.max(), _MOST_OTHERS))
    is_given = places < n_others
    given = others.indices[np.where(is_given, others.indptr[:-1, None] + places, 0)]
    scores = np.zeros(given.shape)
    for place in places:
        is_it = best.labels == given[:, [place]]
        scores[:, place] = np.where(is_it, best.scores, best.scores[:, -1:]).max(axis=1)
    added = given, scores, is_given, is_given
    parts: list[Any] = [np.hstack([own[:, is_best], more]) for own, more in zip(entries, added, strict=True)]
    return Entries(*parts), np.hstack([entries.is_known[:, is_best], np.zeros_like(is_given)])


def _odds_of_error(entries: Entries, log_odds: Floats) -> Floats:
    """Turn the log odds of each label into those of the opposite of its given value."""
    return np.where(entries.is_known, np.where(entries.is_true, -log_odds, log_odds), _NEVER)


def _scaled_scores(entries: Entries) -> Floats:
    """Map probabilities, votes or margins to real numbers with a standard deviation of 1."""
    scores = entries.scores
    if scores.min() >= 0 and scores.max() <= 1:
        scores = logit(scores.clip(1e-4, 1 - 1e-4))
    finite = scores[np.isfinite(scores)]
    scores = scores.clip(finite.min(initial=0), finite.max(initial=0))
    return (scores - scores.mean()) / (scores.std() or 1)


def _calibrated(entries: Entries, is_sample: Bools, terms: Sequence[np.ndarray]) -> Floats:
    """Compute each entry's log odds by one logistic model of these terms, for all labels."""
    from sklearn.linear_model import LogisticRegression

    some = np.random.RandomState(0).permutation(np.flatnonzero(is_sample))[:_MOST_CALIBRATED]
    truth = entries.is_true.ravel()[some]
    if truth.all() or not truth.any():
        return np.where(entries.is_true, -_NEVER, _NEVER)
    model = LogisticRegression(C=10, max_iter=1000).fit(
        np.column_stack([term.ravel()[some] for term in terms]), truth
    )
    return sum(weight * term for weight, term in zip(model.coef_[0], terms, strict=True)) + model.intercept_


def _cooccurrence(entries: Entries, is_sample: Bools, log_odds: Floats) -> Floats:
    """Measure how much more often than its scores expect each label goes with the row's other labels.

    It is the sum of log(observed / expected) over those labels, each counted without the row itself.
    """
    labels, Y, n_labels = entries.labels, entries.is_true, entries.labels.max() + 1
    counted, total = (Y & is_sample, expit(log_odds) * is_sample), np.zeros(Y.shape)
    rows_by_label = sparse.csr_array((Y[Y], (labels[Y], np.nonzero(Y)[0])), (n_labels, len(Y)))
    for label, rows in enumerate(true_positions(rows_by_label)):
        beside = labels[rows]
        seen, due = (np.bincount(beside.ravel(), each[rows].ravel())[beside] - each[rows] for each in counted)
        total[rows] += np.where(beside == label, 0, np.log((seen + 1) / (due + 1)))
    return total
