"""Thresholds from held-out scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from reliab_cli.model_selection import thresholds as cuts
from reliab_cli.model_selection.inner_splits import held_out_folds
from reliab_cli.model_selection.thresholds import keeping_constants, learn_thresholds

SEEDS = st.integers(0, 1000)


def tied_scores(seed):
    random = np.random.default_rng(seed)
    Y = random.random((12, 3)) < 0.4
    Y[0] = True
    return (Y + random.normal(size=Y.shape)).round(random.integers(2)), Y


def f1(Y, predicted):
    return 2 * (Y & predicted).sum() / (Y.sum() + predicted.sum())


@given(SEEDS)
def test_no_threshold_has_a_better_micro_f1(seed):
    scores, Y = tied_scores(seed)
    best = max(f1(Y, scores >= threshold) for threshold in scores.ravel())
    assert f1(Y, scores > learn_thresholds(scores, Y, "micro_f1")) == best


@pytest.mark.parametrize("seed", range(10))
def test_without_the_prior_each_label_gets_its_best_f1(seed, monkeypatch):
    monkeypatch.setattr(cuts, "_PRIOR_ROWS", 0)
    scores, Y = tied_scores(seed)
    for own, y, threshold in zip(scores.T, Y.T, learn_thresholds(scores, Y, "macro_f1"), strict=True):
        assert f1(y, own > threshold) == max(f1(y, own >= each) for each in own)


@given(SEEDS, st.sampled_from(["micro_f1", "macro_f1"]))
def test_only_the_order_of_the_scores_counts(seed, cut):
    scores, Y = tied_scores(seed)
    stretched = np.where(scores == scores.max(), np.inf, np.sinh(5 * scores))
    np.testing.assert_array_equal(
        stretched > learn_thresholds(stretched, Y, cut), scores > learn_thresholds(scores, Y, cut)
    )


def test_rare_labels_do_better_on_new_rows_than_with_their_own_best_cuts(monkeypatch):
    random = np.random.default_rng(0)
    chances = random.beta(0.03, 3, size=(4300, 60))  # about three true rows of 300
    Y = random.random(chances.shape) < chances

    def on_new_rows():
        thresholds = learn_thresholds(chances[:300], Y[:300], "macro_f1")
        return f1_score(Y[300:], chances[300:] > thresholds, average="macro", zero_division=0)

    steadied = on_new_rows()
    monkeypatch.setattr(cuts, "_PRIOR_ROWS", 1e-9)
    assert steadied > on_new_rows() + 0.02


def test_a_common_label_gets_a_cut_of_its_own():
    random = np.random.default_rng(0)
    Y = random.random((1000, 3)) < 0.3
    scores = Y + random.uniform(0, 0.9, Y.shape) + [0, 0, 5]
    np.testing.assert_array_equal(scores > learn_thresholds(scores, Y, "macro_f1"), Y)


def test_constant_labels_stay_so():
    Y = np.array([[0, 1, 1], [0, 1, 0]], bool)
    assert keeping_constants(np.full(3, 0.4), Y).tolist() == [np.inf, -np.inf, 0.4]
    assert learn_thresholds(np.ones((2, 1)), Y[:, :1], "macro_f1").tolist() == [np.inf]


@given(st.lists(st.integers(0, 6), min_size=2, max_size=20).filter(lambda groups: len(set(groups)) > 1))
def test_folds_hold_out_every_row_once_and_keep_groups_whole(groups):
    groups = np.array(groups)
    folds = held_out_folds(len(groups), 3, 0, groups)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(groups)))
    assert not any(set(groups[train]) & set(groups[held]) for train, held in folds)
