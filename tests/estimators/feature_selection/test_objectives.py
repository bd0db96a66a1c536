"""The iterative methods, against their objectives written out plainly."""

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.linear_model import MultiTaskLasso, Ridge
from sklearn.preprocessing import normalize

from reliab_cli.estimators.feature_selection import aumfs, mvfs
from reliab_cli.estimators.feature_selection.common.pseudo_labels import (
    spectral_start,
    update_pseudo_labels,
)
from reliab_cli.estimators.feature_selection.common.ridge_solvers import weighted_ridge
from reliab_cli.estimators.feature_selection.common.trace_minimisation import TallProblem, WideProblem
from reliab_cli.estimators.feature_selection.msmfs import MSMFS, WhitenedMSMFS
from reliab_cli.estimators.feature_selection.udfs import UDFS
from reliab_cli.numerics.graphs.neighbours import laplacian, neighbour_graph, normalised_laplacian


def l21(P):
    return np.linalg.norm(P, axis=1).sum()


def assert_descends(history):
    assert len(history) > 1
    assert (np.diff(history) <= 1e-10 * history[0]).all()
    assert history[-1] < history[0]


@pytest.mark.parametrize("penalties", [(0.01, 0.01), (1, 0), (1, 3), (100, 100)])
@pytest.mark.parametrize("kind", [MSMFS, WhitenedMSMFS])
def test_msmfs_descends_its_objective_within_its_constraint(correlated, kind, penalties):
    X, (lambda1, lambda2) = correlated, penalties
    views = [slice(0, 6), slice(6, None)]
    selector = kind(n_clusters=3, view_sizes=(6, X.shape[1] - 6), lambda1=lambda1, lambda2=lambda2, tol=0)
    P = selector.fit(X + 5).projection_

    rows = normalize if kind is WhitenedMSMFS else np.asarray
    laplacians = [laplacian(neighbour_graph(rows(X[:, view]), 5)) for view in views]
    roots = np.sqrt([abs(np.trace(P.T @ X.T @ L @ X @ P)) + 1e-12 for L in laplacians])
    objective = roots.sum() + lambda1 * l21(P) + lambda2 * sum(np.linalg.norm(P[view]) for view in views)
    assert_descends(selector.objective_history_)
    assert selector.objective_history_[-1] == pytest.approx(objective, rel=1e-4)
    np.testing.assert_allclose(selector.view_weights_, 1 / roots / (1 / roots).sum(), rtol=1e-2)
    constrained = X @ P / np.sqrt(len(X)) if kind is WhitenedMSMFS else P
    np.testing.assert_allclose(constrained.T @ constrained, np.eye(3), atol=1e-8)
    np.testing.assert_allclose(selector.scores_, np.linalg.norm(P, axis=1))


@pytest.mark.parametrize("gamma", [0.01, 1, 100])
def test_udfs_descends_its_objective_within_its_constraint(correlated, gamma):
    X, G, H = correlated, np.zeros((len(correlated),) * 2), np.eye(6) - 1 / 6
    for patch in cdist(X, X).argsort(axis=1)[:, :6]:
        Z = H @ X[patch]
        G[np.ix_(patch, patch)] += H @ np.linalg.inv(Z @ Z.T + 0.1 * np.eye(6)) @ H
    selector = UDFS(n_clusters=3, gamma=gamma, tol=0).fit(X + 5)
    P = selector.projection_
    assert_descends(selector.objective_history_)
    objective = np.trace(P.T @ X.T @ G @ X @ P) + gamma * l21(P)
    assert selector.objective_history_[-1] == pytest.approx(objective, rel=1e-4)
    np.testing.assert_allclose(P.T @ P, np.eye(3), atol=1e-10)


