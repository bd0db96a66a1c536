"""The clustering protocols: scale the data, let a selector choose columns, and run k-means on them.

Nothing here sees the classes; `evaluation.clustering.score_clusterings` scores the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler, normalize

from reliab_cli.estimators.feature_selection.common.choosing import choose_columns
from reliab_cli.estimators.feature_selection.common.units import without_far_offsets
from reliab_cli.numerics.kmeans import kmeans_runs
from reliab_cli.utils.arrays import Floats, Ints, Matrix


@dataclass(frozen=True)
class Clusterings:
    """What one selector, at one setting, makes of one data set."""

    counts: Ints  # (n_counts,) the numbers of features asked for
    ranking: Ints  # the columns chosen for the largest count (in the first run), best first
    labels: Ints  # (n_counts, n_runs, n_samples) each sample's cluster
    history: Floats | None = None  # the selector's objective after each iteration, if it keeps one


def scale(X: Matrix, kind: Literal["paper", "fair", "none"]) -> Floats:
    """X made dense, with rows of unit length (`paper`), z-scored columns (`fair`) or its own values."""
    dense: Floats = np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), dtype=np.float64)
    if kind == "none":
        return dense
    dense = without_far_offsets(dense)  # either scaling would round such a column to a constant
    return normalize(dense) if kind == "paper" else StandardScaler().fit_transform(dense)


def feature_counts(n_features: int, wanted: Sequence[int]) -> tuple[int, ...]:
    """Those of the wanted counts that the data has or, if it has none, its number of features."""
    return tuple(count for count in wanted if count <= n_features) or (n_features,)


def select_and_cluster(
    selector: Any, X: Floats, n_clusters: int, counts: Sequence[int], seeds: Sequence[int]
) -> Clusterings:
    """For each count, cluster the selector's best columns of the scaled X once for each seed (< 2**32).

    The selector is unfitted, and stays so. The caller has set its `random_state`, `view_sizes` and
    `n_clusters`; `n_selected` is set here, to each count.
    """
    if getattr(selector, "_draws_for_each_run", False):  # a yardstick must not rest on one lucky draw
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
