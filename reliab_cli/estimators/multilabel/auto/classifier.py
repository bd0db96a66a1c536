"""`auto`: a blend of models that suit the data, weighted and calibrated by their held-out scores."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import validate_data

from reliab_cli.estimators.constraints import POSITIVE, Rules, one_of
from reliab_cli.estimators.multilabel.auto.blending import (
    blend_terms,
    calibrated,
    fit_blend,
    label_log_odds,
)
from reliab_cli.estimators.multilabel.auto.cross_validation import InnerFolds, ValidatedMember
from reliab_cli.estimators.multilabel.auto.many_labels.effort import many_labels_cost
from reliab_cli.estimators.multilabel.auto.many_labels.shortlister import N_COEFFICIENTS, Shortlister
from reliab_cli.estimators.multilabel.auto.many_labels.sparse_labels import (
    as_sparse_labels,
    has_many_labels,
)
from reliab_cli.estimators.multilabel.auto.members import (
    MEMBERS,
    Params,
    as_record,
    check_record,
    from_record,
    new_member,
    scores_of,
    suited_members,
)
from reliab_cli.estimators.multilabel.auto.planning import (
    N_FOLDS,
    FixedPlan,
    Stopwatch,
    TimedPlan,
    declared_seconds,
    n_held_out_folds,
    validation_seconds,
    whole_seconds,
)
from reliab_cli.estimators.multilabel.auto.reported_figures import (
    HeldOut,
    held_out_figures,
    honest_predictions,
    is_nested,
)
from reliab_cli.estimators.multilabel.auto.rows import Blocks, Rows, check_blocks
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, draw_seed
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.self_tuning import check_groups
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    hides_only_whole_rows,
    mask_of_rows,
)
from reliab_cli.metrics.multilabel import average_precision
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.model_selection.thresholds import keeping_constants
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.progress_bar import progress_step, timed_step
from reliab_cli.utils.shortlist import MANY_LABELS, Shortlist
from reliab_cli.utils.threads import map_in_threads
from reliab_cli.utils.wording import counted

_MOST_HELD_OUT = 20_000
_TOO_FEW_ROWS, _FEW_ROWS = 5, 20


class AutoClassifier(MultiLabelClassifier):
    """A blend of kernel, linear and tree models that needs no choosing. Its probabilities are calibrated.

    Each member is tried on three folds of the training rows, and the forest out of bag. The held-out scores
    set the members' ridges and weights, the calibration and the threshold. Members with a weight are then
    fitted to all rows.

    With more than 1,000 labels, the members are "label-tree" and "neighbours", and y may stay sparse. They
    score only each row's 100 best labels, which `shortlist` returns. `members`, `fine_tune` or a row whose
    labels are only partly known brings back the usual members, which need dense tables of all labels.

    Parameters
    ----------
    budget : float, default=None
        Seconds on the wall that `fit` may take. The members then depend on the machine's pace. Without it,
        the model depends only on the data and the seed.
    cut : {"micro_f1", "macro_f1"}, default="micro_f1"
        One threshold for all labels, or one for each.
    members : str or list of str, default=None
        Those to try, of "weighted-kernel", "linear", "forest", "boosted" and "plain-kernel" and, for text,
        "text-ridge", "embedding-ridge" and "fine-tuned". By default, all that suit the data.
    fine_tune : bool, default=False
        Also train the data's encoder, as the member "fine-tuned".
    random_state : int, RandomState or None, default=None
        Draws the folds, and seeds the members.

    Attributes
    ----------
    weights_ : dict
        The weight of each member that was tried. They sum to 1.
    members_ : dict
        For each member with a weight above 0, its `params`, its fitted `state` and its `calibration`.
    shortlister_ : dict or None
        With more than 1,000 labels, the arrays of the two members. `members_` is then empty.
    correction_ : ndarray of shape (n_terms,)
        The logistic model that turns the members' weighted mean into the probability. It has four terms, and
        one more for each way in which a text is matched with the labels' names. With a `shortlister_`,
        it has 19.
    text_blocks_ : list of dict
        The `text_blocks` that `fit` was given.
    log_odds_ : ndarray of shape (n_labels,)
        How common each label is in the training rows.
    thresholds_ : ndarray of shape (n_labels,)
        A label is predicted where its probability exceeds this.
    held_out_ : dict
        Of the held-out rows: `n_rows`, `average_precision`, `micro_f1`, `macro_f1`, and arrays with each
        label's `precision` and `recall`. A figure with nothing to count is NaN. `n_rows` is 0 if no rows
        could be held out in a way that does not flatter, as when all are of one group.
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
    .. [1] The blend is this project's own. Its members rest on SciPy and scikit-learn.

    Examples
    --------
    >>> from reliab_cli import AutoClassifier, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = AutoClassifier(random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape, round(sum(model.weights_.values()), 6)
    ((393, 6), 1.0)
    """

    _holds_out_rows = True
    # Models of formats 1 to 3 were stored without these three.
    fine_tune = False
    text_blocks_: Blocks = ()
    shortlister_: dict[str, Any] | None = None
    _parameter_constraints: ClassVar[Rules] = {
        "budget": [POSITIVE, None],
        "cut": [one_of("micro_f1", "macro_f1")],
        "fine_tune": ["boolean"],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "correction_": ArraySpec("terms"),
        "log_odds_": ArraySpec("q"),
        "thresholds_": ArraySpec("q"),
        "support_": ArraySpec("q"),
        "rare_labels_": ArraySpec("rare", "q"),
    }

    def __init__(
        self,
        *,
        budget: float | None = None,
        cut: str = "micro_f1",
        members: str | Sequence[str] | None = None,
        fine_tune: bool = False,
        random_state: Any = None,
    ) -> None:
        self.budget = budget
        self.cut = cut
        self.members = members
        self.fine_tune = fine_tune
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.members is not None and not (self._given() and set(self._given()) <= MEMBERS.keys()):
            raise ValueError(
                f"The 'members' parameter must be some of {', '.join(MEMBERS)}. Got {self.members!r}."
            )

    def _given(self) -> list[str]:
        """List the members that the `members` parameter names, each once."""
        names = self.members if isinstance(self.members, list | tuple) else [self.members]
        return list(dict.fromkeys(map(str, names)))

    @property
    def _fine_tunes(self) -> bool:
        return self.fine_tune or "fine-tuned" in self._given()

    @property
    def _wanted_text_kinds(self) -> tuple[str, ...]:
        return ("ngrams", "names", *["tokens"] * self._fine_tunes)

    @property
    def _takes_sparse_labels(self) -> bool:
        return self.members is None and not self.fine_tune

    @property
    def _gives_shortlists(self) -> bool:
        return self.shortlister_ is not None

    def _names(self, size: Workload, blocks: Blocks = ()) -> list[str]:
        """List the members to try, in order."""
        names = suited_members(size, blocks) if self.members is None else self._given()
        # Fine-tuning takes far longer than all the others, so it gets what they leave of a budget.
        return [name for name in names if name != "fine-tuned"] + ["fine-tuned"] * self._fine_tunes

    def _cost(self, size: Workload) -> Cost:
        if size.n_labels > MANY_LABELS and self._takes_sparse_labels:
            return many_labels_cost(size, self.budget)
        return self._members_cost(size)

    def _members_cost(self, size: Workload) -> Cost:
        names, seconds, memory = self._names(size), 0.0, 0.0
        plan = FixedPlan(size, names)
        for name in names:
            if effort := plan.effort(name, is_needed=not seconds):
                seconds += whole_seconds(name, effort, size)
                memory = max(memory, MEMBERS[name].factory(**effort)._cost(size).bytes)
        return Cost(min(seconds, self.budget or seconds), memory + 2 * size.data_bytes)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        observed: ArrayLike | None = None,
        text_blocks: Blocks | None = None,
    ) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together. Entries of y where `observed` (n, q)
        is false are unknown, and play no part. `text_blocks` says which columns of X come from text: each has
        a `kind`, a `start` and a `stop`. `fit_model` and the commands supply it.
        """
        with timed_step(self.budget):
            if self._takes_sparse_labels and has_many_labels(y) and hides_only_whole_rows(observed):
                return self._fit_many_labels(X, y, groups, observed, list(text_blocks or ()))
            return self._fit_members(X, y, groups, observed, list(text_blocks or ()))

    def _fit_members(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, observed: ArrayLike | None, blocks: Blocks
    ) -> Self:
        self.shortlister_ = None
        elapsed = Stopwatch(self.budget)
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        check_groups(groups, len(Y))
        self.text_blocks_ = blocks
        check_blocks(blocks, features.shape[1], Y.shape[1])
        rows, seed = Rows(as_csr(features), blocks), draw_seed(self.random_state)
        size = Workload(len(Y), rows.table.shape[1], rows.table.nnz, tuple(Y.sum(axis=0).tolist()), len(Y))
        names, order = self._names(size, blocks), np.random.RandomState(seed).permutation(len(Y))
        _check_needs(names, blocks)

        def probe(name: str, effort: Params, n_rows: int) -> Floats:
            params, sample = effort | ({"ridge": 1.0} if MEMBERS[name].ridges else {}), order[:n_rows]
            model = new_member(name, params | {"random_state": seed}, blocks)
            model.fit(rows.seen_by(model)[sample], Y[sample], observed=mask_of_rows(known, sample))
            return scores_of(model, rows.seen_by(model)[sample[: n_rows // 2 + 1]])  # only its time counts

        average_precision(Outcome(Y[:1], Y[:1], None))  # its code loads before any time is planned
        plan = FixedPlan(size, names) if self.budget is None else TimedPlan(size, self.budget, elapsed, probe)
        used = np.sort(order[: plan.n_rows(names[0])])
        used_groups = used if groups is None else np.asarray(groups)[used]
        folds, n_groups = _folds(used_groups, seed), len(np.unique(used_groups))
        used_rows = rows if len(used) == len(Y) else Rows(rows.whole[used], blocks)
        inner = InnerFolds(used_rows, Y[used], mask_of_rows(known, used), used_groups, folds, plan, seed)
        trying, refitting, nesting = _progress_shares(plan.size, is_nested(inner, n_groups))
        with progress_step(trying):
            validated = (_try_in_turn if plan.is_timed else _try_together)(inner, names, n_groups)
            probabilities = self._blend(inner, validated, Y, known)
        with progress_step(refitting):
            self._refit(inner, validated)
        usual = HeldOut(used[inner.held_out_rows()], probabilities, probabilities > self.thresholds_)
        with progress_step(nesting):
            honest = honest_predictions(usual, inner, validated, n_groups, self.cut)
        self._held_out: tuple[Any, ...] = tuple(honest)  # skops can store it without trusting a class of ours
        self._score_held_out(Y, known)
        return self

    def _fit_many_labels(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, observed: ArrayLike | None, blocks: Blocks
    ) -> Self:
        elapsed = Stopwatch(self.budget)
        from reliab_cli.estimators.multilabel.auto.many_labels.training import train

        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        features, Y = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X), as_sparse_labels(y)
        check_blocks(blocks, features.shape[1], Y.shape[1])
        labelled, all_labels = np.arange(Y.shape[0]), Y
        if observed is not None and (known := check_observed(observed, Y.toarray())[1]) is not None:
            check_groups(groups, Y.shape[0])
            labelled, all_labels = np.flatnonzero(known[:, 0]), Y * known[:, :1]
            features, Y = features[labelled], Y[labelled]
            groups = None if groups is None else np.asarray(groups)[labelled]
        budget, seed = self.budget, draw_seed(self.random_state)
        time_left = None if budget is None else lambda: budget - elapsed()
        model, calibration, self.weights_, (held, *answers), n_used = train(
            features, Y, groups, blocks, self.cut, seed, time_left
        )
        self._held_out = (labelled[held], *answers)
        self.n_rows_ = n_used if n_used < len(labelled) else all_labels.shape[0]
        self.members_: dict[str, Any] = {}
        self.shortlister_, self.text_blocks_ = model.as_record(), blocks
        self.correction_, self.thresholds_ = calibration
        self.classes_ = np.tile([0, 1], (Y.shape[1], 1))
        self.log_odds_ = label_log_odds(Y, None)
        self._score_held_out(all_labels)
        return self

    def shortlist(self, X: ArrayLike) -> Shortlist:
        """Find each row's 100 best labels, without a table of all scores where there are over 1,000 labels.

        The result has three arrays (n, 100), best first: `labels`, their `scores`, and which are `decided`.
        """
        features = self._check_features(X)
        if self.shortlister_ is None:
            return Shortlist.of(scores := self._probabilities(features), scores > self.thresholds_)
        return self._shortlist(features)

    def _shortlist(self, X: Matrix) -> Shortlist:
        assert self.shortlister_
        return Shortlister.from_record(self.shortlister_).shortlist(X, self.correction_, self.thresholds_)

    def _blend(
        self, inner: InnerFolds, validated: dict[str, ValidatedMember], Y: Bools, known: Bools | None
    ) -> Floats:
        """Set the weights, the correction and the thresholds. Return the held-out probabilities."""
        of_members = [member.probabilities for member in validated.values()]
        priors = inner.priors(inner.folds)
        blend = fit_blend(of_members, priors, *inner.labels(inner.held_out_rows()), self.cut)
        self.weights_ = dict(zip(validated, blend.weights.tolist(), strict=True))
        self.correction_, self.log_odds_ = blend.correction, label_log_odds(inner.Y, inner.known)
        self.thresholds_ = keeping_constants(blend.thresholds, Y, known).clip(-1, 1)
        return blend.probabilities(of_members, priors)

    def _score_held_out(self, Y: ArrayLike, observed: ArrayLike | None = None) -> None:
        """Set `held_out_`, `support_` and `rare_labels_` from these labels (n, q) of the rows given to `fit`.

        A caller that trained on noisy labels calls this again with the true ones.
        """
        if self._gives_shortlists:
            rows, labels, scores, decided = self._held_out
            marked, best = as_sparse_labels(Y), Shortlist(labels, scores, decided, len(self.classes_))
            self.held_out_ = held_out_figures(HeldOut(rows, best, best.predictions()), marked, None)
            self.support_ = marked.sum(axis=0)
            is_found = self.held_out_["recall"] != 0  # most labels have no held-out row, and so NaN
        else:
            truth, known = check_observed(observed, np.asarray(Y, np.bool_))
            self.held_out_ = held_out_figures(HeldOut(*self._held_out), truth, known)
            self.support_ = truth.sum(axis=0)
            is_found = (self.held_out_["recall"] > 0) | (self.held_out_["n_rows"] == 0)
        self.rare_labels_ = np.flatnonzero(self.support_ < np.where(is_found, _TOO_FEW_ROWS, _FEW_ROWS))

    def _refit(self, inner: InnerFolds, validated: dict[str, ValidatedMember]) -> None:
        """Fit the members that have a weight to all rows, the heaviest first.

        A member for which there is no time left stays as it was on its last fold.
        """
        self.n_rows_ = len(inner.Y)
        inner.plan.release()
        names = sorted(filter(self.weights_.get, validated), key=lambda name: -self.weights_[name])

        def refit(name: str) -> Params:
            member = validated[name]
            if not member.is_final and inner.plan.affords(name, member.effort, self.n_rows_):
                member.model.fit(inner.X.seen_by(member.model), inner.Y, observed=inner.known)
            return as_record(member.model) | {"calibration": member.calibration}

        costs = [
            0 if validated[name].is_final else declared_seconds(name, validated[name].effort, inner.plan.size)
            for name in names
        ]
        self.members_ = dict(zip(names, map_in_threads(refit, names, costs, inner.at_once()), strict=True))

    def _probabilities(self, X: Matrix) -> Floats:
        if self._gives_shortlists:
            return self._shortlist(X).all_scores()
        rows, mean = Rows(as_csr(X), self.text_blocks_), np.zeros((X.shape[0], len(self.classes_)))
        for name, record in self.members_.items():
            model = from_record(name, record)
            terms = MEMBERS[name].terms(scores_of(model, rows.seen_by(model)))
            mean += self.weights_[name] * calibrated(terms, record["calibration"])
        return calibrated(blend_terms(mean, [self.log_odds_, *rows.name_matches()]), self.correction_)

    def _decide(self, X: Matrix) -> Bools:
        return self._probabilities(X) > self.thresholds_

    def _check_stored(self) -> None:
        super()._check_stored()
        if self.shortlister_ is not None:
            if len(self.correction_) != N_COEFFICIENTS:
                raise ValueError(f"correction_ has the wrong shape {self.correction_.shape}")
            Shortlister.from_record(self.shortlister_).check(self.n_features_in_, len(self.classes_))
            return
        weights = np.array([self.weights_[name] for name in self.members_], np.float64)
        if not ((weights > 0).all() and np.isclose(weights.sum(), 1)):
            raise ValueError("weights_ does not match the members")
        check_blocks(self.text_blocks_, self.n_features_in_, len(self.classes_))
        rows = Rows(sparse.csr_array((1, self.n_features_in_)), self.text_blocks_)
        if len(self.correction_) != 4 + len(rows.name_matches()):
            raise ValueError(f"correction_ has the wrong shape {self.correction_.shape}")
        for name, record in self.members_.items():
            check_record(name, record, rows, len(self.classes_))


def _check_needs(names: list[str], blocks: Blocks) -> None:
    """Refuse a member whose kind of text features the data lacks."""
    kinds = {None, *(block["kind"] for block in blocks)}
    if lacking := [name for name in names if MEMBERS[name].needs not in kinds]:
        what = "Fine-tuning" if lacking[0] == "fine-tuned" else f"The member {lacking[0]}"
        encoder = "" if lacking[0] == "text-ridge" else " and an encoder (--encoder NAME)"
        raise InputError(f"{what} needs a column of text (--text COLUMN){encoder}.")


def _folds(groups: Ints, seed: int) -> list[tuple[Ints, Ints]]:
    """Split the rows by their groups. A single group is split by rows, and a single row scores itself."""
    n_rows = len(groups)
    folds = inner_splits(n_rows, N_FOLDS, seed, check_groups(groups, n_rows)) or [
        (np.arange(1), np.arange(1))
    ]
    return [
        (train, held[:: -(-len(held) // _MOST_HELD_OUT)]) for train, held in folds[: n_held_out_folds(n_rows)]
    ]


def _progress_shares(size: Workload, is_nested: bool) -> list[float]:
    """Divide the time roughly among trying the members, their final fits, and the separate blends."""
    parts = [1 + 0.9 * n_held_out_folds(size.n_rows), 1.2, 2.5 * is_nested]
    return [part / sum(parts) for part in parts]


def _try_together(inner: InnerFolds, names: list[str], n_groups: int) -> dict[str, ValidatedMember]:
    """Try the members that a fixed plan allows, side by side. The first is always tried."""
    planned = {name: inner.plan.effort(name, is_needed=name == names[0]) for name in names}
    efforts = {name: effort for name, effort in planned.items() if effort}
    if "fine-tuned" in efforts:
        _announce_fine_tuning(inner, efforts["fine-tuned"], n_groups)
    costs = [validation_seconds(name, effort, inner.plan.size) for name, effort in efforts.items()]
    members = map_in_threads(lambda name: inner.try_member(name, efforts[name], True), efforts, costs)
    return {name: member for name, member in zip(efforts, members, strict=True) if member}


def _try_in_turn(inner: InnerFolds, names: list[str], n_groups: int) -> dict[str, ValidatedMember]:
    """Try one member after another, as far as the budget allows. The first is always tried."""
    validated: dict[str, ValidatedMember] = {}
    for name in names:
        if name == "fine-tuned" and is_nested(inner, n_groups):
            for other, tried in validated.items():
                for _ in inner.folds:  # the reported figures need these fits
                    inner.plan.reserve(other, tried.effort)
        effort = inner.plan.effort(name, is_needed=not validated)
        if effort and name == "fine-tuned":
            _announce_fine_tuning(inner, effort, n_groups)
        member = inner.try_member(name, effort, is_needed=not validated) if effort else None
        if member:
            validated[name] = member
            if not member.is_final:
                inner.plan.reserve(name, member.effort)
        elif name == "fine-tuned":
            warnings.warn(
                "The budget is too short to fine-tune the encoder, so auto goes on without.", stacklevel=3
            )
    return validated


def _announce_fine_tuning(inner: InnerFolds, effort: Params, n_groups: int) -> None:
    """Say how long all fits of the encoder will take, going by a few steps on this machine."""
    n_rows = sum(len(train) for train, _ in inner.folds) + len(inner.Y) * (1 + is_nested(inner, n_groups))
    model = new_member("fine-tuned", effort, inner.X.blocks)
    seconds = n_rows * model.seconds_for_a_row(inner.X.whole)
    length = counted(max(1, round(seconds)), "second") if seconds < 90 else f"{seconds / 60:.0f} minutes"
    print(f"Fine-tuning for {counted(model.n_epochs, 'epoch')} will take about {length}.", file=sys.stderr)
