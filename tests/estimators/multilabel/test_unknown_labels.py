"""Learning from the known entries of the labels alone."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC
from sklearn.utils.validation import has_fit_parameter

from reliab_cli import AutoClassifier, BinaryRelevance, BinaryRelevanceSVM, BoostedTrees, TunedBinaryRelevance
from reliab_cli.estimators.multilabel.auto import kernel_members as ridge
from reliab_cli.estimators.multilabel.auto.tree_members import ScreenedBoosting, SketchedForest
from reliab_cli.estimators.multilabel.common import self_tuning as tuning
from reliab_cli.methods.registry import load_method, method_names

LEARNING = ["auto", "br", "br-l2", "br-svm", "boosted", "glocal", "prior"]


@pytest.fixture(scope="module")
def partial(noisy):
    """Features, labels, their known entries and unseen features. Two labels are known in the same rows."""
    X, Y, unseen = noisy
    known = np.random.default_rng(1).random(Y.shape) < [0.5, 0.3, 0.8, 1, 0]
    known[:, 4] = known[:, 0]
    known[X[:, 0] > 0.5, 2] = False
    return X, Y, known, unseen


def test_these_are_the_methods_that_take_observed():
    taking = {name for name in method_names("multilabel") if has_fit_parameter(load_method(name), "observed")}
    assert taking == set(LEARNING)


@pytest.mark.parametrize("name", LEARNING)
def test_the_values_of_unknown_entries_play_no_part(quick, partial, name):
    X, Y, known, unseen = (array[:90] for array in partial)
    model = AutoClassifier(random_state=0) if name == "auto" else quick(name)
    expected = model.fit(X, Y & known, observed=known).predict_proba(unseen)
    np.testing.assert_array_equal(model.fit(X, Y | ~known, observed=known).predict_proba(unseen), expected)


@pytest.mark.parametrize("name", LEARNING)
def test_a_mask_of_all_entries_changes_nothing_and_a_wrong_one_is_refused(quick, noisy, name):
    X, Y, unseen = (array[:90] for array in noisy)
    expected = quick(name).fit(X, Y).predict_proba(unseen)
    np.testing.assert_array_equal(quick(name).fit(X, Y, observed=Y | ~Y).predict_proba(unseen), expected)
    with pytest.raises(ValueError, match="observed must hold true or false for each entry"):
        quick(name).fit(X, Y, observed=Y[:, :2])


@pytest.mark.parametrize("name", LEARNING)
def test_labels_with_no_known_entry_or_one_known_class_are_constant(quick, noisy, name):
    X, Y, unseen = (array[:90] for array in noisy)
    model = AutoClassifier(random_state=0) if name == "auto" else quick(name)
    known = np.column_stack([np.zeros(90, bool), Y[:, 1], ~Y[:, 2], np.ones((90, 2), bool)])
    assert model.fit(X, Y, observed=known).predict(unseen)[:, :3].mean(axis=0).tolist() == [0, 1, 0]
    assert np.isfinite(model.predict_proba(unseen)).all()
    assert not quick(name).fit(X, Y, observed=Y & ~Y).predict(unseen).any()


@pytest.mark.parametrize(
    "model",
    [
        BinaryRelevance(),
        BinaryRelevance(LogisticRegression()),
        BoostedTrees(n_trees=5, random_state=0),
        ScreenedBoosting(n_kept=2, n_trees=5, random_state=0),
    ],
    ids=["br", "br with a learner", "boosted", "auto's boosted"],
)
def test_each_label_gets_the_model_of_its_known_rows(partial, model):
    X, Y, known, unseen = partial
    alone = [
        clone(model).fit(X[rows], Y[rows][:, [j]]).predict_proba(unseen) for j, rows in enumerate(known.T)
    ]
    np.testing.assert_allclose(
        model.fit(X, Y, observed=known).predict_proba(unseen), np.hstack(alone), atol=1e-5
    )


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (TunedBinaryRelevance(ridge=5.0), LogisticRegression(C=0.1, tol=1e-8)),
        (BinaryRelevanceSVM(C=0.1), LinearSVC(C=0.1, intercept_scaling=3)),
    ],
    ids=["br-l2", "br-svm"],
)
def test_penalised_models_are_scikit_learns_on_the_known_rows(partial, model, peer):
    X, Y, known, unseen = partial
    scaled, new = ((rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, unseen))
    expected = [peer.fit(scaled[rows], Y[rows, j]).decision_function(new) for j, rows in enumerate(known.T)]
    weights = model.fit(X, Y, observed=known).coefficients_
    np.testing.assert_allclose(weights[:, :-1] @ unseen.T + weights[:, -1:], expected, atol=5e-3)


@pytest.mark.parametrize("name", ["br-l2", "br-svm"])
def test_tuning_scores_count_the_known_entries_alone(partial, name, monkeypatch):
    X, Y, known, _ = partial
    counted, micro_f1 = [], tuning.micro_f1
    monkeypatch.setattr(tuning, "micro_f1", lambda fold: counted.append(fold.n_known(0)) or micro_f1(fold))
    load_method(name)(**{"ridge" if name == "br-l2" else "C": (0.1, 1.0)}).fit(X, Y, observed=known)
    np.testing.assert_array_equal(sum(counted), 2 * known.sum(axis=0))


@pytest.mark.parametrize(("n_landmarks", "kept_entries"), [(3000, 0), (40, 2**26), (40, 0)])
def test_kernel_ridge_is_the_regression_on_each_labels_known_rows(
    partial, n_landmarks, kept_entries, monkeypatch
):
    monkeypatch.setattr(ridge, "_KEPT_ENTRIES", kept_entries)
    X, Y, known, unseen = partial
    model = ridge.WeightedKernelRidge(ridge=0.5, n_landmarks=n_landmarks, random_state=0).fit(X, Y, known)
    points, new = (model._place(sparse.csr_array(rows)) for rows in (X, unseen))
    K, among, K_new = (next(model._kernel_rows(rows))[1] for rows in (points, model.landmarks_, new))
    for j, rows in enumerate(known.T):
        mean = Y[rows, j].mean()
        if n_landmarks == 3000:
            peer = KernelRidge(alpha=0.5, kernel="rbf", gamma=1).fit(points[rows], Y[rows, j] - mean)
            expected = peer.predict(new)
        else:
            expected = K_new @ np.linalg.solve(
                K[rows].T @ K[rows] + 0.5 * among, K[rows].T @ (Y[rows, j] - mean)
            )
        assert np.abs(model.decision_function(unseen)[:, j] - mean - expected).mean() < 0.01


def test_a_leaf_of_the_forest_averages_known_entries_only():
    X = np.repeat([[0.0], [1.0], [2.0]], 60, axis=0)
    Y = X == [0, 1]
    known = np.random.default_rng(0).random(Y.shape) < 0.4
    known[120:, 1] = False
    probabilities = SketchedForest(n_trees=5, random_state=0).fit(X, Y, known).predict_proba([[0], [1], [2]])
    np.testing.assert_array_equal(probabilities[:2], np.eye(2))
    assert probabilities[2, 1] > 0  # no such row is known, and each ancestor has some with the label


def test_auto_is_calibrated_and_scored_on_the_known_entries():
    random = np.random.default_rng(0)
    X = random.normal(size=(1800, 4))
    chances = expit(np.column_stack([2 * X[:, 0] - 1, 3 * X[:, 1] * X[:, 2], 2 * X[:, 3] - 2]))
    Y, known = random.random(chances.shape) < chances, random.random((600, 3)) < [0.3, 0.6, 0.5]
    model = AutoClassifier(random_state=0).fit(X[:600], Y[:600] & known, observed=known)
    np.testing.assert_allclose(model.predict_proba(X[600:]).mean(axis=0), chances.mean(axis=0), atol=0.05)
    f1 = f1_score(Y[600:], model.predict(X[600:]), average="micro")
    assert f1 > f1_score(Y, chances > 0.38, average="micro") - 0.05
    assert model.held_out_["micro_f1"] == pytest.approx(f1, abs=0.05)
    assert model.support_.tolist() == (Y[:600] & known).sum(axis=0).tolist()
