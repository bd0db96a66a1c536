"""Each method against its definition written out densely, and what all of them promise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import approx_fprime, lsq_linear
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax
from scipy.stats import zscore

from reliab_cli.estimators.label_enhancement import distances, glle
from reliab_cli.estimators.label_enhancement.ml import reconstruction_weights
from reliab_cli.methods.registry import method_names
from reliab_cli.methods.spec import build_estimator
from reliab_cli.utils.errors import InputError

EVERY = pytest.mark.parametrize("name", method_names("label_enhancement"))


def fitted(name, X, Y, **params):
    return build_estimator(name, params, {"random_state": 0}).fit(X, Y)


def row_normalised(F):
    return F / F.sum(axis=1, keepdims=True)


def others_by_distance(X):
    return np.argsort(cdist(X, X) + np.diag(np.full(len(X), np.inf)), axis=1, kind="stable")


@pytest.mark.parametrize("name", ["lp", "reliab-degrees"])
def test_propagation_is_the_closed_form(moods, name):
    X, _, Y = moods
    seen = X if name == "lp" else X / np.ptp(X, axis=0)
    W = np.exp(-cdist(seen, seen, "sqeuclidean") / 2) - np.eye(40)
    P = W / np.sqrt(np.outer(W.sum(axis=0), W.sum(axis=0)))
    expected = row_normalised(np.linalg.solve(np.eye(40) - P / 2, Y))
    assert fitted(name, X, Y).degrees_ == pytest.approx(expected, abs=1e-5)


def test_km_measures_from_each_labels_centre(moods):
    X, _, Y = moods
    K, F = np.exp(-cdist(X, X, "sqeuclidean") / 8), np.zeros(Y.shape)
    for label, has in enumerate(Y.T):
        within = K[np.ix_(has, has)]
        squared = 1 - 2 * within.mean(axis=1) + within.mean()
        F[has, label] = 1 - np.sqrt(squared / (squared.max() + 0.01))
    assert fitted("km", X, Y, sigma=2).degrees_ == pytest.approx(row_normalised(F))


def test_glle_left_to_run_reaches_the_minimum_of_its_objective(moods):
    X, Y = moods[0][:10], moods[2][:10]
    scaled, linked = zscore(X, ddof=1), np.zeros((10, 10), dtype=bool)
    np.put_along_axis(linked, others_by_distance(scaled)[:, :3], True, axis=1)
    A = (linked | linked.T) * np.exp(-cdist(scaled, scaled, "sqeuclidean") / 8)
    Z = np.linalg.solve(np.eye(10) + 0.3 * (np.diag(A.sum(axis=1)) - A), Y)
    found = fitted("glle", X, Y, smoothness=0.3, n_neighbors=3, sigma=2, max_iter=5000)
    assert found.degrees_ == pytest.approx(softmax(Z, axis=1), abs=1e-4)
    assert (np.diff(found.objective_history_) <= 0).all()


def test_glles_kernel_and_gradient(moods):
    X, _, Y = moods
    K = glle.mean_width_kernel(sparse.csr_array(X))
    assert np.allclose(K, np.exp(-cdist(X, X, "sqeuclidean") / (2 * pdist(X).mean() ** 2)))
    theta, rest = np.random.default_rng(1).normal(size=3 * 41) / 9, (K, Y.T * 1.0, sparse.csr_array(K / 50))
    slope = approx_fprime(theta, lambda at: glle.loss_and_gradient(at, *rest)[0])
    assert glle.loss_and_gradient(theta, *rest)[1] == pytest.approx(slope, abs=1e-3)


def test_glle_refuses_more_rows_than_its_kernel_can_hold():
    with pytest.raises(InputError, match="at most 20,000 rows"):
        fitted("glle", np.ones((20_001, 1)), np.ones((20_001, 2)))


def test_ml_agrees_with_a_bounded_least_squares_solver(moods):
    X, _, Y = moods
    W = np.zeros((40, 40))
    for row, near in enumerate(others_by_distance(X)[:, :4]):
        C = (X[near] - X[row]) @ (X[near] - X[row]).T
        W[row, near] = np.linalg.solve(C + 0.01 * C.trace() * np.eye(4), np.ones(4))
    W = row_normalised(W)
    assert reconstruction_weights(sparse.csr_array(X), 4, 0.01).toarray() == pytest.approx(W)
    bounds = [(np.where(has, 1, -np.inf), np.where(has, np.inf, -1)) for has in Y.T]
    U = np.column_stack([lsq_linear(np.eye(40) - W, np.zeros(40), each, "bvls").x for each in bounds])
    expected = row_normalised(U - U.min(axis=1, keepdims=True) + 0.01)
    assert fitted("ml", X, Y).degrees_ == pytest.approx(expected, abs=2e-3)


def test_fcm_gives_each_row_the_label_frequencies_of_its_cluster():
    X = np.repeat([[0.0, 0], [50, 50]], 10, axis=0) + np.random.default_rng(0).normal(size=(20, 2)) / 10
    Y = np.eye(3)[[0] * 7 + [1] * 3 + [2] * 10]
    expected = np.repeat([[0.7, 0.3, 0], [0, 0, 1]], 10, axis=0)
    assert fitted("fcm", X, Y, n_clusters=2).degrees_ == pytest.approx(expected, abs=1e-3)


def test_the_dummy_baselines():
    X, Y = np.eye(2), np.array([[1, 0, 1], [0, 0, 0]])
    assert fitted("uniform", X, Y).degrees_ == pytest.approx(np.full((2, 3), 1 / 3))
    assert fitted("soft-labels", X, Y).degrees_ == pytest.approx(row_normalised(np.exp(0.25) ** Y))
    assert fitted("non-lp", X, Y, smoothing=0).degrees_ == pytest.approx(
        np.array([[0.5, 0, 0.5], [1 / 3] * 3])
    )


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 40))
def test_tied_neighbours_go_to_the_lower_row(seed, n, count):
    X = np.random.default_rng(seed).integers(3, size=(n, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distances, "_BLOCK_ENTRIES", 100)
        _, found = distances.nearest_rows(sparse.csr_array(X / 10 + 7), count)
    assert (found == np.sort(others_by_distance(X)[:, : min(count, n - 1)], axis=1)).all()


@EVERY
@pytest.mark.filterwarnings("error")
def test_awkward_data_still_gives_distributions(moods, name):
    X, Y = moods[0].copy(), np.column_stack([moods[2], np.zeros(40), np.ones(40)])
    X[1:9], X[-1], X[:, 3] = X[0], 1e4, 5
    unlabelled = np.vstack([np.zeros(3), moods[2][1:]])
    for features, labels in ((X, Y), (X, unlabelled), (np.ones((40, 2)), Y), (X[-2:], Y[-2:]), (X, Y[:, :1])):
        degrees = fitted(name, features, labels).degrees_
        assert degrees.shape == labels.shape and degrees.min() >= 0
        assert degrees.sum(axis=1) == pytest.approx(1)


@EVERY
def test_sparse_input_gives_the_same_and_is_left_alone(name):
    X = sparse.random_array((30, 400), density=0.015, format="csr", rng=0)
    Y, before = np.random.default_rng(0).random((30, 3)) < 0.5, X.toarray()
    assert (fitted(name, X, sparse.csr_array(Y)).degrees_ == fitted(name, before, Y).degrees_).all()
    assert (X.toarray() == before).all()


@EVERY
def test_every_parameter_has_a_rule_and_a_description(name):
    enhancer = build_estimator(name, {})
    assert enhancer._parameter_constraints.keys() == enhancer.get_params().keys()
    for parameter in enhancer.get_params():
        assert f"{parameter} : " in enhancer.__doc__
        with pytest.raises(InputError, match=parameter):
            build_estimator(name, {parameter: -1})
    assert enhancer._fit_cost(1000, 10, 5) < enhancer._fit_cost(2000, 10, 5)


def test_degrees_are_no_labels(moods):
    with pytest.raises(InputError, match="0/1"):
        fitted("km", *moods[:2])
