"""Thresholds from held-out scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from reliab_cli.model_selection import thresholds as module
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
    monkeypatch.setattr(module, "PRIOR_ROWS", 0)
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


def test_rare_labels_do_better_on_new_rows_than_with_their_own_best_thresholds(monkeypatch):
    random = np.random.default_rng(0)
    chances = random.beta(0.03, 3, size=(4300, 60))  # about three true rows of 300
    Y = random.random(chances.shape) < chances

    def on_new_rows():
        thresholds = learn_thresholds(chances[:300], Y[:300], "macro_f1")
        return f1_score(Y[300:], chances[300:] > thresholds, average="macro", zero_division=0)

    steadied = on_new_rows()
    monkeypatch.setattr(module, "PRIOR_ROWS", 1e-9)
    assert steadied > on_new_rows() + 0.02


def test_a_common_label_gets_a_threshold_of_its_own():
    random = np.random.default_rng(0)
    Y = random.random((1000, 3)) < 0.3
    scores = Y + random.uniform(0, 0.9, Y.shape) + [0, 0, 5]
    np.testing.assert_array_equal(scores > learn_thresholds(scores, Y, "macro_f1"), Y)


def test_constant_labels_stay_so():
    Y = np.array([[0, 1, 1], [0, 1, 0]], bool)
    assert keeping_constants(np.full(3, 0.4), Y).tolist() == [np.inf, -np.inf, 0.4]
    assert learn_thresholds(np.ones((2, 1)), Y[:, :1], "macro_f1").tolist() == [np.inf]


@given(SEEDS, st.sampled_from(["micro_f1", "macro_f1"]))
def test_unknown_entries_do_not_count(seed, cut):
    scores, Y = tied_scores(seed)
    other_scores, other_Y = tied_scores(seed + 1)
    # Each label has its unknown entries in other rows.
    order = np.random.default_rng(seed).random((24, 3)).argsort(axis=0)
    both = np.vstack([scores, other_scores]), np.vstack([Y, other_Y])
    mixed = (np.take_along_axis(array, order, axis=0) for array in both)
    np.testing.assert_array_equal(learn_thresholds(*mixed, cut, order < 12), learn_thresholds(scores, Y, cut))


def test_a_label_is_constant_by_its_known_entries():
    Y, observed = np.array([[0, 1, 1], [0, 0, 0]], bool), np.array([[0, 1, 1], [0, 0, 1]], bool)
    assert keeping_constants(np.full(3, 0.4), Y, observed).tolist() == [np.inf, -np.inf, 0.4]
