"""`auto`: members that suit the data, weighed, calibrated and cut by their held-out scores."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from reliab_cli.estimators.constraints import POSITIVE, Rules, one_of
from reliab_cli.estimators.multilabel.auto.blending import (
    blend_terms,
    calibrated,
    fit_correction,
    fit_weights,
    label_log_odds,
)
from reliab_cli.estimators.multilabel.auto.members import (
    MEMBERS,
    Params,
    as_record,
    check_record,
    from_record,
    scores_of,
    suited_members,
)
from reliab_cli.estimators.multilabel.auto.planning import (
    N_FOLDS,
    FixedPlan,
    Stopwatch,
    TimedPlan,
    n_held_out_folds,
    whole_seconds,
)
from reliab_cli.estimators.multilabel.auto.trials import InnerFolds, MemberTrial
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, draw_seed
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored import Layout
from reliab_cli.metrics.merit import average_precision, f1_along, micro_f1
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.model_selection.inner_splits import held_out_folds
from reliab_cli.model_selection.thresholds import keeping_constants, learn_thresholds
from reliab_cli.numerics.design import as_csr
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_MOST_HELD_OUT = 20_000
_TOO_FEW_ROWS, _FEW_ROWS = 5, 20


class AutoClassifier(MultiLabelClassifier):
    """A blend of kernel, linear and tree models that needs no choosing. Its probabilities are calibrated.

    Each member is tried on three folds of the training rows. Their held-out scores set the members' ridges
    and weights, the calibration and the cut. The members with a weight are then fitted to all rows.

    Parameters
    ----------
    budget : float, default=None
        Seconds on the wall that `fit` may take. The members then depend on the machine's pace. Without it,
        the model depends only on the data and the seed.
    cut : {"micro_f1", "macro_f1"}, default="micro_f1"
        One threshold for all labels, or one for each.
    members : str or list of str, default=None
        Those to try, of "weighted-kernel", "linear", "forest", "boosted" and "plain-kernel". By default, all
        that suit the data's size and sparsity.
    random_state : int, RandomState or None, default=None
        Draws the folds, and seeds the members.

    Attributes
    ----------
    weights_ : dict
        The weight of each member that was tried. They sum to 1.
    members_ : dict
        For each member with a weight above 0, its `params`, its fitted `state` and its `calibration`.
    correction_ : ndarray of shape (4,)
        The logistic model that turns the members' weighted mean into the probability.
    log_odds_ : ndarray of shape (n_labels,)
        How common each label is in the training rows.
    thresholds_ : ndarray of shape (n_labels,)
        A label is predicted where its probability exceeds this.
    held_out_ : dict
        Of the held-out rows: `n_rows`, `average_precision`, `micro_f1`, `macro_f1`, and arrays with each
        label's `precision` and `recall`. A figure with nothing to count is NaN.
    support_ : ndarray of shape (n_labels,)
        The training rows that have each label.
    rare_labels_ : ndarray of shape (n_rare,)
        The labels too rare to learn: under 5 rows, or under 20 of which none was found when held out.
    n_rows_ : int
        The rows that were used. Only a tight budget leaves some out.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] The blend is this project's own. Its members rest on SciPy, scikit-learn and LightGBM.

    Examples
    --------
    >>> from reliab_cli import AutoClassifier, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = AutoClassifier(random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape, round(sum(model.weights_.values()), 6)
    ((393, 6), 1.0)
    """

    _holds_out_rows = True
    _parameter_constraints: ClassVar[Rules] = {
        "budget": [POSITIVE, None],
        "cut": [one_of("micro_f1", "macro_f1")],
        "random_state": ["random_state"],
    }
    _layout: ClassVar[dict[str, Layout]] = {
        "correction_": Layout("4"),
        "log_odds_": Layout("q"),
        "thresholds_": Layout("q"),
        "support_": Layout("q"),
        "rare_labels_": Layout("rare", "q"),
    }

    def __init__(
        self,
        *,
        budget: float | None = None,
        cut: str = "micro_f1",
        members: str | Sequence[str] | None = None,
        random_state: Any = None,
    ) -> None:
        self.budget = budget
        self.cut = cut
        self.members = members
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.members is not None and not (self._given() and set(self._given()) <= MEMBERS.keys()):
            raise ValueError(
                f"The 'members' parameter must be some of {', '.join(MEMBERS)}. Got {self.members!r}."
            )

    def _given(self) -> list[str]:
        names = self.members if isinstance(self.members, list | tuple) else [self.members]
        return list(dict.fromkeys(map(str, names)))

    def _names(self, size: Workload) -> list[str]:
        return suited_members(size) if self.members is None else self._given()

    def _cost(self, size: Workload) -> Cost:
        names, seconds, memory = self._names(size), 0.0, 0.0
        plan = FixedPlan(size, names)
        for name in names:
            if effort := plan.effort(name, is_needed=not seconds):
                seconds += whole_seconds(name, effort, size)
                memory = max(memory, MEMBERS[name].factory(**effort)._cost(size).bytes)
        return Cost(min(seconds, self.budget or seconds), memory + 2 * size.data_bytes)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        elapsed = Stopwatch()
        features, Y = self._check_training_rows(X, y)
        check_consistent_length(Y, groups)
        rows, seed = as_csr(features), draw_seed(self.random_state)
        size = Workload(len(Y), rows.shape[1], rows.nnz, tuple(Y.sum(axis=0).tolist()), len(Y))
        names, order = self._names(size), np.random.RandomState(seed).permutation(len(Y))

        def probe(name: str, effort: Params, n_rows: int) -> Floats:
            params = effort | ({"ridge": 1.0} if MEMBERS[name].ridges else {})
            model = (
                MEMBERS[name]
                .factory(**params, random_state=seed)
                .fit(rows[order[:n_rows]], Y[order[:n_rows]])
            )
            return scores_of(model, rows[order[-(n_rows // 2 + 1) :]])

        average_precision(Outcome(Y[:1], Y[:1], None))  # its code loads before any time is planned
        plan = FixedPlan(size, names) if self.budget is None else TimedPlan(size, self.budget, elapsed, probe)
        used = np.sort(order[: plan.n_rows(names[0])])
        folds = _folds(len(used), seed, None if groups is None else np.asarray(groups)[used])
        inner = InnerFolds(rows if len(used) == len(Y) else rows[used], Y[used], folds, plan, seed)
        trials = _try_members(inner, names)
        probabilities = self._blend(inner, trials)
        self._cut(probabilities, inner.held_out_labels(), Y)
        self._refit(inner, trials)
        return self

    def _blend(self, inner: InnerFolds, trials: dict[str, MemberTrial]) -> Floats:
        """Set the weights and the correction, and give the held-out probabilities."""
        Y, probabilities = inner.held_out_labels(), [trial.probabilities for trial in trials.values()]
        weights = fit_weights(probabilities, Y)
        self.weights_ = dict(zip(trials, weights.tolist(), strict=True))
        # A row's own labels must not show in how common they are.
        log_odds = [np.tile(label_log_odds(inner.Y[train]), (len(held), 1)) for train, held in inner.folds]
        terms = blend_terms(np.tensordot(weights, probabilities, 1), np.vstack(log_odds))
        self.correction_, self.log_odds_ = fit_correction(terms, Y), label_log_odds(inner.Y)
        return calibrated(terms, self.correction_)

    def _cut(self, probabilities: Floats, held_out: Bools, Y: Bools) -> None:
        thresholds = learn_thresholds(probabilities, held_out, self.cut)
        if self.cut == "micro_f1" and held_out.any():
            # For calibrated scores the best cut is half the best F1, whose height is steadier than its place.
            thresholds[:] = micro_f1(Outcome(held_out, probabilities, probabilities > thresholds)) / 2
        self.thresholds_ = keeping_constants(thresholds, Y).clip(-1, 1)
        outcome = Outcome(held_out, probabilities, probabilities > self.thresholds_)
        found = (held_out & outcome.predictions).sum(axis=0)
        with np.errstate(invalid="ignore"):
            precision, recall = found / outcome.predictions.sum(axis=0), found / held_out.sum(axis=0)
        self.held_out_ = {
            "n_rows": len(held_out),
            "average_precision": average_precision(outcome),
            "micro_f1": micro_f1(outcome),
            "macro_f1": float(f1_along(outcome, axis=0).mean()),
            "precision": precision,
            "recall": recall,
        }
        self.support_ = Y.sum(axis=0)
        self.rare_labels_ = np.flatnonzero(self.support_ < np.where(found, _TOO_FEW_ROWS, _FEW_ROWS))

    def _refit(self, inner: InnerFolds, trials: dict[str, MemberTrial]) -> None:
        """The weightiest first. One for which there is no time left stays as it was on its last fold."""
        self.members_, self.n_rows_ = {}, len(inner.Y)
        inner.plan.release()
        for name in sorted(filter(self.weights_.get, trials), key=lambda name: -self.weights_[name]):
            effort, model, calibration, _ = trials[name]
            if inner.plan.affords(name, effort, self.n_rows_):
                model.fit(inner.X, inner.Y)
            self.members_[name] = as_record(model) | {"calibration": calibration}

    def _confidences(self, X: Matrix) -> Floats:
        rows, mean = as_csr(X), np.zeros((X.shape[0], len(self.classes_)))
        for name, record in self.members_.items():
            terms = MEMBERS[name].terms(scores_of(from_record(name, record), rows))
            mean += self.weights_[name] * calibrated(terms, record["calibration"])
        return calibrated(blend_terms(mean, self.log_odds_), self.correction_)

    def _decide(self, X: Matrix) -> Bools:
        return self._confidences(X) > self.thresholds_

    def _check_stored(self) -> None:
        super()._check_stored()
        weights = np.array([self.weights_[name] for name in self.members_], np.float64)
        if not ((weights > 0).all() and np.isclose(weights.sum(), 1)):
            raise ValueError("weights_ does not match the members")
        for name, record in self.members_.items():
            check_record(name, record, self.n_features_in_, len(self.classes_))


def _folds(n_rows: int, seed: int, groups: Ints | None) -> list[tuple[Ints, Ints]]:
    folds = held_out_folds(n_rows, N_FOLDS, seed, groups)[: n_held_out_folds(n_rows)]
    if not folds:  # a single row can only be tried on itself
        return [(np.arange(1), np.arange(1))]
    return [(train, held[:: -(-len(held) // _MOST_HELD_OUT)]) for train, held in folds]


def _try_members(inner: InnerFolds, names: list[str]) -> dict[str, MemberTrial]:
    trials: dict[str, MemberTrial] = {}
    for name in names:
        effort = inner.plan.effort(name, is_needed=not trials)
        if effort and (trial := inner.try_member(name, effort, is_needed=not trials)):
            trials[name] = trial
            inner.plan.reserve(name, effort)
    return trials
