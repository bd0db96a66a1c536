"""The selectors against skfeature-chappers, on z-scored columns, in CPU seconds on one thread.

    python benchmarks/feature_selectors.py [--data-dir DIR] [--only METHOD]... [DATA...]

Both sides build their graph within the time, and are asked for 150 features. The peer has no multi-view
method. Its NDFS and UDFS may take 1000 rounds. NDFS gets our α, β and γ, and is stopped after our 30 rounds.
UDFS is stopped at a budget; the ratio is then a lower bound. `--only k-means` compares with scikit-learn's.
"""

import tracemalloc
import warnings
from contextlib import suppress
from functools import partial
from time import process_time
from unittest.mock import patch

import click
import numpy as np
from skfeature.function.similarity_based import SPEC as peer_spec
from skfeature.function.similarity_based import lap_score as peer_laplacian
from skfeature.function.sparse_learning_based import MCFS as peer_mcfs
from skfeature.function.sparse_learning_based import NDFS as peer_ndfs
from skfeature.function.sparse_learning_based import UDFS as peer_udfs
from skfeature.utility.construct_W import construct_W
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from reliab_cli.cli.reading_options import data_dir_option
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
from reliab_cli.estimators.feature_selection.common.reweighting import run_to_convergence
from reliab_cli.estimators.feature_selection.ndfs import NDFS
from reliab_cli.estimators.feature_selection.udfs import LOCAL_RIDGE, local_discriminant, udfs_iterations
from reliab_cli.methods.registry import load_method, method_names, method_title
from reliab_cli.numerics.kmeans import kmeans_runs

N_SELECTED = 150
N_NEIGHBORS = 5
GAMMA = LOCAL_RIDGE  # the peer's UDFS has one parameter for both
SELECTORS = [name for name in method_names("feature_selection") if name not in ("all-features", "random")]
LONG = 5  # seconds; a fit that takes longer is timed once


class OutOfTime(Exception):
    pass


def timed(function, repeats=1):
    """Return the least time of several calls, and the result."""
    seconds = []
    while len(seconds) < repeats and min(seconds, default=0) < LONG:
        start = process_time()
        result = function()
        seconds.append(process_time() - start)
    return min(seconds), result


def our_fit(name, X, view_sizes, n_clusters):
    selector = load_method(name)(N_SELECTED)
    offered = {"view_sizes": view_sizes, "n_clusters": n_clusters} | (
        {"gamma": GAMMA} if name == "udfs" else {}
    )
    return selector.set_params(**{key: offered[key] for key in offered.keys() & selector.get_params()}).fit(X)


def peer_fits(X, n_clusters):
    width = 2 * X.var(axis=0, ddof=1).sum()  # the mean squared distance

    def graph():
        return construct_W(
            X, metric="euclidean", weight_mode="heat_kernel", k=N_NEIGHBORS, t=np.sqrt(width / 2)
        )

    return {
        "ndfs": lambda: peer_ndfs_fit(X, graph(), n_clusters),
        "laplacian": lambda: peer_laplacian.lap_score(X, mode="index", W=graph()),
        "spec": lambda: peer_spec.spec(X, mode="raw", style=0, W=rbf_kernel(X, gamma=1 / width)),
        "mcfs": lambda: peer_mcfs.mcfs(X, n_selected_features=N_SELECTED, W=graph(), n_clusters=n_clusters),
    }


def peer_ndfs_fit(X, graph, n_clusters):
    """Fit the peer's NDFS. It has no limit on its rounds, so it is stopped through what it prints."""
    ours = NDFS().get_params()
    penalties = {name: ours[name] for name in ("alpha", "beta", "gamma")}
    lines = [None] * (ours["max_iter"] - 1) + [OutOfTime]
    with patch.object(peer_ndfs, "print", side_effect=lines, create=True), suppress(OutOfTime):
        peer_ndfs.ndfs(X, mode="raw", W=graph, n_clusters=n_clusters, verbose=True, **penalties)


def peer_udfs_rounds(X, n_clusters, budget):
    """Collect the peer's P after each of its rounds, and whether it finished within the budget."""
    reweight, deadline, rounds = peer_udfs.generate_diagonal_matrix, process_time() + budget, []

    def watched(P):
        rounds.append(P.copy())
        if process_time() > deadline:
            raise OutOfTime
        return reweight(P)

    with patch.object(peer_udfs, "generate_diagonal_matrix", watched), suppress(OutOfTime):
        peer_udfs.udfs(X, mode="raw", gamma=GAMMA, k=N_NEIGHBORS, n_clusters=n_clusters)
        return rounds, True
    return rounds, False


def peer_discriminant(X):
    """Build the peer's faulty G: every sample's block lands on the first six samples' patches."""
    size = N_NEIGHBORS + 1
    patches = np.argsort(pairwise_distances(X), axis=1)[:, :size]
    H = np.eye(size) - 1 / size
    blocks = sum(H @ np.linalg.inv(Z @ Z.T + GAMMA * np.eye(size)) @ H for Z in (H @ X[p] for p in patches))
    places = np.zeros((len(X), size))
    places[patches[:size], np.arange(size)[:, None]] = 1
    return places @ blocks @ places.T


