import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from reliab_cli.estimators.multilabel.reliab.near_graph import near_graph, near_rows
from reliab_cli.numerics.graphs.propagation import FullGraph, propagate
from reliab_cli.numerics.matrices import as_csr


def closed_form(X, seeds, alpha=0.5, sigma=1.0, linked=True):
    logs = np.where(
        linked & ~np.eye(len(X), dtype=bool), -cdist(X, X, "sqeuclidean") / (2 * sigma**2), -np.inf
    )
    half = logsumexp(logs, axis=1) / 2
    return (1 - alpha) * np.linalg.solve(np.eye(len(X)) - alpha * np.exp(logs - half - half[:, None]), seeds)


def problem(n, d, density=1.0):
    random = np.random.default_rng(n)
    seeds = np.column_stack([np.ones(n), random.random((n, 3)) < 0.3, np.zeros(n)])
    return random.random((n, d)) * (random.random((n, d)) < density), seeds


@pytest.mark.parametrize(
    ("n", "d", "density", "budget"),
    [(60, 4, 1, 1e9), (90, 400, 0.01, 1e9), (1100, 3, 1, 9e6), (1100, 3, 1, 0)],
)
@pytest.mark.parametrize(("alpha", "sigma"), [(0.5, 1.0), (0.9, 0.3)])
def test_propagation_equals_the_closed_form_under_any_budget(n, d, density, budget, alpha, sigma):
    X, seeds = problem(n, d, density)
    spread = propagate(FullGraph(as_csr(X), sigma, "float64", budget).multiply, seeds, alpha)
    np.testing.assert_allclose(spread, closed_form(X, seeds, alpha, sigma), atol=2e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_weights_that_underflow_still_propagate(dtype):
    X, seeds = problem(40, 300)
    X = 6 * X + 1000
    assert np.exp(-cdist(X[:1], X[1:], "sqeuclidean") / 2).max() == 0
    spread = propagate(FullGraph(as_csr(X), 1.0, dtype).multiply, seeds, 0.5)
    np.testing.assert_allclose(spread, closed_form(X, seeds), atol=1e-3)


def test_a_row_without_neighbours_keeps_its_labels():
    seeds, X = np.array([[1.0, 0, 1]]), as_csr(np.ones((1, 2)))
    for multiply in (FullGraph(X, 1.0, "float64").multiply, near_graph(X, 1.0, 5).dot):
        np.testing.assert_allclose(propagate(multiply, seeds, 0.5), seeds / 2)


@pytest.mark.parametrize("count", [4, 500])
def test_the_neighbour_graph_equals_the_closed_form_on_its_edges(count):
    X, seeds = problem(80, 5)
    near = cdist(X, X).argsort(axis=1).argsort(axis=1) <= count
    spread = propagate(near_graph(as_csr(X), 0.5, count).dot, seeds, 0.5)
    np.testing.assert_allclose(spread, closed_form(X, seeds, sigma=0.5, linked=near | near.T), atol=2e-5)


def test_the_approximate_search_finds_nearly_all_neighbours_and_never_the_row_itself():
    X = np.random.default_rng(0).normal(size=(12_000, 6))
    X[:2500] = X[0]
    distances, neighbours = near_rows(X, 5, exact_up_to=0)
    assert np.isclose(distances, near_rows(X, 5)[0], atol=1e-6).mean() > 0.95
    assert (neighbours != np.arange(len(X))[:, None]).all()
    np.testing.assert_allclose(distances, np.linalg.norm(X[neighbours] - X[:, None], axis=2), atol=1e-6)
