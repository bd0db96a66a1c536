"""Spectral clustering, from which the methods with pseudo-labels start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from reliab_cli.numerics.graphs.eigen import DENSE_LIMIT, nontrivial_eigenpairs
from reliab_cli.numerics.kmeans import kmeans_runs
from reliab_cli.utils.arrays import Floats, Ints, Matrix

_KMEANS_STARTS = 10
# k-means needs few digits, so the iterative eigensolver pays early, unless very many vectors are wanted.
_DENSE_ROWS, _DENSE_ROWS_A_CLUSTER = 600, 50


def kmeans_seeds(random_state: Any) -> list[int]:
    return check_random_state(random_state).randint(2**31 - 1, size=_KMEANS_STARTS).tolist()


def indicator(labels: Ints, n_clusters: int) -> Floats:
    """(n, c), with columns of unit length; that of an empty cluster is zero."""
    return normalize(np.eye(n_clusters)[labels], axis=0)


def cluster_directions(vectors: Floats, seeds: Sequence[int]) -> Floats:
    """The indicator of the best k-means run on the rows of c eigenvectors (n, c), brought to unit length."""
    embedding, n_clusters = normalize(vectors), vectors.shape[1]
    runs = kmeans_runs(embedding, n_clusters, seeds)
    explained = [np.sum((indicator(labels, n_clusters).T @ embedding) ** 2) for labels in runs]
    return indicator(runs[np.argmax(explained)], n_clusters)


def spectral_indicator(graph: Matrix, n_clusters: int, random_state: Any) -> Floats:
    """The indicator of the clusters in the c smallest eigenvectors of the graph's normalised Laplacian."""
    degrees = graph.sum(axis=1)
    dense_limit = min(max(_DENSE_ROWS, _DENSE_ROWS_A_CLUSTER * n_clusters), DENSE_LIMIT)
    others = nontrivial_eigenpairs(graph, n_clusters - 1, dense_limit)[1]
    vectors = np.column_stack([np.sqrt(degrees / degrees.sum()), others])
    return cluster_directions(vectors, kmeans_seeds(random_state))
