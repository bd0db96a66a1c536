"""`auto` as a whole, its blend and its budget. The tests of every method give it only one member."""

import builtins
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

from reliab_cli import AutoClassifier, BoostedTrees, evaluate
from reliab_cli.estimators.multilabel.auto import blending, planning
from reliab_cli.estimators.multilabel.auto import reported_figures as held_out
from reliab_cli.estimators.multilabel.auto.members import MEMBERS, suited_members
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import Workload, estimate_cost
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

TREES = ("forest", "boosted")


def known_chances(n_rows):
    """Features, labels, and the chances by which those were drawn."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 5))
    chances = expit(np.column_stack([2 * X[:, 0] - 1, 3 * X[:, 1] * X[:, 2] - 1, 2 * X[:, 3] ** 2 - 4]))
    return X, random.random(chances.shape) < chances, chances


@pytest.fixture(scope="module")
def blend():
    X, Y, chances = known_chances(4600)
    return AutoClassifier(random_state=0).fit(X[:600], Y[:600]), X[600:], Y[600:], chances[600:]


def test_the_probabilities_are_calibrated(blend):
    model, X, _, chances = blend
    probabilities = model.predict_proba(X)
    ranges = (probabilities * 5).astype(int)
    gaps = [(probabilities - chances)[ranges == each].mean() for each in range(5)]
    assert np.abs(gaps).max() < 0.07


def test_it_comes_near_the_best_f1_that_there_can_be(blend):
    model, X, Y, chances = blend
    best = max(f1_score(Y, chances > cut, average="micro") for cut in (0.3, 0.35, 0.4, 0.45))
    assert f1_score(Y, model.predict(X), average="micro") > best - 0.05
    assert model.weights_["linear"] < 0.1  # two of the three labels are not linear


def test_the_held_out_figures_foretell_those_of_new_rows(blend):
    model, X, Y, _ = blend
    for name, value in evaluate(Y, model.predict_proba(X), model.predict(X)).items():
        assert model.held_out_.get(name, value) == pytest.approx(value, abs=0.04)
    found = (Y & model.predict(X)).sum(axis=0)
    np.testing.assert_allclose(model.held_out_["recall"], found / Y.sum(axis=0), atol=0.1)
    np.testing.assert_allclose(model.held_out_["precision"], found / model.predict(X).sum(axis=0), atol=0.1)


def test_copies_of_a_row_do_not_flatter_it_if_they_are_a_group():
    random = np.random.default_rng(0)
    groups = np.arange(240) // 4
    X, Y = random.normal(size=(60, 5))[groups], (random.random((60, 4)) < 0.3)[groups]
    model = AutoClassifier(members="plain-kernel", random_state=0)
    assert model.fit(X, Y).held_out_["micro_f1"] > 0.9
    assert model.fit(X, Y, groups).held_out_["micro_f1"] < 0.55


@pytest.mark.parametrize("n_groups", [10, 500])
def test_the_forest_keeps_large_groups_in_folds_and_small_ones_out_of_bag(n_groups):
    random = np.random.default_rng(0)
    groups = np.arange(1000) % n_groups
    X, Y = random.normal(size=(n_groups, 2))[groups], (random.random((n_groups, 6)) < 0.5)[groups]
    model = AutoClassifier(members="forest", random_state=0)
    with patch.dict(MEMBERS, forest=MEMBERS["forest"]._replace(efforts=lambda size: [{"n_trees": 10}])):
        for given_groups, (low, high) in ((None, (0.85, 1)), (groups, (0, 0.56))):
            rows, probabilities, _ = model.fit(X, Y, given_groups)._held_out
            assert low <= roc_auc_score(Y[rows].ravel(), probabilities.ravel()) <= high


def test_without_a_budget_neither_the_clock_nor_a_time_estimate_plays_a_part(monkeypatch):
    X, Y, _ = known_chances(80)
    first = AutoClassifier(random_state=0).fit(X, Y).predict_proba(X)
    monkeypatch.setattr(planning, "perf_counter", iter(range(0, 10**9, 1000)).__next__)
    for member in MEMBERS.values():
        monkeypatch.setattr(member.factory, "_cost", lambda self, size: Cost(1e9, 1e9))
    again = AutoClassifier(random_state=0).fit(sparse.csr_array(X), Y)
    np.testing.assert_array_equal(again.predict_proba(X), first)


@settings(max_examples=6)
@given(st.integers(1, 9), st.sampled_from([0, 0.3, 1]), st.sampled_from([0, 0.4, 1]), st.booleans())
def test_every_member_takes_tiny_and_degenerate_data(n, density, share, has_own_thresholds):
    random = np.random.default_rng(n)
    X, Y = random.integers(3, size=(n, 3)) * (random.random((n, 3)) < density), random.random((n, 2)) < share
    model = AutoClassifier(budget=1e6, cut="macro_f1" if has_own_thresholds else "micro_f1", random_state=0)
    few_trees = {name: MEMBERS[name]._replace(efforts=lambda size: [{"n_trees": 2}] * 2) for name in TREES}
    with patch.dict(MEMBERS, few_trees):
        probabilities = model.fit(X, Y).predict_proba(X + 1)
    assert list(model.weights_) == ["weighted-kernel", "linear", "forest", "boosted", "plain-kernel"]
    assert ((probabilities >= 0) & (probabilities <= 1)).all()


def test_a_folds_reported_predictions_owe_nothing_to_its_own_labels():
    X, Y, _ = known_chances(60)
    model = AutoClassifier(members=("plain-kernel", "forest"), random_state=0)
    rows, probabilities, decisions = model.fit(X, Y)._held_out
    first_fold = rows[:20]
    Y[first_fold] = ~Y[first_fold]
    _, other_probabilities, other_decisions = model.fit(X, Y)._held_out
    np.testing.assert_array_equal(other_probabilities[:20], probabilities[:20])
    np.testing.assert_array_equal(other_decisions[:20], decisions[:20])
    assert not np.allclose(other_probabilities[20:], probabilities[20:])


def test_honest_figures_do_not_change_the_model(monkeypatch):
    X, Y, _ = known_chances(60)
    model = AutoClassifier(members=("plain-kernel", "linear"), random_state=0)
    probabilities, figure = model.fit(X, Y).predict_proba(X), model.held_out_["average_precision"]
    monkeypatch.setattr(held_out, "_ENOUGH", 0)
    np.testing.assert_array_equal(model.fit(X, Y).predict_proba(X), probabilities)
    assert model.held_out_["average_precision"] != figure


@pytest.mark.parametrize("groups", [np.zeros(60), np.arange(60) % 2])
def test_too_few_groups_give_a_model_but_no_figures(groups):
    X, Y, _ = known_chances(60)
    model = AutoClassifier(members="linear", random_state=0).fit(X, Y, groups)
    assert model.held_out_["n_rows"] == 0 and np.isnan(model.held_out_["micro_f1"])
    assert roc_auc_score(Y[:, 0], model.predict_proba(X)[:, 0]) > 0.8


def test_the_figures_can_be_scored_against_other_labels_and_skip_absent_ones():
    X, Y, _ = known_chances(90)
    Y[:, 1:] = False
    model = AutoClassifier(members="linear", random_state=0).fit(X, Y)
    rows, _, decisions = model._held_out
    assert model.held_out_["macro_f1"] == pytest.approx(f1_score(Y[rows, 0], decisions[:, 0]))
    truth, known = np.random.default_rng(1).random((2, 90, 3)) < 0.5
    model._score_held_out(truth, known)
    counted = known[rows]
    assert model.held_out_["micro_f1"] == pytest.approx(f1_score(truth[rows][counted], decisions[counted]))
    assert model.support_.tolist() == (truth & known).sum(axis=0).tolist()


def test_without_openmp_only_fitting_the_method_boosted_fails(monkeypatch):
    X, Y, _ = known_chances(60)
    fitted_before = BoostedTrees(n_trees=3, random_state=0).fit(X, Y)
    expected, real_import = fitted_before.predict_proba(X), builtins.__import__

    def failing_import(name, *args, **kwargs):
        if name == "lightgbm":
            raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: libomp.dylib\n  Referenced from")
        return real_import(name, *args, **kwargs)

    monkeypatch.setattr(builtins, "__import__", failing_import)
    np.testing.assert_array_equal(fitted_before.predict_proba(X), expected)
    assert AutoClassifier(members="boosted", random_state=0).fit(X, Y).weights_ == {"boosted": 1}
    with pytest.raises(InputError, match=r"^boosted needs LightGBM.*needs OpenMP.*Debian\.$"):
        BoostedTrees().fit(X, Y)


def test_rare_labels_are_named():
    X, Y, _ = known_chances(150)
    rows = np.arange(150)
    X[:9, 4] = 50
    Y = np.column_stack([Y[:, 0], rows < 0, rows >= 147, rows < 9])
    assert AutoClassifier(members="linear", random_state=0).fit(X, Y).rare_labels_.tolist() == [1, 2]


def test_members_suit_the_size_and_the_sparsity():
    def members(n_rows, n_features, per_row):
        return suited_members(Workload(n_rows, n_features, n_rows * per_row, (9,) * 20, 100))

    assert members(2000, 100, 100)[0] == "weighted-kernel" and members(10**5, 100, 100)[0] == "linear"
    assert "forest" in members(10**5, 100, 100) and "forest" not in members(10**5, 10**4, 10)
    assert "plain-kernel" in members(2000, 100, 50) and "plain-kernel" not in members(2000, 1000, 20)


@pytest.mark.parametrize(("pace", "n_members"), [(0.1, {5}), (4, {2, 3, 4}), (100, {1})])
def test_the_budget_is_kept_at_any_pace(monkeypatch, pace, n_members):
    """On this clock a fit takes what it declares, times the machine's pace and an error of its class."""
    now, fit, errors = (
        [0.0],
        MultiLabelClassifier._check_training_rows,
        {"SketchedForest": 2, "WeightedKernelRidge": 0.6},
    )

    def fit_on_the_clock(self, X, Y):
        if not isinstance(self, AutoClassifier):
            now[0] += pace * errors.get(type(self).__name__, 1) * estimate_cost(self, X, Y).seconds
        return fit(self, X, Y)

    monkeypatch.setattr(MultiLabelClassifier, "_check_training_rows", fit_on_the_clock)
    monkeypatch.setattr(planning, "perf_counter", lambda: now[0])
    monkeypatch.setattr(planning, "COMPILER", type(planning.COMPILER)())
    X, Y, _ = known_chances(500)
    model = AutoClassifier(budget=1.5, random_state=0).fit(X, Y)
    assert now[0] <= 1.25 * 1.5 and len(model.weights_) in n_members
    assert (model.n_rows_ < 500) == (pace == 100)


