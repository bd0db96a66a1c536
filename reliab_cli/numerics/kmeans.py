"""Many k-means runs on one matrix.

The algorithm and its use of random numbers are those of scikit-learn's `KMeans(n_init=1)`: a greedy
k-means++ start, then Lloyd's iterations. A run here is cheaper because a step updates the centres from
the points that moved, and recomputes distances only to the centres that moved.

It is kept for speed: on tall data, k-means takes longer than most selectors. On the 300
runs of a protocol it gives scikit-learn 1.9's very labels, 2.0 times as fast on 100leaves, 2.7 times on mfeat
and 13 times on msrc-v1 (`benchmarks/feature_selectors.py --only k-means`).
"""

from collections.abc import Sequence

import numpy as np

from reliab_cli.numerics.jit import kernel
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
        centres = _greedy_start(points, transposed, norms, first, draws)
        labels[run] = _lloyd(points, transposed, centres, tolerance)
    return labels


@kernel
def _greedy_start(points: Floats, transposed: Floats, norms: Floats, first: int, draws: Floats) -> Floats:
    """Start by k-means++: draw centres by squared distance, and keep the one that leaves the least of it."""
    n = len(points)
    chosen = np.full(len(draws) + 1, first)
    nearest = np.maximum(norms - 2 * (points @ points[first]) + norms[first], 0.0)
    for step in range(len(draws)):
        cumulative = np.cumsum(nearest)
        trials = np.minimum(np.searchsorted(cumulative, draws[step] * cumulative[-1]), n - 1)
        distances = points[trials] @ transposed
        totals = np.zeros(len(trials))
        for t, trial in enumerate(trials):
            total = 0.0
            for i in range(n):
                distances[t, i] = min(max(norms[i] - 2 * distances[t, i] + norms[trial], 0.0), nearest[i])
                total += distances[t, i]
            totals[t] = total
        best = np.argmin(totals)
        chosen[step + 1], nearest = trials[best], distances[best]
    return points[chosen]


@kernel
def _lloyd(points: Floats, transposed: Floats, centres: Floats, tolerance: float) -> Ints:
    n, k = len(points), len(centres)
    costs = np.empty((k, n))  # squared distances, less each point's squared norm
    moved = np.ones(k, dtype=np.bool_)
    sums, sizes = np.zeros_like(centres), np.zeros(k, dtype=np.int64)
    previous = np.full(n, -1)
    for _ in range(MAX_ITERATIONS):
        labels = _assign(transposed, centres, moved, costs)
        moved[:] = False
        _move_points(points, previous, labels, sums, sizes, moved)
        if sizes.min() == 0:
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
    """Renew the costs of the centres that moved, and give each point its cheapest centre."""
    k, n = costs.shape
    renewed = np.flatnonzero(moved)
    products = centres[renewed] @ transposed
    for row, cluster in enumerate(renewed):
        norm = centres[cluster] @ centres[cluster]
        for i in range(n):
            costs[cluster, i] = norm - 2 * products[row, i]
    labels, least = np.zeros(n, dtype=np.int64), costs[0].copy()
    for other in range(1, k):
        for i in range(n):
            labels[i] = other if costs[other, i] < least[i] else labels[i]
            least[i] = min(costs[other, i], least[i])
    return labels


@kernel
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
    filled = labels.copy()
    distances = np.zeros(len(points))
    for i in range(len(points)):
        for j in range(points.shape[1]):
            distances[i] += (points[i, j] - centres[labels[i], j]) ** 2
    for cluster in np.flatnonzero(sizes == 0):
        farthest = np.argmax(distances)
        if distances[farthest] > 0:
            filled[farthest], distances[farthest] = cluster, 0.0
    return filled
