"""The figures that `auto` reports of itself: its held-out predictions, and how they score."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from reliab_cli.estimators.multilabel.auto.blending import calibrated, fit_blend, fit_calibration
from reliab_cli.estimators.multilabel.auto.cross_validation import InnerFolds, ValidatedMember
from reliab_cli.estimators.multilabel.auto.members import MEMBERS
from reliab_cli.estimators.multilabel.auto.planning import declared_seconds
from reliab_cli.estimators.multilabel.common.fit_context import wants_own_figures
from reliab_cli.estimators.multilabel.common.unknown_labels import mask_of_rows
from reliab_cli.metrics.multilabel import average_precision, macro_f1, micro_f1
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.model_selection.thresholds import keeping_constants
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable
from reliab_cli.utils.shortlist import Shortlist
from reliab_cli.utils.threads import map_in_threads

_METRICS = {"average_precision": average_precision, "micro_f1": micro_f1, "macro_f1": macro_f1}
# The blend is fitted to the held-out rows. On random labels, that raises their average precision by .05 with
# 60 rows, and by .01 with 300 or 1,000. From this many on, the bias is within one set's sampling error.
_ENOUGH = 500


class HeldOut(NamedTuple):
    """Predictions of training rows, from which their own labels were withheld."""

    rows: Ints
    probabilities: Floats | Shortlist
    decisions: LabelTable


def honest_predictions(
    usual: HeldOut, inner: InnerFolds, validated: dict[str, ValidatedMember], n_groups: int, cut: str
) -> HeldOut:
    """Choose the predictions to report: the `usual` ones of the fitted blend, nested ones, or none."""
    if is_nested(inner, n_groups) and (nested := _nested(inner, validated, cut)):
        return HeldOut(usual.rows, *nested)
    if n_groups > 1 and len(usual.rows) >= _ENOUGH and (wants_own_figures() or n_groups >= _ENOUGH):
        return usual
    return HeldOut(usual.rows[:0], usual.probabilities[:0], usual.decisions[:0])


def is_nested(inner: InnerFolds, n_groups: int) -> bool:
    """Tell whether the figures need blends of their own, for which each member is fitted to each fold."""
    return wants_own_figures() and 1 < n_groups < _ENOUGH and len(inner.folds) >= 3


def _nested(
    inner: InnerFolds, validated: dict[str, ValidatedMember], cut: str
) -> tuple[Floats, Bools] | None:
    """Predict each fold with a blend that has not seen its labels. Return None if the budget runs out."""
    costs = [declared_seconds(name, member.effort, inner.plan.size) for name, member in validated.items()]
    scored = map_in_threads(
        lambda name: _nested_scores(inner, name, validated[name]), validated, costs, inner.at_once()
    )
    if len(by_member := list(filter(None, scored))) < len(validated):
        return None
    probabilities, decisions = [], []
    for fold, (train, held) in enumerate(inner.folds):
        first, second = _other_folds(inner, fold)
        labels = inner.labels(np.concatenate([first, second]))
        of_others, of_fold = [], []
        for name, scores in zip(validated, by_member, strict=True):
            others_terms, fold_terms = map(MEMBERS[name].terms, scores[fold])
            calibration, _ = fit_calibration(others_terms, *labels)
            of_others.append(calibrated(others_terms, calibration))
            of_fold.append(calibrated(fold_terms, calibration))
        blend = fit_blend(of_others, inner.priors([(second, first), (first, second)]), *labels, cut)
        probabilities.append(blend.probabilities(of_fold, inner.priors([(train, held)])))
        decisions.append(probabilities[-1] > keeping_constants(blend.thresholds, *inner.labels(train)))
    return np.vstack(probabilities), np.vstack(decisions)


def _other_folds(inner: InnerFolds, fold: int) -> list[Ints]:
    return [held for other, (_, held) in enumerate(inner.folds) if other != fold]


def _nested_scores(inner: InnerFolds, name: str, member: ValidatedMember) -> list[tuple[Floats, Floats]]:
    """Give, for each fold, a member's scores of the other folds and of the fold. None has seen its labels.

    The other folds' usual scores will not do, since they come from models that learnt from this fold. So the
    member is also fitted to each fold alone. A bagged member is instead fitted to the other folds together,
    at its least size. The list is empty if the budget leaves no time for these fits.
    """
    folds = range(len(inner.folds))
    sizes = [len(train if member.is_final else held) for train, held in inner.folds]
    effort = MEMBERS[name].efforts(inner.plan.size)[-1] if member.is_final else member.effort
    if not inner.plan.affords(name, effort, *sizes):
        return []

    def out_of_bag(fold: int) -> tuple[Floats, Floats]:
        model, others = inner.new_member(name, effort), np.concatenate(_other_folds(inner, fold))
        of_others = inner.fit_out_of_bag(model, others, np.arange(len(others)))
        return of_others, inner.scores(model, inner.folds[fold][1])

    def by_one_fold(fold: int) -> dict[int, Floats]:
        model = inner.fit(clone(member.model), inner.folds[fold][1])
        first, second = _other_folds(inner, fold)
        both = np.split(inner.scores(model, np.concatenate([first, second])), [len(first)])
        return dict(zip((other for other in folds if other != fold), both, strict=True))

    if member.is_final:
        return map_in_threads(out_of_bag, folds, at_once=inner.at_once(name))
    scores, nested = map_in_threads(by_one_fold, folds, at_once=inner.at_once(name)), []
    for fold in folds:
        first, second = (other for other in folds if other != fold)
        nested.append((np.vstack([scores[second][first], scores[first][second]]), member.scores[fold]))
    return nested


def held_out_figures(held_out: HeldOut, Y: LabelTable, known: Bools | None) -> dict[str, Any]:
    """Score the held-out predictions against the labels Y of all training rows. What is undefined is NaN."""
    rows, probabilities, decisions = held_out
    if not len(rows):
        by_label = {name: np.full(Y.shape[1], np.nan) for name in ("precision", "recall")}
        return {"n_rows": 0, **dict.fromkeys(_METRICS, np.nan), **by_label}
    outcome = Outcome(Y[rows], probabilities, decisions, DEFAULT_CONVENTION, mask_of_rows(known, rows))
    found = (outcome.Y * outcome.predictions).sum(axis=0)
    with np.errstate(invalid="ignore"):
        precision, recall = found / outcome.predictions.sum(axis=0), found / outcome.Y.sum(axis=0)
    overall = {name: metric(outcome) for name, metric in _METRICS.items()}
    return {"n_rows": len(rows), **overall, "precision": precision, "recall": recall}