def test_a_tiny_sample_that_is_misleadingly_quick_does_not_set_the_pace(monkeypatch):
    """A few rows of wide data have few of its words, and so take far less than their estimate."""
    now, size = [0.0], Workload(500_000, 50_000, 15_000_000, (50_000,) * 20, 200)

    def seconds(effort, n_rows):
        return n_rows * effort["max_iter"] * 3e-6

    def probe(name, effort, n_rows):
        now[0] += seconds(effort, n_rows)

    monkeypatch.setattr(planning, "perf_counter", lambda: now[0])
    monkeypatch.setattr(planning, "COMPILER", type(planning.COMPILER)())
    plan = planning.TimedPlan(size, 40, planning.Stopwatch(), probe)
    n_rows = plan.n_rows("linear")
    assert 20 < now[0] + seconds(plan.effort("linear", is_needed=True), n_rows * 5 / 3) < 45


@given(st.integers(0, 1000))
def test_the_weights_are_the_best_on_the_simplex(seed):
    random = np.random.default_rng(seed)
    Y = random.random((80, 4)) < 0.4
    members = [expit(random.uniform(0, 3) * (2 * Y - 1) + random.normal(size=Y.shape)) for _ in range(3)]
    unit = np.mean([((each - Y) ** 2).sum() for each in members]) / Y.sum()

    def loss(w):
        return ((np.tensordot(w, members, 1) - Y) ** 2).sum() / unit + 10 * w @ w

    on_simplex = optimize.LinearConstraint(np.ones(3), 1, 1)
    best = optimize.minimize(loss, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=on_simplex, tol=1e-10).x
    best[best < 0.05] = 0
    np.testing.assert_allclose(blending.fit_weights(members, Y), best / best.sum(), atol=1e-4)


def test_calibration_is_logistic_regression_also_on_a_sample(monkeypatch):
    random = np.random.default_rng(0)
    terms = random.normal(size=(2, 2000, 10))
    Y = random.random((2000, 10)) < expit(terms[0] + 2 * terms[1] - 4)
    peer = LogisticRegression(C=1e6, tol=1e-9).fit(terms.reshape(2, -1).T, Y.ravel())
    expected = [*peer.coef_[0], *peer.intercept_]
    np.testing.assert_allclose(blending.fit_calibration(terms, Y)[0], expected, atol=5e-3)
    monkeypatch.setattr(blending, "_MOST_ENTRIES", 5000)
    np.testing.assert_allclose(blending.fit_calibration(terms, Y)[0], expected, atol=0.15)
    assert blending.fit_calibration([terms[0], -terms[1]], Y)[0][1] == 0  # no curve may fall
