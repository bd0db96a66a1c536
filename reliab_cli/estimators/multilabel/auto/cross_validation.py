"""Cross-validate `auto`'s members: choose each one's ridge, and calibrate its held-out scores."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.estimators.multilabel.auto.blending import calibrated, fit_calibration, label_log_odds
from reliab_cli.estimators.multilabel.auto.members import MEMBERS, Params, new_member, scores_of
from reliab_cli.estimators.multilabel.auto.planning import TUNING_ROWS, FixedPlan
from reliab_cli.estimators.multilabel.auto.rows import Rows
from reliab_cli.estimators.multilabel.common.unknown_labels import mask_of_rows
from reliab_cli.utils.arrays import Bools, Floats, Ints


class ValidatedMember(NamedTuple):
    """A member after cross-validation."""

    effort: Params
    model: Any  # of the last fold
    calibration: Floats
    scores: list[Floats]  # of each fold's held-out rows
    probabilities: Floats  # of the held-out rows, fold after fold


class _Attempt(NamedTuple):
    """A member with one ridge, and its scores on the folds that it has been fitted to so far."""

    model: Any
    scores: list[Floats]  # of the first folds


@dataclass
class InnerFolds:
    """The training rows and their folds, on which every member is cross-validated."""

    X: Rows
    Y: Bools
    known: Bools | None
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

    def try_member(self, name: str, effort: Params, is_needed: bool) -> ValidatedMember | None:
        """Cross-validate a member, or return None if the time runs out.

        A member that is needed drops the remaining folds instead, for all members.
        """
        member = MEMBERS[name]
        params = {**effort, "random_state": self.seed}
        params |= {"ridge": member.ridges[member.first_ridge]} if member.ridges else {}
        attempt = self._extended(name, effort, _Attempt(new_member(name, params, self.X.blocks), []), 1)
        if member.ridges and self.plan.affords(name, effort, *self._sizes(1), len(self.Y)):
            attempt = self._with_best_ridge(name, effort, attempt)
        while (done := len(attempt.scores)) < len(self.folds):
            if self.plan.affords(name, effort, *self._sizes(done), *[len(self.Y)] * is_needed):
                attempt = self._extended(name, effort, attempt, done + 1)
            elif is_needed:
                self.folds = self.folds[:done]
            else:
                return None
        terms = member.terms(np.vstack(attempt.scores))
        calibration, _ = fit_calibration(terms, *self.labels(self.held_out_rows()))
        return ValidatedMember(
            effort, attempt.model, calibration, attempt.scores, calibrated(terms, calibration)
        )

    def _sizes(self, first: int) -> list[int]:
        """Count the training rows of each fold from this one on."""
        return [len(train) for train, _ in self.folds[first:]]

    def _extended(self, name: str, effort: Params, attempt: _Attempt, n_folds: int) -> _Attempt:
        """Fit and score further folds, until the attempt has `n_folds` of them."""
        for train, held in self.folds[len(attempt.scores) : n_folds]:

            def work(train: Ints = train, held: Ints = held) -> Floats:
                return self.scores(self.fit(attempt.model, train), held)

            attempt.scores.append(self.plan.timed(name, effort, len(train), work))
        return attempt

    def _with_best_ridge(self, name: str, effort: Params, attempt: _Attempt) -> _Attempt:
        """Try larger and then smaller ridges, for as long as the calibrated log loss falls."""
        member, n_held_out = MEMBERS[name], np.cumsum([len(held) for _, held in self.folds])
        n_folds = min(int(np.searchsorted(n_held_out, TUNING_ROWS)) + 1, len(self.folds))
        another_and_the_rest = [*self._sizes(0), len(self.Y)]

        def loss_of(attempt: _Attempt) -> float:
            scores = np.vstack(self._extended(name, effort, attempt, n_folds).scores)
            return fit_calibration(member.terms(scores), *self.labels(self.held_out_rows(n_folds)))[1]

        best, least = attempt, loss_of(attempt)
        for ridges in (member.ridges[member.first_ridge + 1 :], member.ridges[: member.first_ridge][::-1]):
            for ridge in ridges:
                if not self.plan.affords(name, effort, *another_and_the_rest):
                    return best
                rival = _Attempt(member.factory(**attempt.model.get_params() | {"ridge": ridge}), [])
                if (loss := loss_of(rival)) >= least:
                    break
                best, least = rival, loss
            if best is not attempt:
                break
        return best
