"""The clustering protocol: let a selector choose columns, and run k-means on them.

Nothing here sees the classes; `metrics.registry.score_clusterings` scores the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from reliab_cli.estimators.feature_selection.common.column_choice import choose_columns
from reliab_cli.estimators.feature_selection.common.selector_base import selection_cost
from reliab_cli.numerics.kmeans import kmeans_runs
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.cost import Cost

_SECONDS_PER_DISTANCE = 1.7e-9


@dataclass(frozen=True)
class Clusterings:
    """The k-means clusterings of one data set, on the columns that one selector chose."""

    counts: Ints  # (n_counts,) the numbers of features asked for
    ranking: Ints  # the columns chosen for the largest count (in the first run), best first
    labels: Ints  # (n_counts, n_runs, n_samples) each sample's cluster
    history: Floats | None = None  # the selector's objective after each iteration, if it keeps one


def select_and_cluster(
    selector: Any, X: Floats, n_clusters: int, counts: Sequence[int], seeds: Sequence[int]
) -> Clusterings:
    """Cluster the selector's best columns of the scaled X, for each count and each seed (< 2**32).

    The selector is unfitted, and stays so. The caller has set its `random_state`, `view_sizes` and
    `n_clusters`; `n_selected` is set here, to each count.
    """
    if getattr(selector, "_draws_for_each_run", False):  # the random baseline must not rest on one draw
        draws = [(clone(selector).set_params(random_state=seed), [seed]) for seed in seeds]
    else:
        draws = [(selector, list(seeds))]
    choices = [choose_columns(drawn, X, counts) for drawn, _ in draws]
    labels = [
        _cluster_each(X, choice.columns, n_clusters, runs)
        for choice, (_, runs) in zip(choices, draws, strict=True)
    ]
    return Clusterings(
        counts=np.asarray(counts),
        ranking=choices[0].columns[np.argmax(counts)],
        labels=np.concatenate(labels, axis=1).astype(np.min_scalar_type(n_clusters)),
        history=choices[0].history,
    )


def _cluster_each(X: Floats, choices: Sequence[Ints], n_clusters: int, seeds: Sequence[int]) -> Ints:
    keys = [tuple(np.sort(columns).tolist()) for columns in choices]
    labels = {key: kmeans_runs(X[:, list(key)], n_clusters, seeds) for key in set(keys)}
    return np.stack([labels[key] for key in keys])


def protocol_cost(selector: Any, n: int, d: int, n_clusters: int, counts: Sequence[int], n_runs: int) -> Cost:
    """Estimate the cost of selecting, plus `n_runs` of k-means for each count of features."""
    selecting = selection_cost(selector, n, d)
    n_draws = n_runs if getattr(selector, "_draws_for_each_run", False) else 1
    columns = sum(counts) if hasattr(selector, "n_selected") or not hasattr(selector, "_fit_cost") else d / 2
    # The powers are measured: k-means takes more iterations with more samples, and fewer with more clusters.
    clustering = n_runs * n**1.2 * columns * n_clusters**0.6 * _SECONDS_PER_DISTANCE
    return Cost(n_draws * (selecting.seconds + 0.01) + clustering, selecting.bytes)
