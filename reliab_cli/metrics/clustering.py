"""Score clusterings by how well they recover known classes."""

from collections.abc import Iterable

import numpy as np

from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.registry import chosen_metrics
from reliab_cli.utils.arrays import Floats, Ints


def score_clusterings(
    classes: Ints, clusterings: Ints, metrics: Iterable[str | Metric] | None = None
) -> dict[str, Floats]:
    """The metrics (default: ACC and NMI). classes: (n,). clusterings: (..., n). Each result: (...)."""
    tables = [_contingency(classes, clusters) for clusters in clusterings.reshape(-1, clusterings.shape[-1])]
    return {
        metric.name: np.reshape([metric.measure(table) for table in tables], clusterings.shape[:-1])
        for metric in chosen_metrics("clustering", metrics)
    }


def _contingency(classes: Ints, clusters: Ints) -> Ints:
    class_names, rows = np.unique(classes, return_inverse=True)
    cluster_names, columns = np.unique(clusters, return_inverse=True)
    height, width = len(class_names), len(cluster_names)
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
