"""Many k-means runs on one matrix.

The algorithm and its use of random numbers are those of scikit-learn's `KMeans(n_init=1)`: a greedy
k-means++ start, then Lloyd's iterations. A run here is cheaper because a step updates the centres from
the points that moved, and recomputes distances only to the centres that moved.

It is kept for speed: on tall data, k-means takes longer than most selectors. On the 300
runs of a protocol it gives scikit-learn 1.9's very labels, 2.0 times as fast on 100leaves, 2.7 times on mfeat
and 13 times on msrc-v1 (`benchmarks/feature_selectors.py --only k-means`).

The kernels spell out what NumPy has functions for, as numba takes seconds to compile those.
"""

from collections.abc import Sequence

import numpy as np

from reliab_cli.numerics.jit import kernel, lean_kernel
from reliab_cli.numerics.searching import count_below
from reliab_cli.utils.arrays import Bools, Floats, Ints

MAX_ITERATIONS = 300
TOLERANCE = 1e-4  # on the centres' squared shift, as a fraction of the mean variance of the columns


def kmeans_runs(X: Floats, n_clusters: int, seeds: Sequence[int]) -> Ints:
    """Cluster the rows of X (n, d) once for each seed. Return their clusters, (len(seeds), n)."""
    if not 1 <= n_clusters <= len(X):
        raise ValueError(f"{len(X)} samples cannot form {n_clusters} clusters.")
    points = np.ascontiguousarray(X - X.mean(axis=0), dtype=np.float64)
    tolerance = TOLERANCE * points.var(axis=0).mean()
    if points.shape[1] > 2 * len(points):  # n points span n dimensions, and a rotation keeps distances
        points = np.ascontiguousarray(np.transpose(np.linalg.qr(points.T, mode="r")))
    transposed = np.ascontiguousarray(points.T)
    norms = np.einsum("ij,ij->i", points, points)
    n_trials = 2 + int(np.log(n_clusters))

    labels = np.empty((len(seeds), len(points)), dtype=np.int32)
    generator = np.random.RandomState()
    for run, seed in enumerate(seeds):
        generator.seed(seed)
        first = int(generator.uniform() * len(points))
        draws = generator.uniform(size=(n_clusters - 1, n_trials))
        chosen, trials = np.full(n_clusters, first, np.int64), np.empty(n_trials, np.int64)
        _greedy_start(points, transposed, norms, draws, chosen, trials, np.empty(len(points)))
        labels[run] = _lloyd(points, transposed, points[chosen], tolerance)
    return labels


def _lloyd(points: Floats, transposed: Floats, centres: Floats, tolerance: float) -> Ints:
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres), np.int64)
    previous, moved = np.full(len(points), -1), np.ones(len(centres), np.bool_)
    costs = np.empty((len(centres), len(points)))  # squared distances, less each point's squared norm
    return _iterate(points, transposed, centres, tolerance, sums, sizes, previous, moved, costs)


@kernel
def _products(matrix: Floats, rows: Ints, transposed: Floats) -> Floats:
    """Compute matrix[rows] @ transposed."""
    chosen = np.empty((len(rows), matrix.shape[1]))
    for i in range(len(rows)):
        source, target = matrix[rows[i]], chosen[i]
        for j in range(len(target)):
            target[j] = source[j]
    return chosen @ transposed


@kernel
def _greedy_start(
    points: Floats,
    transposed: Floats,
    norms: Floats,
    draws: Floats,
    chosen: Ints,
    trials: Ints,
    cumulative: Floats,
) -> None:
    """Start by k-means++: draw points by squared distance, and keep the one that leaves the least of it.

    `chosen` has the first point, and receives the others. `trials` and `cumulative` are working memory.
    """
    n, first = len(points), chosen[0]
    nearest = points @ points[first]
    for i in range(n):
        nearest[i] = max(norms[i] - 2 * nearest[i] + norms[first], 0.0)
    for step in range(len(draws)):
        total = 0.0
        for i in range(n):
            cumulative[i] = total = total + nearest[i]
        for t in range(len(trials)):
            trials[t] = count_below(cumulative[:-1], draws[step, t] * total, np.False_)
        distances, best, least = _products(points, trials, transposed), 0, np.inf
        for t in range(len(trials)):
            total, own = 0.0, norms[trials[t]]
            for i in range(n):
                distances[t, i] = min(max(norms[i] - 2 * distances[t, i] + own, 0.0), nearest[i])
                total += distances[t, i]
            if total < least:
                best, least = t, total
        chosen[step + 1], nearest = trials[best], distances[best]


