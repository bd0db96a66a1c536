"""The members that only `auto` has, against the libraries that compute the same."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from reliab_cli.estimators.multilabel.auto import boosting_solver, kernel_members
from reliab_cli.estimators.multilabel.auto.boosting_solver import bin_columns
from reliab_cli.estimators.multilabel.auto.feature_relevance import label_covariances
from reliab_cli.estimators.multilabel.auto.kernel_members import PlainKernelRidge, WeightedKernelRidge
from reliab_cli.estimators.multilabel.auto.members import MEMBERS, scores_of
from reliab_cli.estimators.multilabel.auto.tree_members import ScreenedBoosting, SketchedForest
from reliab_cli.estimators.multilabel.common.base import draw_seed
from reliab_cli.utils.threads import using_threads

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


def test_threads_do_not_change_a_bit_of_a_kernel_with_landmarks(noisy, monkeypatch):
    monkeypatch.setattr(kernel_members, "_CHUNK_ENTRIES", 3000)
    monkeypatch.setattr(kernel_members, "_STRIP_ROWS", 16)

    def coefficients(n_threads):
        with using_threads(n_threads):
            return WeightedKernelRidge(n_landmarks=40, random_state=0).fit(*noisy[:2]).coefficients_

    np.testing.assert_array_equal(coefficients(1), coefficients(4))


def test_weighing_finds_a_measurement_and_a_word_among_noise():
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(600, 40)), random.random((600, 300)) < 0.03])
    X[:, 40] = random.random(600) < 0.2
    Y = X[:, [0, 40]] > 0
    scores = WeightedKernelRidge().fit(X[:300], Y[:300]).decision_function(X[300:])
    assert roc_auc_score(Y[300:], scores, average=None).min() > 0.97


def test_a_tree_of_the_forest_is_scikit_learns_on_its_draws_and_scores_the_other_rows(noisy):
    X, Y, unseen = noisy
    random = np.random.RandomState([draw_seed(0), 0])
    draws = np.bincount(random.randint(400, size=400), minlength=400)
    peer = DecisionTreeRegressor(max_features="sqrt", min_samples_leaf=9, random_state=random).fit(
        X, Y, draws
    )
    model = SketchedForest(n_trees=1, min_samples_leaf=9, random_state=0)
    out_of_bag = model.fit_out_of_bag(X, Y, None, None, np.arange(400))
    np.testing.assert_allclose(model.predict_proba(unseen), peer.predict(unseen), atol=1e-12)
    np.testing.assert_allclose(
        out_of_bag, np.where(draws[:, None], Y.mean(axis=0), peer.predict(X)), atol=1e-12
    )


def test_a_groups_scores_out_of_bag_owe_nothing_to_its_labels(noisy):
    X, Y, groups = noisy[0][:120], noisy[1][:120].copy(), np.arange(120) // 3

    def scores():
        return SketchedForest(n_trees=5, random_state=0).fit_out_of_bag(X, Y, None, groups, np.arange(120))

    before = scores()
    Y[:3] = ~Y[:3]
    np.testing.assert_allclose(scores()[:3], before[:3], atol=1e-12)
    assert not np.allclose(scores()[3:], before[3:])


@pytest.mark.parametrize(
    ("name", "params"), [("weighted-kernel", {}), ("plain-kernel", {"n_landmarks": 50}), ("linear", {})]
)
@pytest.mark.parametrize("known_share", [1, 0.7])
def test_sharing_work_between_ridges_gives_each_ridges_own_fit(noisy, name, params, known_share):
    X, Y, unseen = noisy
    known, factory = np.random.default_rng(0).random(Y.shape) < known_share, MEMBERS[name].factory
    path = factory(**params, random_state=0)._ridge_path(X, Y, known, unseen)
    for ridge, (model, scores) in [(ridge, path(ridge)) for ridge in (0.1, 3.0)]:
        expected = scores_of(factory(**params, ridge=ridge, random_state=0).fit(X, Y, observed=known), unseen)
        np.testing.assert_allclose([scores, scores_of(model, unseen)], [expected] * 2, atol=1e-9)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6), st.integers(1, 200), st.sampled_from([0.05, 0.6, 1]), st.sampled_from([0, 1, 6])
)
def test_a_values_bin_lies_between_its_edges(seed, n_rows, density, decimals):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4)).round(decimals) * (random.random((n_rows, 4)) < density)
    X[:, 1] = 3
    bins = bin_columns(sparse.csr_array(X))
    assert bins.columns.tolist() == np.flatnonzero(np.ptp(X, axis=0)).tolist()
    for at, column in enumerate(bins.columns):
        found, cells = np.full(n_rows, bins.usual[at]), slice(*bins.entries.indptr[at : at + 2])
        found[bins.entries.indices[cells]] = bins.entries.data[cells]
        edges = bins.upper_edges[bins.starts[at] : bins.starts[at + 1] - 1]
        np.testing.assert_array_equal(found, np.searchsorted(edges, X[:, column]))
        assert len(set(found)) == len(edges) + 1 <= 33


@pytest.mark.parametrize(("n_trees", "n_leaves"), [(1, 6), (10, 3)])
def test_on_two_valued_features_the_boosted_trees_are_lightgbms(monkeypatch, n_trees, n_leaves):
    """There a random threshold leaves no choice.

    Later deep trees differ, since below a node LightGBM no longer tries a feature that gained nothing there.
    """
    lightgbm, random = pytest.importorskip("lightgbm"), np.random.default_rng(0)
    X = (random.random((600, 6)) < [0.2, 0.3, 0.5, 0.6, 0.8, 0.5]) + np.array([0.0, 0, -1, 0, 5, 1])
    y = random.random(600) < 0.2 + 0.4 * X[:, 0] * X[:, 3] + 0.3 * (X[:, 4] - 5) * X[:, 1]
    monkeypatch.setattr(boosting_solver, "_FEATURE_SHARE", 1)
    model = ScreenedBoosting(n_trees=n_trees, max_leaves=n_leaves, random_state=0).fit(X, y[:, None])
    params = {"objective": "binary", "num_leaves": n_leaves, "min_data_in_leaf": 3, "lambda_l2": 1}
    params |= {"learning_rate": 0.2, "num_threads": 1, "verbosity": -1}
    peer = lightgbm.train(params, lightgbm.Dataset(X, y), n_trees)
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], peer.predict(X), atol=1e-6)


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
