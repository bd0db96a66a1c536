"""The steps of NDFS, JMVFG and ACSL against plain formulas, with the cases that no reference run reaches."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from reliab_cli.estimators.feature_selection import acsl, jmvfg
from reliab_cli.estimators.feature_selection.common import graph_learning
from reliab_cli.estimators.feature_selection.common.pseudo_labels import spectral_indicator
from reliab_cli.estimators.feature_selection.common.ridge_solvers import TallRidge, WideRidge, smooth_ridge
from reliab_cli.estimators.feature_selection.ndfs import ndfs_iterations
from reliab_cli.numerics.graphs.neighbours import laplacian, neighbour_graph, normalised_laplacian
from reliab_cli.utils.errors import InputError


def test_both_forms_of_the_ridge_against_the_inverse(correlated):
    rng, X, (n, d) = np.random.default_rng(0), correlated + 1, correlated.shape
    T, q = rng.normal(size=(n, 3)), rng.uniform(0.1, 9, d)
    solver = np.linalg.inv(X.T @ X + np.diag(q)) @ X.T
    R = np.eye(n) - X @ solver
    for ridge in (TallRidge(X), WideRidge(X)):
        ridge.penalise(q)
        np.testing.assert_allclose(np.vstack(ridge.solve(T)), np.vstack([solver @ T, R @ T]), atol=1e-9)
        np.testing.assert_allclose(ridge.residual_matrix(), R, atol=1e-9)
        assert ridge.least_loss(T) == pytest.approx(np.vdot(T, R @ T))
    C = np.eye(n) + laplacian(neighbour_graph(X, 5))
    expected = np.linalg.solve(X.T @ C @ X + np.diag(q), X.T @ T)
    np.testing.assert_allclose(smooth_ridge(X, C, q, T), expected, atol=1e-9)


@given(arrays(float, (3, 6), elements=st.floats(-5, 5) | st.sampled_from([0, 1, -1e12])))
def test_the_simplex_projection_meets_its_optimality_conditions(rows):
    for row, point in zip(rows, graph_learning.onto_simplex(rows), strict=True):
        assert point.min() >= 0
        assert point.sum() == pytest.approx(1)
        cuts = row - row.max() - point  # equal where the point is positive, and no larger elsewhere
        np.testing.assert_allclose(cuts[point > 0], cuts.max(), atol=1e-9)


def test_the_graph_learnt_in_blocks_is_the_whole_one(correlated, monkeypatch):
    monkeypatch.setattr(graph_learning, "_BLOCK", 150)
    target, Y = neighbour_graph(correlated, 5), correlated[:, :3] + 9
    expected = graph_learning.onto_simplex(target.toarray() - 0.1 * cdist(Y, Y, "sqeuclidean"))
    np.testing.assert_allclose(graph_learning.learn_graph(target, Y, 0.1).toarray(), expected, atol=1e-12)


@pytest.mark.parametrize("n", [90, 900], ids=["dense", "iterative"])
def test_spectral_labels_find_clusters_that_touch(n):
    classes = np.arange(n) % 3
    X = np.random.default_rng(0).normal(size=(n, 3)) + 5 * np.eye(3)[classes]
    F = spectral_indicator(neighbour_graph(X, 5), 3, 0)
    np.testing.assert_allclose(F.T @ F, np.eye(3), atol=1e-12)
    assert sum(np.bincount(classes[column > 0]).max() for column in F.T) > 0.97 * n


def test_an_ndfs_round_against_the_dense_formulas(correlated):
    X, (n, d) = correlated, correlated.shape
    N, F = normalised_laplacian(neighbour_graph(X, 5)), np.eye(3)[np.arange(n) % 3] / np.sqrt(n / 3) + 0.02
    rounds, u = ndfs_iterations(X, N, F.copy(), alpha=2, beta=3, gamma=50), np.ones(d)
    for _ in range(3):
        solver = np.linalg.inv(X.T @ X + 3 * np.diag(u)) @ X.T
        W, M = solver @ F, N + 2 * (np.eye(n) - X @ solver)
        u, F = 0.5 / np.linalg.norm(W, axis=1), F * 50 * F / (M @ F + 50 * F @ F.T @ F)
        F /= np.linalg.norm(F, axis=0)
        ours = next(rounds)
        np.testing.assert_allclose(ours.matrix, W, atol=1e-9)
        assert ours.objective == pytest.approx(np.vdot(F, M @ F) + 12.5 * np.sum((F.T @ F - np.eye(3)) ** 2))


@pytest.mark.parametrize("overlaps", [[1, 1.2, 0.9, 1], [9, 0.1, 5, 0], [30, 4, 0.2, 11]])
def test_jmvfgs_view_shares_against_a_general_solver(overlaps):
    overlaps, sizes = np.array(overlaps, dtype=float), np.array([4.0, 2, 3, 5])
    best = minimize(
        lambda shares: shares**2 @ sizes - 2 * shares @ overlaps,
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(jmvfg.best_view_weights(overlaps, sizes), best.x, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spread", [0, 1e-3], ids=["a median of zero", "underflow"])
def test_jmvfg_gives_neighbours_a_weight_of_1_where_the_kernel_fails(spread):
    X = np.vstack([np.random.default_rng(0).random((20, 2)) * spread, [1, 1]])
    assert sorted(jmvfg.median_graph(X, 5).toarray()[-1]) == [0] * 16 + [1] * 5


def test_acsls_graph_by_its_definition_with_a_row_of_zeros():
    X = np.random.default_rng(0).random((20, 4))
    X[0] = 0
    near = np.isin(cdist(X, X).argsort(axis=1).argsort(axis=1), range(1, 6))
    S = (near | near.T) * np.nan_to_num(1 - cdist(X, X, "cosine"))
    S[1:] /= S[1:].sum(axis=1, keepdims=True)
    graph = acsl.cosine_graph(X, 5)
    assert sparse.issparse(graph)
    np.testing.assert_allclose(graph.toarray(), S, atol=1e-12)


@pytest.mark.parametrize("method", ["jmvfg", "acsl"])
def test_the_objective_falls_until_it_changes_by_the_tolerance(build, method, planted):
    history = build(method, **planted.settings, tol=3e-3, max_iter=50).fit(planted.X).objective_history_
    falls = -np.diff(history) / history[:-1]
    assert abs(falls[-1]) <= 3e-3 < falls[:-1].min()


@pytest.mark.parametrize("method", ["jmvfg", "acsl"])
def test_each_columns_units_play_no_part(build, method, correlated):
    rescaled = correlated * np.logspace(-8, 8, correlated.shape[1])
    first, second = (build(method, n_clusters=3).fit(X).scores_ for X in (correlated, rescaled))
    np.testing.assert_allclose(first, second, atol=1e-7 * first.max())


@pytest.mark.parametrize(("module", "kind"), [(jmvfg, jmvfg.JMVFG), (acsl, acsl.ACSL)])
def test_too_many_samples_are_refused_with_a_remedy(module, kind):
    with pytest.raises(InputError, match="Select on a sample of the rows"):
        kind().fit(np.arange(module.MAX_SAMPLES + 1.0)[:, None])
