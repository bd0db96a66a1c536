"""The clustering metrics. Each reads counts, with a row for each class and a column for each cluster."""

import numpy as np

from reliab_cli.utils.arrays import Ints


def contingency_table(classes: Ints, clusters: Ints) -> Ints:
    class_names, rows = np.unique(classes, return_inverse=True)
    cluster_names, columns = np.unique(clusters, return_inverse=True)
    height, width = len(class_names), len(cluster_names)
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def accuracy(table: Ints) -> float:
    """Compute the fraction of samples placed right under the best one-to-one match of clusters to classes."""
    from scipy.optimize import linear_sum_assignment

    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def nmi(table: Ints) -> float:
    """Divide the mutual information by the geometric mean of the two entropies."""
    from scipy.special import entr

    if 1 in table.shape:  # an entropy is zero: the partitions agree only if both are trivial
        return float(table.size == 1)
    joint = table / table.sum()
    of_classes, of_clusters = entr(joint.sum(axis=1)).sum(), entr(joint.sum(axis=0)).sum()
    information = of_classes + of_clusters - entr(joint).sum()
    return float(np.clip(information / np.sqrt(of_classes * of_clusters), 0, 1))


def ari(table: Ints) -> float:
    """Compute the Rand index, adjusted so that chance scores 0 (Hubert and Arabie, 1985)."""
    # Pairs of samples, as Python's integers: their products overflow 64 bits.
    in_both, in_class, in_cluster, in_all = (
        int(np.sum(counts * (counts - 1) // 2))
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    room = in_all * (in_class + in_cluster) - 2 * in_class * in_cluster
    return 2 * (in_all * in_both - in_class * in_cluster) / room if room else 1.0


def purity(table: Ints) -> float:
    """Compute the fraction of samples that belong to their cluster's most common class."""
    return float(table.max(axis=0).sum() / table.sum())
