"""Graphs, their spectra, and the scores that are read from them."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.linear_model import Lars

from reliab_cli.estimators.feature_selection import spec_selector
from reliab_cli.estimators.feature_selection.laplacian import LaplacianScore
from reliab_cli.estimators.feature_selection.mcfs import MCFS
from reliab_cli.estimators.feature_selection.spec_selector import SPEC
from reliab_cli.numerics.graphs import eigen
from reliab_cli.numerics.graphs.neighbours import neighbour_graph, normalised_laplacian, rbf_graph
from reliab_cli.numerics.lars import lars_paths
from reliab_cli.utils.errors import InputError


@pytest.fixture(scope="module")
def reference(shared):
    return pd.read_csv(shared / "reference/multiview/msrc-v1_scores.csv")


def test_laplacian_score_matches_scikit_feature(msrc, reference):
    selector = LaplacianScore().fit(msrc.X)
    np.testing.assert_allclose(selector.scores_, reference["spec2_knn"], rtol=0, atol=1e-9)
    np.testing.assert_array_equal(np.argsort(selector.ranking_), reference["laplacian_rank"])


@pytest.mark.parametrize("graph", ["knn", "rbf"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_spec_matches_scikit_feature(msrc, reference, graph, number):
    selector = SPEC(n_clusters=7, criterion=f"phi{number}", graph=graph).fit(msrc.X)
    np.testing.assert_allclose(selector.scores_, reference[f"spec{number}_{graph}"], rtol=0, atol=1e-9)


def test_neighbour_graph_by_its_definition(correlated):
    squared = cdist(correlated, correlated, "sqeuclidean")
    near = np.isin(squared.argsort(axis=1).argsort(axis=1), range(1, 6))
    S = near * np.exp(-squared / squared[near].mean())
    np.testing.assert_allclose(neighbour_graph(correlated, 5).toarray(), np.maximum(S, S.T), atol=1e-12)


def test_spec_by_its_definition(correlated):
    X = correlated + 1
    S = rbf_graph(X)
    root = np.sqrt(S.sum(axis=1))
    N = np.eye(len(X)) - S / np.outer(root, root)
    values, vectors = linalg.eigh(N)
    g = root[:, None] * X / np.linalg.norm(root[:, None] * X, axis=0)
    phi1 = np.diag(g.T @ N @ g)
    phi3 = (2 - values[1:4]) @ (vectors[:, 1:4].T @ g) ** 2
    for criterion, scores in {
        "phi1": phi1,
        "phi2": phi1 / (1 - (vectors[:, 0] @ g) ** 2),
        "phi3": phi3,
    }.items():
        selector = SPEC(n_clusters=4, criterion=criterion).fit(X)
        np.testing.assert_allclose(selector.scores_, scores, atol=1e-10)
        assert selector.ranking_[0] == (scores.argmax() if criterion == "phi3" else scores.argmin())


def test_the_dense_graph_has_a_limit(monkeypatch):
    monkeypatch.setattr(spec_selector, "MAX_RBF_SAMPLES", 9)
    with pytest.raises(InputError, match="Set graph to 'knn'"):
        SPEC().fit(np.eye(10))


@pytest.mark.parametrize("dense_limit", [10, 1000])
@pytest.mark.parametrize("parts", [1, 3, 8])
def test_eigenpairs_of_graphs_in_several_parts(dense_limit, parts):
    X = np.random.default_rng(0).normal(size=(160, 4)) + 100 * (np.arange(160) % parts)[:, None]
    graph = neighbour_graph(X, 5)
    N = normalised_laplacian(graph).toarray()
    values, vectors = eigen.nontrivial_eigenpairs(graph, 5, dense_limit)
    np.testing.assert_allclose(values, linalg.eigvalsh(N)[1:6], atol=1e-8)
    np.testing.assert_allclose(N @ vectors, vectors * values, atol=1e-5)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-6)
    np.testing.assert_allclose(np.sqrt(graph.sum(axis=1)) @ vectors, 0, atol=1e-4)


def test_mcfs_against_scipy_and_scikit_learn(planted):
    S = neighbour_graph(planted.X, 5).toarray()
    D = np.diag(S.sum(axis=1))
    embedding = linalg.eigh(D - S, D)[1][:, 1:4]
    expected = np.abs(Lars(n_nonzero_coefs=12).fit(planted.X, embedding).coef_).max(axis=0)
    np.testing.assert_allclose(MCFS(12, n_clusters=3).fit(planted.X).scores_, expected, atol=1e-10)


def test_lars_keeps_correlations_level_and_ends_at_least_squares(correlated):
    X = np.hstack([correlated, correlated[:, :3]]) * 1e-6
    y = np.random.default_rng(1).normal(size=len(X))
    [(columns, path)] = lars_paths(X, y[:, None], 100)
    assert len(columns) == np.linalg.matrix_rank(correlated)
    assert columns.max() < correlated.shape[1]
    for step, coefficients in enumerate(path[:-1], start=1):
        correlations = np.abs(X.T @ (y - X[:, columns] @ coefficients))
        np.testing.assert_allclose(correlations[columns[: step + 1]], correlations.max(), rtol=1e-6)
    np.testing.assert_allclose(X[:, columns] @ path[-1], X @ np.linalg.lstsq(X, y, rcond=1e-10)[0], atol=1e-7)