def test_a_large_lambda2_drops_whole_views(planted):
    def blocks(lambda2):
        selector = MSMFS(**planted.settings, lambda1=0.01, lambda2=lambda2, max_iter=100, tol=0)
        return np.linalg.norm(selector.fit(planted.X).scores_.reshape(3, 30), axis=1)

    assert (blocks(0) > 0.01).sum() > (blocks(100) > 0.01).sum() == 1


def test_rounds_stop_at_the_tolerance(planted):
    history = MSMFS(**planted.settings, tol=1e-3).fit(planted.X).objective_history_
    falls = -np.diff(history) / history[:-1]
    assert falls[-1] <= 1e-3 < falls[:-1].min()


def test_the_wide_steps_reach_what_the_dense_ones_give(correlated):
    X, weights = correlated, np.array([0.3, 2.0])
    laplacians = [laplacian(neighbour_graph(view, 5)) for view in np.array_split(X, 2, axis=1)]
    q = np.random.default_rng(0).uniform(0.1, 50, X.shape[1])
    A = X.T @ (0.3 * laplacians[0] + 2 * laplacians[1]) @ X + np.diag(q)
    least_whitened = len(X) * (1 / linalg.eigvalsh(X.T @ X, A)[-3:]).sum()
    for problem in (TallProblem(X, laplacians, 3), WideProblem(X, laplacians, 3)):
        P = [problem.orthonormal(weights, q) for _ in range(10)][-1]
        assert np.trace(P.T @ A @ P) == pytest.approx(linalg.eigvalsh(A)[:3].sum())
        P = problem.whitened(weights, q)
        assert np.trace(P.T @ A @ P) == pytest.approx(least_whitened)


def test_weighted_ridge_against_scikit_learn(correlated):
    rng = np.random.default_rng(0)
    X, (n, d) = correlated + 1, correlated.shape
    F, u, q = rng.random((n, 3)), rng.uniform(0.1, 9, n), rng.uniform(0.1, 9, d)
    ridge = Ridge(alpha=1).fit(X / np.sqrt(q), F, sample_weight=u)
    W, fitted = weighted_ridge(X, F, u, q)
    np.testing.assert_allclose(W, (ridge.coef_ / np.sqrt(q)).T, atol=1e-9)
    np.testing.assert_allclose(fitted, ridge.predict(X / np.sqrt(q)), atol=1e-9)


@pytest.mark.parametrize("share", [0.9, 1.1])
def test_the_zeroing_penalties_are_the_smallest(correlated, share):
    X, n = correlated, len(correlated)
    F = normalize(np.eye(3)[np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.7]))], axis=0)
    lasso = MultiTaskLasso(alpha=share * mvfs.zeroing_penalty(X, F) / (2 * n)).fit(X, F)
    assert lasso.coef_.any() == (share < 1)

    beta, u, q = share * aumfs.zeroing_penalty(X, F), np.ones(n), np.ones(X.shape[1])
    for _ in range(300):
        W, fitted = weighted_ridge(X, F, u, beta * q)
        u, q = (1 / (np.linalg.norm(M, axis=1) + 1e-12) for M in (fitted - F, W))
    assert (np.abs(W).max() > 1e-6) == (share < 1)


def test_pseudo_labels_find_the_clusters_and_become_orthonormal(planted):
    laplacians = [normalised_laplacian(neighbour_graph(view, 5)) for view in np.split(planted.X, 3, axis=1)]
    F = spectral_start(laplacians, 3, range(5))
    assert F.min() > 0
    for _ in range(20):
        F = update_pseudo_labels(F, laplacians, np.full(3, 1 / 3), F - 0.01, np.ones(150))
    assert F.min() >= 0
    np.testing.assert_allclose(F.T @ F, np.eye(3), atol=1e-4)
    assert len(set(zip(F.argmax(axis=1), planted.classes, strict=True))) == 3


@pytest.mark.parametrize("method", ["aumfs", "mvfs"])
def test_the_regression_methods_descend(build, method, planted):
    assert_descends(build(method, **planted.settings).fit(planted.X).objective_history_)
