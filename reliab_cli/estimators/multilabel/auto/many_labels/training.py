"""Fit the label trees and the neighbours, once without the held-out rows and once to all rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.calibration import (
    Calibration,
    calibrate,
    member_weights,
)
from reliab_cli.estimators.multilabel.auto.many_labels.effort import (
    ENOUGH_HELD_OUT,
    MOST_HELD_OUT,
    N_FOLDS,
    usual_trees,
)
from reliab_cli.estimators.multilabel.auto.many_labels.features import RowScaling
from reliab_cli.estimators.multilabel.auto.many_labels.neighbours import NeighbourIndex
from reliab_cli.estimators.multilabel.auto.many_labels.shortlister import Candidates, Shortlister, row_blocks
from reliab_cli.estimators.multilabel.auto.many_labels.tree_growing import grow_trees
from reliab_cli.estimators.multilabel.auto.rows import Blocks
from reliab_cli.estimators.multilabel.common.self_tuning import check_groups
from reliab_cli.model_selection.inner_splits import Split, inner_splits
from reliab_cli.model_selection.thresholds import keeping_constants
from reliab_cli.numerics.label_tables import count_true
from reliab_cli.utils.arrays import Ints, Matrix
from reliab_cli.utils.progress_bar import progress_step
from reliab_cli.utils.shortlist import SHORTLIST_LENGTH
from reliab_cli.utils.threads import map_in_threads

# Of the time that is left of a budget: for timing the members, for a fold's fit, for its answers, and for
# the last fit.
_PROBE_SHARE, _FOLD_SHARE, _ANSWER_SHARE, _FINAL_SHARE = 0.1, 0.35, 0.2, 0.85
_FEWEST_ROWS = 100


class Trained(NamedTuple):
    shortlister: Shortlister
    calibration: Calibration
    weights: dict[str, float]
    held_out: tuple[Any, ...]  # the rows, and the labels, scores and decisions of their shortlists
    n_rows: int


class _Answers(NamedTuple):
    rows: Ints
    candidates: Candidates


class _Fitter:
    """Fits the members to some of the rows, and keeps track of how many rows the time that is left allows."""

    def __init__(
        self, X: Matrix, Y: sparse.csr_array, blocks: Blocks, seed: int, time_left: Callable[[], float] | None
    ) -> None:
        self.X, self.Y, self.seed, self._time_left = X, Y, seed, time_left
        self._scaling = RowScaling.learn(X, blocks, seed)
        self._n_trees = usual_trees(int(np.count_nonzero(count_true(Y, axis=0))))
        self._timings: list[tuple[int, float]] = []  # the rows of each fit, and its seconds for a tree

    def time_left(self) -> float:
        return self._time_left() if self._time_left else np.inf

    def plan(self, shuffled: Ints) -> None:
        """Time one tree on growing samples, and grow fewer trees if a budget needs that."""
        if not self._time_left:
            return
        usual, self._n_trees, size = self._n_trees, 1, _FEWEST_ROWS
        self.fit(shuffled[:2])  # the solver loads
        self._timings.clear()
        self.fit(shuffled[:size])
        while 4 * size <= min(len(shuffled) / 3, self.affordable_rows(_PROBE_SHARE)):
            self.fit(shuffled[: (size := 4 * size)])
        self._n_trees = int(np.clip(self.affordable_rows(_FOLD_SHARE) // len(shuffled), 1, usual))

    def affordable_rows(self, share: float) -> int:
        """Count the rows that a fit can learn from in this share of the time that is left."""
        if not self._timings:
            return self.Y.shape[0]
        (n_rows, seconds), allowed = self._timings[-1], share * self.time_left() / self._n_trees
        pace, (n_fewer, earlier) = seconds / n_rows, min(self._timings)
        if allowed > seconds and n_rows >= 2 * n_fewer:
            # Much of a small fit's time goes to the labels, so further rows cost less than the first.
            pace = max((seconds - earlier) / (n_rows - n_fewer), pace / 2)
        return max(0, int(n_rows + (allowed - seconds) / pace))

    def fit(self, rows: Ints) -> Shortlister:
        before, rows = self.time_left(), np.sort(rows)
        scaled, Y = self._scaling.scaled(self.X, rows), self.Y[rows]
        index = NeighbourIndex.build(scaled, Y, self._scaling.dense_positions, self.seed)
        trees = grow_trees(scaled, Y, self._n_trees, self.seed)
        if self._time_left:
            self._timings.append((len(rows), max(before - self.time_left(), 1e-6) / self._n_trees))
        return Shortlister(self._scaling, trees, index, count_true(Y, axis=0) / len(rows))

    def answer(self, model: Shortlister, rows: Ints) -> _Answers:
        """Find the candidates of as many of the rows as there is time for."""
        blocks, until = row_blocks(len(rows), self.X), self.time_left() * (1 - _ANSWER_SHARE)

        def answer_block(block: slice) -> _Answers | None:
            if block.start and self.time_left() < until:
                return None
            return _Answers(rows[block], model.candidates(self.X[rows[block]]))

        return _joined([each for each in map_in_threads(answer_block, blocks) if each])


def train(
    X: Matrix,
    Y: sparse.csr_array,
    groups: Any,
    blocks: Blocks,
    cut: str,
    seed: int,
    time_left: Callable[[], float] | None = None,
) -> Trained:
    """Learn from X (n, d) and the labels Y (n, q). With a budget, `time_left` tells its remaining seconds."""
    n_rows, fitter = Y.shape[0], _Fitter(X, Y, blocks, seed, time_left)
    random, numbered = np.random.default_rng(seed), check_groups(groups, n_rows)
    shuffled, folds = random.permutation(n_rows), list(_folds(n_rows, numbered, seed))
    with progress_step(0):
        fitter.plan(shuffled)

    model, n_used, answers = None, 0, list[_Answers]()
    for learnt, held in folds:
        if answers and fitter.affordable_rows(_FOLD_SHARE) < n_rows:
            break
        learnt = random.permutation(learnt)[: max(_FEWEST_ROWS, fitter.affordable_rows(_FOLD_SHARE))]
        model = None  # two models would not fit where one does
        with progress_step(0.8 / (len(folds) + 1)):
            model, n_used = fitter.fit(learnt), len(learnt)
        with progress_step(0.2 / len(folds)):
            answers.append(fitter.answer(model, random.permutation(held)[:MOST_HELD_OUT]))

    rows, candidates = _joined(answers) if answers else (shuffled[:0], None)
    correction, thresholds = calibrate(candidates, Y[rows], cut)
    # The folds of a single group serve the calibration, but their scores would flatter.
    is_one_group = groups is not None and len(np.unique(np.asarray(groups))) == 1
    held_out = _reported([] if is_one_group else answers, Y, numbered, cut, seed)
    weights = member_weights(candidates, correction)

    n_final = min(n_rows, fitter.affordable_rows(_FINAL_SHARE))
    if model is None or n_final > n_used:
        model, n_used = None, max(1, n_final)
        with progress_step(0.8 / (len(folds) + 1)):
            model = fitter.fit(shuffled[:n_used])
    thresholds = keeping_constants(thresholds, Y).clip(-1, 1)  # for probabilities, ±1 decides as ±inf does
    return Trained(model, Calibration(correction, thresholds), weights, held_out, n_used)


def _folds(n_rows: int, groups: Ints | None, seed: int) -> Iterator[Split]:
    """Yield folds until enough rows are held out."""
    n_held = 0
    for learnt, held in inner_splits(n_rows, N_FOLDS, seed, groups):
        yield learnt, held
        if (n_held := n_held + len(held)) >= ENOUGH_HELD_OUT:
            return


def _joined(parts: list[_Answers]) -> _Answers:
    rows, candidates = zip(*parts, strict=True)
    return _Answers(np.concatenate(rows), Candidates.joined(list(candidates)))


def _reported(
    folds: list[_Answers], Y: sparse.csr_array, groups: Ints | None, cut: str, seed: int
) -> tuple[Any, ...]:
    """Answer each half of a fold with a calibration that is fitted to the other half alone.

    The other folds will not do for that, since their members have learnt from this fold's labels.
    """
    empty = (np.zeros((0, SHORTLIST_LENGTH), kind) for kind in (np.int32, np.float64, np.bool_))
    parts = [(np.zeros(0, np.intp), *empty)]
    for rows, candidates in folds:
        halves = inner_splits(len(rows), 2, seed, None if groups is None else groups[rows])
        for other, own in halves or [(rows[:0], np.arange(len(rows)))]:
            best = candidates.of_rows(own).shortlist(
                *calibrate(candidates.of_rows(other), Y[rows[other]], cut)
            )
            parts.append((rows[own], best.labels, best.scores, best.decided))
    joined = [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
    return tuple(each[np.argsort(joined[0])] for each in joined)