def udfs_objective(X, G, P):
    return np.vdot(X @ P, G @ (X @ P)) + GAMMA * np.linalg.norm(P, axis=1).sum()


def compare(name, X, view_sizes, n_clusters, methods, budget):
    """Make the rows for the table of times, and for the table of UDFS's objectives."""
    times, objectives, peers = [], [], peer_fits(X, n_clusters)
    for key in methods:
        if key == "k-means":
            times.append([name, "k-means, 20 runs", *compare_kmeans(X, n_clusters)])
            continue
        seconds, fitted = timed(partial(our_fit, key, X, view_sizes, n_clusters), repeats=3)
        peer, bound = timed(peers[key], repeats=3)[0] if key in peers else None, ""
        if key == "udfs":
            peer, (rounds, finished) = timed(partial(peer_udfs_rounds, X, n_clusters, budget))
            bound = "" if finished else "> "
            progress = f"{fitted.n_iter_}, {len(rounds)}{'' if finished else ' (stopped)'}"
            objectives.append([name, progress, *compare_udfs(X, fitted, rounds[-1])])
        against = [f"{bound}{peer:.2f}", f"{bound}{peer / seconds:.1f}"] if peer else ["", ""]
        times.append([name, method_title(key), f"{seconds:.2f}", *against])
    return times, objectives


def compare_udfs(X, udfs, P_peer):
    G, G_peer = local_discriminant(X, N_NEIGHBORS), peer_discriminant(X)
    ours_on_theirs = run_to_convergence(
        udfs_iterations(X, G_peer, udfs.n_clusters, GAMMA), udfs.max_iter, udfs.tol
    )[0].matrix
    pairs = [(G, udfs.projection_), (G, P_peer), (G_peer, ours_on_theirs), (G_peer, P_peer)]
    return [f"{udfs_objective(X, matrix, P):.4f}" for matrix, P in pairs]


def compare_kmeans(X, n_clusters):
    """Time k-means as the protocols use it: 20 runs each on 10, 20, … 150 columns, here drawn at random."""
    order, seeds = np.random.default_rng(0).permutation(X.shape[1]), range(20)
    parts = [X[:, order[:count]] for count in range(10, N_SELECTED + 1, 10)]
    ours, labels = timed(lambda: [kmeans_runs(part, n_clusters, seeds) for part in parts])
    peer, theirs = timed(
        lambda: [[KMeans(n_clusters, n_init=1, random_state=s).fit_predict(p) for s in seeds] for p in parts]
    )
    same = (np.array(labels) == np.array(theirs)).all(axis=2)
    return (
        f"{ours:.2f}",
        f"{peer:.2f} (scikit-learn)",
        f"{peer / ours:.1f} ({same.sum()} of {same.size} equal)",
    )


def peak_memory(name, X, view_sizes, n_clusters, methods):
    rows = []
    for key in methods:
        tracemalloc.start()
        seconds = timed(partial(our_fit, key, X, view_sizes, n_clusters))[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        share = peak / (8 * X.shape[1] ** 2)
        rows.append([name, method_title(key), f"{seconds:.2f}", f"{peak / 2**20:.0f}", f"{share:.2f}"])
    return rows


def show(rows, *headers):
    if rows:
        click.echo(tabulate(rows, headers, tablefmt="github", disable_numparse=True) + "\n")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[DATA]...")
@click.option("--only", multiple=True, type=click.Choice([*SELECTORS, "k-means"]), help="Time only these.")
@click.option("--udfs-budget", default=120.0, show_default=True, help="CPU seconds for the peer, a data set.")
@click.option("--wide", default="3sources", show_default=True, help="The data set for peak memory.")
@data_dir_option
def main(names, only, udfs_budget, wide, data_dir):
    def load(name):
        data = load_dataset(name, task="multiview", data_dir=data_dir)
        return name, scale(data.X, "fair"), data.view_sizes, len(np.unique(data.classes))

    warnings.filterwarnings("ignore", module="skfeature|sklearn")
    methods = only or [*SELECTORS, "k-means"]
    with threadpool_limits(1):
        kmeans_runs(np.eye(3), 2, [0])  # compiling is not timed
        results = [compare(*load(name), methods, udfs_budget) for name in names or ("mfeat", "msrc-v1")]
        memory = peak_memory(*load(wide), [key for key in methods if key in SELECTORS])
    show(
        [row for times, _ in results for row in times],
        "data",
        "method",
        "ours (s)",
        "peer (s)",
        "times faster",
    )
    show(
        [row for _, objectives in results for row in objectives],
        *("data", "UDFS rounds: ours, peer", "objective, ours", "objective, peer"),
        *("on the peer's G, ours", "on the peer's G, peer"),
    )
    show(memory, "data", "method", "time (s)", "peak (MiB)", "share of one d × d array")


if __name__ == "__main__":
    main()
