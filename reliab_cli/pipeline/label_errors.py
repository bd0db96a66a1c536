"""Find the labels that disagree most with a model's scores: a model's worst errors, or the data's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.pipeline.decisions import joined_tags
from reliab_cli.pipeline.quality import ScoredRows
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError

REVIEW_HEADINGS = ["label", "given", "score"]
ERROR_HEADINGS = ["true", "predicted", "missed", "extra"]
_MOST_CALIBRATED = 500_000  # entries; two numbers are learnt from them


def review(
    trainer: Any, data: MultiLabelData, n_folds: int | None, warn: Callable[[str], object]
) -> tuple[pd.DataFrame, int]:
    """List the training labels that are less likely than their opposite, the worst row's first.

    Returns the table and the number of rows that it names. The `Trainer` comes as Any, since its module
    imports this one by way of the model.
    """
    if (scored := trainer.held_out_scores(data, n_folds, warn)) is None:
        raise InputError(
            f"{data.name}: no row can be held out, as all are of one group. Check --group and --id."
        )
    log_odds = _log_odds_of_error(scored)
    rows, labels = np.nonzero(log_odds > 0)
    order = np.lexsort((-log_odds[rows, labels], rows, -_log_loss(log_odds)[rows]))
    rows, labels = rows[order], labels[order]
    names = np.array(data.label_names, dtype=object)[labels]
    cells = names, scored.Y[rows, labels].astype(np.int64), scored.scores[rows, labels]
    return _table(data, scored.rows[rows], REVIEW_HEADINGS, cells), len(np.unique(rows))


def wrong_rows(scored: ScoredRows, data: MultiLabelData) -> pd.DataFrame:
    """List the rows with a missed or an extra label, the worst first, with their texts."""
    missed, extra = scored.missed, scored.wrongly_set
    rows = np.flatnonzero((missed | extra).any(axis=1))
    rows = rows[np.argsort(-_log_loss(_log_odds_of_error(scored))[rows], kind="stable")]
    tags = [
        joined_tags(each[rows], data.label_names) for each in (scored.Y, scored.predictions, missed, extra)
    ]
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


def _log_loss(log_odds: Floats) -> Floats:
    return np.logaddexp(0, log_odds).sum(axis=1)


def _log_odds_of_error(scored: ScoredRows) -> Floats:
    """Compute the log odds that each label is the opposite of what is given; -inf where it is unknown.

    Shares, votes and margins are no probabilities, so one logistic curve is first fitted to all the scores.
    """
    from sklearn.linear_model import LogisticRegression

    scores, known = scored.scores, scored.known
    if scores.min() >= 0 and scores.max() <= 1:
        scores = logit(scores.clip(1e-4, 1 - 1e-4))
    finite = scores[np.isfinite(scores)]
    scores = scores.clip(finite.min(initial=0), finite.max(initial=0))
    some = np.random.RandomState(0).permutation(np.flatnonzero(known))[:_MOST_CALIBRATED]
    values, truth = scores.ravel()[some], scored.Y.ravel()[some]
    if truth.any() and not truth.all() and (spread := values.std()):
        curve = LogisticRegression(C=100).fit((values[:, None] - values.mean()) / spread, truth)
        scores = (scores - values.mean()) / spread * curve.coef_.item() + curve.intercept_.item()
    return np.where(known, np.where(scored.Y, -scores, scores), -np.inf)