@kernel
def _iterate(
    points: Floats,
    transposed: Floats,
    centres: Floats,
    tolerance: float,
    sums: Floats,
    sizes: Ints,
    previous: Ints,
    moved: Bools,
    costs: Floats,
) -> Ints:
    k = len(centres)
    for _ in range(MAX_ITERATIONS):
        labels = _assign(transposed, centres, moved, costs)
        _move_points(points, previous, labels, sums, sizes, moved)
        n_empty = 0
        for cluster in range(k):
            n_empty += sizes[cluster] == 0
        if n_empty:
            filled = _fill_empty_clusters(points, centres, labels, sizes)
            _move_points(points, labels, filled, sums, sizes, moved)
            labels = filled
        previous = labels

        shift = 0.0
        for cluster in range(k):
            if moved[cluster] and sizes[cluster]:
                for j in range(points.shape[1]):
                    mean = sums[cluster, j] / sizes[cluster]
                    shift += (mean - centres[cluster, j]) ** 2
                    centres[cluster, j] = mean
        if shift <= tolerance:
            break
    return _assign(transposed, centres, moved, costs)


@kernel
def _assign(transposed: Floats, centres: Floats, moved: Bools, costs: Floats) -> Ints:
    """Renew the costs of the centres that moved, unmark them, and give each point its cheapest centre."""
    k, n = costs.shape
    renewed, n_renewed = np.empty(k, np.int64), 0
    for cluster in range(k):
        renewed[n_renewed] = cluster
        n_renewed += moved[cluster]
        moved[cluster] = False
    products = _products(centres, renewed[:n_renewed], transposed)
    for row in range(n_renewed):
        centre, cost = centres[renewed[row]], costs[renewed[row]]
        norm = centre @ centre
        for i in range(n):
            cost[i] = norm - 2 * products[row, i]
    labels, least = np.empty(n, np.int64), np.empty(n)
    for i in range(n):
        labels[i], least[i] = 0, costs[0, i]
    for other in range(1, k):
        for i in range(n):
            labels[i] = other if costs[other, i] < least[i] else labels[i]
            least[i] = min(costs[other, i], least[i])
    return labels


@lean_kernel
def _move_points(points: Floats, old: Ints, new: Ints, sums: Floats, sizes: Ints, moved: Bools) -> None:
    for i in range(len(points)):
        if old[i] != new[i]:
            for cluster, sign in ((old[i], -1), (new[i], 1)):
                if cluster >= 0:
                    for j in range(points.shape[1]):
                        sums[cluster, j] += sign * points[i, j]
                    sizes[cluster] += sign
                    moved[cluster] = True


@kernel
def _fill_empty_clusters(points: Floats, centres: Floats, labels: Ints, sizes: Ints) -> Ints:
    """Give each empty cluster the point farthest from its centre, while any point is off its centre."""
    filled, distances = np.empty(len(points), np.int64), np.empty(len(points))
    for i in range(len(points)):
        filled[i], distances[i] = labels[i], 0.0
        for j in range(points.shape[1]):
            distances[i] += (points[i, j] - centres[labels[i], j]) ** 2
    for cluster in range(len(sizes)):
        if sizes[cluster]:
            continue
        farthest = 0
        for i in range(len(points)):
            farthest = i if distances[i] > distances[farthest] else farthest
        if distances[farthest] > 0:
            filled[farthest], distances[farthest] = cluster, 0.0
    return filled
