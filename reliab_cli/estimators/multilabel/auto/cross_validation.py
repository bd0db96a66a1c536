"""Cross-validate `auto`'s members: choose each one's ridge, and calibrate its held-out scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.estimators.multilabel.auto.blending import calibrated, fit_calibration, label_log_odds
from reliab_cli.estimators.multilabel.auto.members import MEMBERS, Params, new_member, scores_of
from reliab_cli.estimators.multilabel.auto.planning import TUNING_ROWS, USUAL_RIDGES, FixedPlan
from reliab_cli.estimators.multilabel.auto.rows import Rows
from reliab_cli.estimators.multilabel.common.unknown_labels import mask_of_rows
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.progress_bar import progress_step
from reliab_cli.utils.threads import map_in_threads

_LARGEST_BAGGED_GROUP = 0.05  # of the rows


class ValidatedMember(NamedTuple):
    """A member after cross-validation."""

    effort: Params
    model: Any  # of the last fold, unless it is final
    is_final: bool  # it has been fitted to all rows, and scored them out of bag
    calibration: Floats
    scores: list[Floats]  # of each fold's held-out rows or, out of bag, of all at once
    probabilities: Floats  # of the held-out rows, fold after fold


class _Attempt(NamedTuple):
    """A member with one ridge, and its scores on the folds that it has been fitted to so far."""

    params: Params
    model: Any
    scores: list[Floats]  # of the first folds


@dataclass
class InnerFolds:
    """The training rows and their folds, on which every member is cross-validated."""

    X: Rows
    Y: Bools
    known: Bools | None
    groups: Ints
    folds: list[tuple[Ints, Ints]]
    plan: FixedPlan
    seed: int

    def held_out_rows(self, n_folds: int | None = None) -> Ints:
        """List the held-out rows of the first folds, fold after fold."""
        return np.concatenate([held for _, held in self.folds[:n_folds]])

    def labels(self, rows: Ints) -> tuple[Bools, Bools | None]:
        """Select these rows' labels, and which of them are known."""
        return self.Y[rows], mask_of_rows(self.known, rows)

    def priors(self, splits: list[tuple[Ints, Ints]]) -> list[Floats]:
        """Make the blend's priors for the held-out rows of these splits, split after split."""
        # A row's own labels must not show in how common they are.
        log_odds = [np.tile(label_log_odds(*self.labels(train)), (len(held), 1)) for train, held in splits]
        return [np.vstack(log_odds), *self.X.name_matches(np.concatenate([held for _, held in splits]))]

    def fit(self, model: Any, rows: Ints) -> Any:
        """Fit a member to these rows."""
        Y, known = self.labels(rows)
        return model.fit(self.X.seen_by(model)[rows], Y, observed=known)

    def scores(self, model: Any, rows: Ints) -> Floats:
        """Score these rows with a fitted member."""
        return scores_of(model, self.X.seen_by(model)[rows])

    def at_once(self, name: str | None = None) -> int | None:
        """Limit how many members, or how many fits of this one, run side by side.

        A budget needs each fit's own time, and PyTorch has one generator for all threads.
        """
        return 1 if self.plan.is_timed or name == "fine-tuned" else None

    def can_score_out_of_bag(self, name: str) -> bool:
        """Tell whether one fit to all rows can score them. Large groups would make its trees too unlike."""
        largest = np.unique(self.groups, return_counts=True)[1].max()
        return MEMBERS[name].is_bagged and largest <= _LARGEST_BAGGED_GROUP * len(self.groups)

    def fit_out_of_bag(self, model: Any, rows: Ints, scored: Ints) -> Floats:
        """Fit a bagged member to these rows, and score those at the positions `scored` among them."""
        return model.fit_out_of_bag(
            self.X.seen_by(model)[rows], *self.labels(rows), self.groups[rows], scored
        )

    def try_member(self, name: str, effort: Params, is_needed: bool) -> ValidatedMember | None:
        """Score the held-out rows with a member, or return None if the time runs out.

        A member that is needed drops the remaining folds instead, for all members.
        """
        if is_final := self.can_score_out_of_bag(name):
            model, everything = self.new_member(name, effort), np.arange(len(self.Y))
            all_scores = self.plan.timed(
                name,
                effort,
                len(self.Y),
                lambda: self.fit_out_of_bag(model, everything, self.held_out_rows()),
            )
            attempt: _Attempt | None = _Attempt({}, model, [all_scores])
        else:
            attempt = _FoldFits(self, name, effort).cross_validate(is_needed)
        if attempt is None:
            return None
        terms = MEMBERS[name].terms(np.vstack(attempt.scores))
        calibration, _ = fit_calibration(terms, *self.labels(self.held_out_rows()))
        probabilities = calibrated(terms, calibration)
        return ValidatedMember(effort, attempt.model, is_final, calibration, attempt.scores, probabilities)

    def new_member(self, name: str, params: Params) -> Any:
        """Build an unfitted member."""
        return new_member(name, params | {"random_state": self.seed}, self.X.blocks)


