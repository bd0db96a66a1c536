"""k-means, ACC and NMI."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from reliab_cli.metrics.metric_registry import score_clusterings
from reliab_cli.numerics.kmeans import _lloyd, kmeans_runs


@pytest.mark.parametrize(("n", "d", "k"), [(600, 2, 7), (200, 30, 40), (40, 300, 4), (30, 1, 1)])
def test_kmeans_gives_scikit_learns_clusters_seed_for_seed(n, d, k):
    X, seeds = np.random.default_rng(0).normal(size=(n, d)) + 100, [0, 1, 2, 2**32 - 1]
    expected = [KMeans(k, n_init=1, random_state=seed).fit(X).labels_ for seed in seeds]
    np.testing.assert_array_equal(kmeans_runs(X, k, seeds), expected)


def test_an_empty_cluster_is_refilled_as_in_scikit_learn():
    X = np.random.default_rng(0).normal(size=(50, 2))
    start = np.array([X[0], X[1], [50.0, 50.0]])
    expected = KMeans(3, init=start, n_init=1, tol=0).fit(X).labels_
    np.testing.assert_array_equal(_lloyd(X, X.T.copy(), start, 0.0), expected)


@pytest.mark.parametrize("distinct", [1, 3])
def test_kmeans_with_fewer_distinct_points_than_clusters(distinct):
    groups = np.arange(30) % distinct
    for labels in kmeans_runs(np.eye(3)[groups] * 0.7, 5, range(5)):
        assert len(set(labels)) == len(set(zip(labels, groups, strict=True))) == distinct


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40))
def test_acc_against_every_match_and_nmi_against_scikit_learn(pairs):
    classes, clusters = np.array(pairs).T
    scores = score_clusterings(classes * 10 - 5, clusters)
    best = max(np.mean(np.array(match)[clusters] == classes) for match in permutations(range(4)))
    assert scores["acc"] == pytest.approx(best)
    nmi = normalized_mutual_info_score(classes, clusters, average_method="geometric")
    assert scores["nmi"] == pytest.approx(nmi, abs=1e-12)


def test_scores_keep_the_shape_of_the_runs():
    clusterings = np.array([[[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]], dtype=np.uint8)
    scores = score_clusterings(np.array([0, 0, 1, 1]), clusterings)
    np.testing.assert_allclose(scores["acc"], [[1, 0.5, 0.5]])
    np.testing.assert_allclose(scores["nmi"], [[1, 0, 0]], atol=1e-12)
