"""The members that only `auto` has, against the libraries that compute the same."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from reliab_cli.estimators.multilabel.auto.feature_relevance import label_covariances
from reliab_cli.estimators.multilabel.auto.kernel_members import PlainKernelRidge, WeightedKernelRidge
from reliab_cli.estimators.multilabel.auto.members import MEMBERS, scores_of
from reliab_cli.estimators.multilabel.auto.tree_members import ScreenedBoosting, SketchedForest

OWN = pytest.mark.parametrize("name", ["weighted-kernel", "plain-kernel", "forest", "boosted"])


def cheapest(name):
    params = {"forest": {"n_trees": 5}, "boosted": {"n_trees": 10}}.get(name, {"n_landmarks": 300})
    return MEMBERS[name].factory(**params, random_state=0)


def test_covariances_are_those_of_numpy(noisy):
    X, Y, _ = noisy
    expected = np.corrcoef(X.T, Y.T)[:4, 4:] * Y.std(axis=0)
    for form in (np.asarray, sparse.csr_array):
        found = label_covariances(form(np.column_stack([X, np.full(len(X), 0.3)])), Y)
        np.testing.assert_allclose(found, np.vstack([expected, np.zeros(5)]), atol=1e-12)


def test_the_exact_model_is_scikit_learns_kernel_ridge(noisy):
    X, Y, unseen = noisy
    model = WeightedKernelRidge(ridge=0.5).fit(X, Y)
    points, new = (model._place(sparse.csr_array(rows)).toarray() for rows in (X, unseen))
    peer = KernelRidge(alpha=0.5, kernel="rbf", gamma=1).fit(points, Y - Y.mean(axis=0))
    np.testing.assert_allclose(model.decision_function(unseen), peer.predict(new) + Y.mean(axis=0), atol=1e-9)


def test_with_landmarks_it_solves_the_least_squares_problem_on_them(noisy, monkeypatch):
    monkeypatch.setattr("reliab_cli.estimators.multilabel.auto.kernel_members._CHUNK_ENTRIES", 3000)
    X, Y, _ = noisy
    model = PlainKernelRidge(ridge=2.0, n_landmarks=40, random_state=0).fit(X, Y)
    landmarks = model.landmarks_.toarray()
    K, among = (
        np.exp(-cdist(rows, landmarks) / model.median_**0.5) for rows in (X / X.std(axis=0), landmarks)
    )
    expected = K @ np.linalg.solve(K.T @ K + 2 * among, K.T @ (Y - Y.mean(axis=0))) + Y.mean(axis=0)
    assert len(landmarks) == 40
    np.testing.assert_allclose(model.decision_function(X), expected, atol=2e-3)


def test_weighing_finds_a_measurement_and_a_word_among_noise():
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(600, 40)), random.random((600, 300)) < 0.03])
    X[:, 40] = random.random(600) < 0.2
    Y = X[:, [0, 40]] > 0
    scores = WeightedKernelRidge().fit(X[:300], Y[:300]).decision_function(X[300:])
    assert roc_auc_score(Y[300:], scores, average=None).min() > 0.97


def test_a_tree_of_the_forest_is_scikit_learns_on_its_draws(noisy):
    X, Y, unseen = noisy
    random = np.random.RandomState(0)
    draws = np.bincount(random.randint(400, size=400), minlength=400)
    peer = DecisionTreeRegressor(max_features="sqrt", min_samples_leaf=9, random_state=random).fit(
        X, Y, draws
    )
    model = SketchedForest(n_trees=1, min_samples_leaf=9, random_state=0).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(unseen), peer.predict(unseen), atol=1e-12)


def test_mixtures_of_many_labels_still_tell_each_label():
    X = np.eye(30)[np.arange(300) % 30]
    np.testing.assert_allclose(SketchedForest(n_trees=3, random_state=0).fit(X, X).predict_proba(X), X)


def test_each_label_is_boosted_on_its_own_features():
    X = np.random.default_rng(0).normal(size=(200, 50))
    Y = np.column_stack([X[:, 7] > 0, X[:, 33] < 0])
    model = ScreenedBoosting(n_kept=1, n_trees=10, random_state=0).fit(X, Y)
    assert set(model.features_[model.children_[:, 0] >= 0]) == {7, 33}
    assert (model.predict(X) == Y).mean() > 0.95


@pytest.mark.parametrize("array", ["roots_", "children_", "features_"])
def test_a_damaged_tree_is_refused_before_the_compiled_loop_reads_it(noisy, array):
    X, Y, unseen = noisy
    model = SketchedForest(n_trees=1, random_state=0).fit(X, Y)
    getattr(model, array).flat[0] = 10**6
    with pytest.raises(ValueError, match="The trees are damaged"):
        model.predict(unseen)


@OWN
def test_a_features_unit_and_origin_do_not_matter(noisy, name):
    X, Y = (noisy[0][:150] * 64).round() + 999, noisy[1][:150]
    near, far = (scores_of(cheapest(name).fit(rows, Y), rows) for rows in (X, X / 8 + 1e9))
    assert np.abs(near - far).mean() < 0.1 * near.std(axis=0).mean()


@OWN
def test_wide_text_stays_sparse(name):
    random, n, d = np.random.default_rng(0), 700, 40_000
    words = np.minimum(random.zipf(1.3, size=3 * n), d) - 1
    X = sparse.csr_array((random.random(3 * n), (np.arange(3 * n) // 3, words)), shape=(n, d))
    Y, model = X[:, [3, 4]].toarray() > 0, cheapest(name)
    model.fit(X[:30], Y[:30])  # libraries load
    tracemalloc.start()
    scores = scores_of(model.fit(X, Y), X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * d * 8 / 8 and roc_auc_score(Y, scores) > 0.9