class _FoldFits:
    """The fits of one member to the folds."""

    def __init__(self, inner: InnerFolds, name: str, effort: Params) -> None:
        self.inner, self.name, self.effort, self.member = inner, name, effort, MEMBERS[name]
        n_held_out = np.cumsum([len(held) for _, held in inner.folds])
        n_tuning = min(int(np.searchsorted(n_held_out, TUNING_ROWS)) + 1, len(inner.folds))
        self._n_tuning_folds = n_tuning if self.member.ridges else 0
        self._paths: dict[int, Callable[[float], tuple[Any, Floats]]] = {}  # by the fold

    def cross_validate(self, is_needed: bool) -> _Attempt | None:
        """Choose the ridge, and fit every fold with it."""
        inner, ridges = self.inner, self.member.ridges
        attempt = _Attempt({"ridge": ridges[self.member.first_ridge]} if ridges else {}, None, [])
        if inner.plan.is_timed:
            attempt = self._extended(attempt, 1)
        if ridges and self._affords(1, True):
            attempt = self._with_best_ridge(attempt)
        self._paths.clear()
        while (done := len(attempt.scores)) < len(inner.folds):
            if self._affords(done, is_needed):
                attempt = self._extended(attempt, done + 1 if inner.plan.is_timed else len(inner.folds))
            elif is_needed:
                inner.folds = inner.folds[:done]
            else:
                return None
        return attempt

    def _affords(self, first: int, with_final_fit: bool) -> bool:
        """Tell whether there is time for the folds from this one on."""
        sizes = [len(train) for train, _ in self.inner.folds[first:]] + [len(self.inner.Y)] * with_final_fit
        return self.inner.plan.affords(self.name, self.effort, *sizes)

    def _extended(self, attempt: _Attempt, n_folds: int) -> _Attempt:
        """Fit and score further folds, until the attempt has `n_folds` of them."""
        if not (folds := range(len(attempt.scores), n_folds)):
            return attempt
        n_fits = len(self.inner.folds) + (USUAL_RIDGES - 1) * self._n_tuning_folds
        with progress_step(len(folds) / n_fits):
            at_once = self.inner.at_once(self.name)
            fits = map_in_threads(partial(self._fit_fold, attempt.params), folds, at_once=at_once)
        return _Attempt(attempt.params, fits[-1][0], attempt.scores + [scores for _, scores in fits])

    def _fit_fold(self, params: Params, fold: int) -> tuple[Any, Floats]:
        """Fit one fold. Return the model, and its scores of the held-out rows."""
        if fold in self._paths:
            return self._paths[fold](params["ridge"])
        inner, (train, held) = self.inner, self.inner.folds[fold]
        model = inner.new_member(self.name, self.effort | params)

        def work() -> tuple[Any, Floats]:
            if fold < self._n_tuning_folds and hasattr(model, "_ridge_path"):
                X = inner.X.seen_by(model)
                self._paths[fold] = model._ridge_path(X[train], *inner.labels(train), X[held])
                return self._paths[fold](params["ridge"])
            return model, inner.scores(inner.fit(model, train), held)

        return inner.plan.timed(self.name, self.effort, len(train), work)

    def _with_best_ridge(self, attempt: _Attempt) -> _Attempt:
        """Try larger and then smaller ridges, for as long as the calibrated log loss falls."""
        member, labels = self.member, self.inner.labels(self.inner.held_out_rows(self._n_tuning_folds))

        def loss_of(attempt: _Attempt) -> float:
            return fit_calibration(member.terms(np.vstack(attempt.scores)), *labels)[1]

        best = first = self._extended(attempt, self._n_tuning_folds)
        least = loss_of(first)
        for ridges in (member.ridges[member.first_ridge + 1 :], member.ridges[: member.first_ridge][::-1]):
            for ridge in ridges:
                if not self._affords(0, True):
                    return best
                rival = self._extended(_Attempt({"ridge": ridge}, None, []), self._n_tuning_folds)
                if (loss := loss_of(rival)) >= least:
                    break
                best, least = rival, loss
            if best is not first:
                break
        return best
