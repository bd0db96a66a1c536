"""The figures that `auto` reports of itself: its held-out predictions, and how they score."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from reliab_cli.estimators.multilabel.auto.blending import calibrated, fit_blend, fit_calibration
from reliab_cli.estimators.multilabel.auto.cross_validation import InnerFolds, ValidatedMember
from reliab_cli.estimators.multilabel.auto.members import MEMBERS
from reliab_cli.estimators.multilabel.common.unknown_labels import mask_of_rows
from reliab_cli.metrics.multilabel import average_precision, macro_f1, micro_f1
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.model_selection.thresholds import keeping_constants
from reliab_cli.utils.arrays import Bools, Floats, Ints

_METRICS = {"average_precision": average_precision, "micro_f1": micro_f1, "macro_f1": macro_f1}
# The blend is fitted to the held-out rows. On random labels, that raises their average precision by .05 with
# 60 rows, by .02 with 300 and by .01 with 1,000. From this many on, the bias is within the sampling error.
_ENOUGH = 500


class HeldOut(NamedTuple):
    """Predictions of training rows, from which their own labels were withheld."""

    rows: Ints
    probabilities: Floats
    decisions: Bools


def honest_predictions(
    usual: HeldOut, inner: InnerFolds, validated: dict[str, ValidatedMember], n_groups: int, cut: str
) -> HeldOut:
    """Choose the predictions to report: the `usual` ones of the fitted blend, nested ones, or none."""
    if is_nested(inner, n_groups) and (nested := _nested(inner, validated, cut)):
        return HeldOut(usual.rows, *nested)
    if n_groups > 1 and len(usual.rows) >= _ENOUGH:
        return usual
    return HeldOut(usual.rows[:0], usual.probabilities[:0], usual.decisions[:0])


def is_nested(inner: InnerFolds, n_groups: int) -> bool:
    """Tell whether the figures need blends of their own, for which each member is fitted to each fold."""
    return 1 < n_groups < _ENOUGH and len(inner.folds) >= 3


def _nested(
    inner: InnerFolds, validated: dict[str, ValidatedMember], cut: str
) -> tuple[Floats, Bools] | None:
    """Predict each fold with a blend that has not seen its labels. Return None if the budget runs out.

    The other folds' usual scores will not do for fitting that blend, since they come from members that learnt
    from this fold. So each member is also fitted to each fold alone, and scores the others.
    """
    folds = [held for _, held in inner.folds]
    pairs = [
        (first, second) for first in range(len(folds)) for second in range(len(folds)) if first != second
    ]
    scores = {}
    for name, member in validated.items():
        if not inner.plan.affords(name, member.effort, *map(len, folds)):
            return None
        models = [inner.fit(clone(member.model), rows) for rows in folds]
        scores[name] = {
            (first, second): inner.scores(models[first], folds[second]) for first, second in pairs
        }
    probabilities, decisions = [], []
    for fold, (train, held) in enumerate(inner.folds):
        others = [pair for pair in pairs if fold not in pair]
        labels = inner.labels(np.concatenate([folds[second] for _, second in others]))
        of_others, of_fold = [], []
        for name, member in validated.items():
            terms = MEMBERS[name].terms(np.vstack([scores[name][pair] for pair in others]))
            calibration, _ = fit_calibration(terms, *labels)
            of_others.append(calibrated(terms, calibration))
            of_fold.append(calibrated(MEMBERS[name].terms(member.scores[fold]), calibration))
        priors = inner.priors([(folds[first], folds[second]) for first, second in others])
        blend = fit_blend(of_others, priors, *labels, cut)
        probabilities.append(blend.probabilities(of_fold, inner.priors([(train, held)])))
        decisions.append(probabilities[-1] > keeping_constants(blend.thresholds, *inner.labels(train)))
    return np.vstack(probabilities), np.vstack(decisions)


def held_out_figures(held_out: HeldOut, Y: Bools, known: Bools | None) -> dict[str, Any]:
    """Score the held-out predictions against the labels Y of all training rows. What is undefined is NaN."""
    rows, probabilities, decisions = held_out
    if not len(rows):
        by_label = {name: np.full(Y.shape[1], np.nan) for name in ("precision", "recall")}
        return {"n_rows": 0, **dict.fromkeys(_METRICS, np.nan), **by_label}
    outcome = Outcome(Y[rows], probabilities, decisions, DEFAULT_CONVENTION, mask_of_rows(known, rows))
    found = (outcome.Y & outcome.predictions).sum(axis=0)
    with np.errstate(invalid="ignore"):
        precision, recall = found / outcome.predictions.sum(axis=0), found / outcome.Y.sum(axis=0)
    overall = {name: metric(outcome) for name, metric in _METRICS.items()}
    return {"n_rows": len(rows), **overall, "precision": precision, "recall": recall}
