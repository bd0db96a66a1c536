"""How well a clustering recovers known classes: ACC and NMI, both from 0 to 1, larger is better."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from reliab_cli.arrays import Floats, Ints


def score_clusterings(classes: Ints, clusterings: Ints) -> dict[str, Floats]:
    """`acc` and `nmi` of many clusterings. classes: (n,). clusterings: (..., n). Each result: (...)."""
    tables = [_contingency(classes, clusters) for clusters in clusterings.reshape(-1, clusterings.shape[-1])]
    return {
        name: np.reshape([measure(table) for table in tables], clusterings.shape[:-1])
        for name, measure in _MEASURES.items()
    }


def _contingency(classes: Ints, clusters: Ints) -> Ints:
    class_names, rows = np.unique(classes, return_inverse=True)
    cluster_names, columns = np.unique(clusters, return_inverse=True)
    height, width = len(class_names), len(cluster_names)
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def _accuracy(table: Ints) -> float:
    """The share of samples placed right under the best one-to-one match of clusters to classes."""
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def _nmi(table: Ints) -> float:
    """Mutual information over the geometric mean of the two entropies."""
    if 1 in table.shape:  # an entropy is zero: the partitions agree only if both are trivial
        return float(table.size == 1)
    joint = table / table.sum()
    of_classes, of_clusters = entr(joint.sum(axis=1)).sum(), entr(joint.sum(axis=0)).sum()
    information = of_classes + of_clusters - entr(joint).sum()
    return float(np.clip(information / np.sqrt(of_classes * of_clusters), 0, 1))


_MEASURES: dict[str, Callable[[Ints], float]] = {"acc": _accuracy, "nmi": _nmi}
