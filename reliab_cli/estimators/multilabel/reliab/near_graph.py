"""A sparse graph for label propagation: each row is linked to its near rows only."""

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.neighbors import NearestNeighbors

from reliab_cli.numerics.matrices import for_distances
from reliab_cli.utils.arrays import Floats, Ints, Matrix

EXACT_UP_TO = 16_000
_CLUSTER_ROWS, _CLUSTERS_SEARCHED = 250, 32


def near_rows(X: Matrix, count: int, exact_up_to: int = EXACT_UP_TO) -> tuple[Floats, Ints]:
    """Find the distances to, and the numbers of, each row's `count` nearest other rows.

    Beyond `exact_up_to` rows the answer is approximate, and its time close to linear: k-means clusters the
    rows, and each cluster searches only the clusters with the nearest centres.
    """
    n_rows = X.shape[0]
    search = NearestNeighbors(n_neighbors=count, algorithm="brute")
    if n_rows <= exact_up_to:
        return search.fit(X).kneighbors()
    means = MiniBatchKMeans(
        n_rows // _CLUSTER_ROWS, init="random", n_init=1, max_iter=3, batch_size=4096, random_state=0
    )
    clusters = means.fit_predict(X)
    sizes = np.bincount(clusters, minlength=means.n_clusters)
    members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(sizes)[:-1])
    centres = means.cluster_centers_
    half_norms = (centres**2).sum(axis=1) / 2
    distances, neighbours = np.empty((n_rows, count)), np.empty((n_rows, count), np.int64)
    filled, most = np.flatnonzero(sizes), 8 * _CLUSTER_ROWS + count
    for cluster in filled:
        others = filled[np.argsort((half_norms - centres @ centres[cluster])[filled])]
        nearest = others[others != cluster][: max(_CLUSTERS_SEARCHED, count)]
        # Equal rows can make a cluster huge. It then offers only some of its rows, and searches in parts.
        pool = [members[other][:most] for other in nearest]
        for own in np.array_split(members[cluster], -(-sizes[cluster] // most)):
            rows = np.concatenate([own, np.setdiff1d(members[cluster], own)[:most], *pool])
            found, places = search.fit(X[rows]).kneighbors(X[own], count + 1)
            is_self = places == np.arange(len(own))[:, None]
            is_self[~is_self.any(axis=1), -1] = True
            distances[own] = found[~is_self].reshape(-1, count)
            neighbours[own] = rows[places[~is_self]].reshape(-1, count)
    return distances, neighbours


def near_graph(X: sparse.csr_array, sigma: float, n_neighbors: int) -> sparse.csr_array:
    """Build P = D^−½ W D^−½, where W links two rows if either is among the other's nearest."""
    n_rows = X.shape[0]
    count = min(n_neighbors, n_rows - 1)
    if count == 0 or X.shape[1] == 0:
        return sparse.csr_array((n_rows, n_rows))
    distances, neighbours = near_rows(for_distances(X)[0], count)
    # 1 + the exponent, so that equal rows keep their edge. As in the full graph, P comes from logarithms.
    rows = np.repeat(np.arange(n_rows), count)
    graph = sparse.csr_array(
        (1 + (distances.ravel() / sigma) ** 2 / 2, (rows, neighbours.ravel())), (n_rows, n_rows)
    )
    graph = graph.maximum(graph.T).tocsr()
    half_log_degrees = np.logaddexp.reduceat(-graph.data, graph.indptr[:-1]) / 2
    own = np.repeat(half_log_degrees, np.diff(graph.indptr))
    graph.data = np.exp(-graph.data - own - half_log_degrees[graph.indices])
    return graph
