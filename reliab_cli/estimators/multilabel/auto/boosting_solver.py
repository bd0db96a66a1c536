"""Grow the trees of `auto`'s boosted member: Newton steps on the log loss, with random thresholds.

The algorithm is LightGBM's with `extra_trees`. Each label has features of its own, so LightGBM would bin them
again for each label, and hand the trees back as text. Here the features are binned once, and only the entries
outside each feature's usual bin are visited. That is several times as fast, as `benchmarks/auto_speed.py
--boosting` shows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.common.tree_prediction import Trees
from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.sparse_rows import row_of_entries
from reliab_cli.utils.arrays import Bools, Floats, Ints

_MOST_BINS, _FEWEST_IN_BIN = 31, 3
_FEATURE_SHARE = 0.4  # drawn for each tree
_RIDGE = 1.0  # on the leaves' values
_FEWEST_IN_LEAF, _LEAST_HESSIAN = 2.5, 1e-3  # as in LightGBM, rows are counted by their part of the Hessian
_LONGEST_STEP = 4.0  # a Newton step from a rare label's prior would overshoot by far


class Bins(NamedTuple):
    """The columns that are not constant, with each value replaced by the number of its bin."""

    columns: Ints
    entries: sparse.csc_array  # (n, columns); it holds the bins other than each column's usual one
    usual: Ints  # the bin of 0 or, in a column without zeros, of the median
    starts: Ints  # of each column's bins in `upper_edges`, and lastly their end
    upper_edges: Floats


class RandomChoices(NamedTuple):
    """The random choices for one label's trees."""

    features: Ints  # (trees, features for a tree)
    fractions: Floats  # (trees, nodes, features for a tree): where among its bins a feature is tried


def bin_columns(X: sparse.csr_array) -> Bins:
    """Divide each column into bins of about equal counts. Zero, and each of few values, has its own bin."""
    n_rows, n_columns = X.shape
    counts = np.bincount(X.indices, minlength=n_columns)
    with_zeros = np.flatnonzero(counts < n_rows)  # one entry, of the row -1, stands for all zeros of a column
    rows = np.append(row_of_entries(X), np.full(len(with_zeros), -1))
    columns, values = np.append(X.indices, with_zeros), np.append(X.data, np.zeros(len(with_zeros)))
    order = np.argsort(values)
    order = order[np.argsort(columns[order].astype(np.min_scalar_type(n_columns)), kind="stable")]
    rows, columns, values = rows[order], columns[order], values[order]
    counts[with_zeros] += 1
    firsts = np.cumsum(counts) - counts

    is_new = np.append(True, values[1:] != values[:-1])
    is_new[firsts] = True
    distinct = np.flatnonzero(is_new)
    of_column, is_zero = columns[distinct], values[distinct] == 0
    n_parts = np.clip(counts // _FEWEST_IN_BIN, 1, _MOST_BINS)
    part = (distinct - firsts[of_column]) * n_parts[of_column] // counts[of_column]
    has_few = np.bincount(of_column) <= n_parts
    is_new[distinct[1:]] = (part[1:] != part[:-1]) | is_zero[1:] | is_zero[:-1] | has_few[of_column[1:]]
    is_new[firsts] = True

    bins = np.cumsum(is_new) - 1
    lasts = np.flatnonzero(is_new[1:])
    below, above = values[lasts], values[lasts + 1]
    halfway = below / 2 + above / 2
    # A word that a new row has only faintly still counts as present.
    edges = np.append(np.where((halfway < above) & (below != 0), halfway, below), np.inf)
    n_bins = np.diff(bins[firsts], append=len(edges))
    edges = edges[np.repeat(n_bins > 1, n_bins)]
    bins -= bins[firsts][columns]
    usual = bins[firsts + counts // 2]
    usual[with_zeros] = bins[rows < 0]
    stored, varying = bins != usual[columns], np.flatnonzero(n_bins > 1)
    entries = sparse.csc_array((bins[stored].astype(np.uint8), (rows[stored], columns[stored])), X.shape)
    return Bins(varying, entries[:, varying], usual[varying], np.append(0, np.cumsum(n_bins[varying])), edges)


def draw_choices(n_features: int, n_trees: int, max_leaves: int, seed: int) -> RandomChoices:
    """Draw each tree's features, and each node's thresholds."""
    random, count = np.random.RandomState(seed), max(min(n_features, 2), round(_FEATURE_SHARE * n_features))
    features = np.sort(random.rand(n_trees, n_features).argsort(axis=1)[:, :count], axis=1)
    return RandomChoices(features.astype(np.int64), random.rand(n_trees, 2 * max_leaves - 1, count))


def boost(
    bins: Bins, kept: Ints, y: Bools, draws: RandomChoices, learning_rate: float
) -> tuple[Trees, Floats]:
    """Grow a label's trees on these of the binned columns. Return them, and each node's logit.

    y must hold both values.
    """
    n_trees, n_nodes, _ = draws.fractions.shape
    starts = np.append(0, np.cumsum(np.diff(bins.starts)[kept]))
    by_column = bins.entries[:, kept]
    # The bins are now numbered through the kept columns.
    by_column.data = (by_column.data + np.repeat(starts[:-1], np.diff(by_column.indptr))).astype(np.uint32)
    by_row, odds = by_column.tocsr(), y.sum() / (~y).sum()
    lefts, features, last_bins = np.zeros((3, n_trees, n_nodes), np.int64)
    logits = np.zeros((n_trees, n_nodes))
    _grow_trees(
        (by_column.indptr.astype(np.int64), by_column.indices.astype(np.uint32), by_column.data),
        (by_row.indptr.astype(np.int64), by_row.data),
        (starts, starts[:-1] + bins.usual[kept]),
        tuple(draws),
        y.astype(np.float64),
        float(learning_rate),
        (np.full(len(y), odds), np.empty(len(y), np.complex128), np.empty(len(y), np.uint32)),
        (np.zeros((n_nodes, starts[-1]), np.complex128), np.empty(n_nodes, np.complex128), np.empty(n_nodes)),
        (lefts, features, last_bins, logits),
    )
    logits[0] += np.log(odds)
    sizes = 1 + 2 * np.count_nonzero(lefts, axis=1)
    roots, is_node = np.cumsum(sizes) - sizes, np.arange(n_nodes) < sizes[:, None]
    is_split, lefts, features = lefts[is_node] > 0, (lefts + roots[:, None])[is_node], features[is_node]
    edges = bins.upper_edges[bins.starts[kept[features]] + last_bins[is_node] - starts[features]]
    children = np.where(is_split[:, None], lefts[:, None] + [0, 1], -1)
    trees = Trees(roots, children, bins.columns[kept[features]] * is_split, np.where(is_split, edges, 0))
    return trees, np.where(is_split, 0, logits[is_node])


@lean_kernel
def _grow_trees(
    by_column: tuple[Ints, Ints, Ints],
    by_row: tuple[Ints, Ints],
    feature_bins: tuple[Ints, Ints],
    draws: tuple[Ints, Floats],
    y: Floats,
    learning_rate: float,
    of_rows: tuple[Floats, Floats, Ints],
    of_nodes: tuple[Floats, Floats, Floats],
    trees: tuple[Ints, Ints, Ints, Floats],
) -> None:
    """Grow each tree leaf by leaf, always splitting the leaf that gains most.

    A gradient and its Hessian are one complex number, so that one addition sums both. A node's histogram
    holds those sums for each bin. A row goes left if its bin is at most the node's last bin.
    """
    column_starts, rows, column_bins = by_column
    row_starts, row_bins = by_row
    starts, usual = feature_bins
    drawn, fractions = draws
    odds, slopes, node_of = of_rows
    histograms, totals, gains = of_nodes
    lefts, features, last_bins, logits = trees
    counts = logits  # a node's rows are counted there until its tree is grown
    for tree in range(len(drawn)):
        total = 0j
        for row in range(len(y)):
            absent = 1 / (1 + odds[row])
            slopes[row] = complex(1 - absent - y[row], absent * (1 - absent))
            total += slopes[row]
            node_of[row] = 0
        totals[0], counts[tree, 0] = total, len(y)
        for feature in drawn[tree]:
            for each in range(starts[feature], starts[feature + 1]):
                histograms[0, each] = 0
            for entry in range(np.uint64(column_starts[feature]), np.uint64(column_starts[feature + 1])):
                histograms[0, column_bins[entry]] += slopes[rows[entry]]

        n_tried, n_nodes = 0, 1
        while n_nodes < len(gains):
            for node in range(n_tried, n_nodes):
                total, gains[node] = totals[node], 0
                least = max(_LEAST_HESSIAN, _FEWEST_IN_LEAF * total.imag / counts[tree, node])
                unsplit = total.real * total.real / (total.imag + _RIDGE)
                for position in range(drawn.shape[1]):
                    feature = drawn[tree, position]
                    low, high = starts[feature], starts[feature + 1]
                    last = low + int(fractions[tree, node, position] * (high - low - 1))
                    low, high = (last + 1, high) if usual[feature] <= last else (low, last + 1)
                    side = 0j  # the one without the usual bin
                    for each in range(low, high):
                        side += histograms[node, each]
                    rest = total - side
                    if side.imag >= least and rest.imag >= least:
                        gain = side.real * side.real / (side.imag + _RIDGE) - unsplit
                        gain += rest.real * rest.real / (rest.imag + _RIDGE)
                        if gain > gains[node]:
                            gains[node], features[tree, node], last_bins[tree, node] = gain, feature, last
            n_tried, best = n_nodes, 0
            for node in range(n_nodes):
                best = node if gains[node] > gains[best] else best
            if gains[best] <= 0:
                break

            # The rows on the side without the usual bin move out. The other child is what remains.
            split, last = features[tree, best], last_bins[tree, best]
            moves_right = usual[split] <= last
            moved, remaining = n_nodes + moves_right, n_nodes + 1 - moves_right
            lefts[tree, best], gains[best] = n_nodes, 0
            n_nodes += 2
            for feature in drawn[tree]:
                for each in range(starts[feature], starts[feature + 1]):
                    histograms[moved, each] = 0
            total, count, histogram = 0j, 0, histograms[moved]
            for entry in range(column_starts[split], column_starts[split + 1]):
                at = rows[entry]
                if (node_of[at] == best) & ((column_bins[entry] > last) == moves_right):
                    node_of[at] = moved
                    total += slopes[at]
                    count += 1
                    if n_nodes < len(gains):
                        slope = slopes[at]
                        for other in range(np.uint64(row_starts[at]), np.uint64(row_starts[at + 1])):
                            histogram[row_bins[other]] += slope
            for row in range(len(y)):
                node_of[row] = remaining if node_of[row] == best else node_of[row]
            totals[moved], totals[remaining] = total, totals[best] - total
            counts[tree, moved], counts[tree, remaining] = count, counts[tree, best] - count
            for feature in drawn[tree]:
                for each in range(starts[feature], starts[feature + 1]):
                    histograms[remaining, each] = histograms[best, each] - histogram[each]

        factors = gains
        for node in range(n_nodes):
            step = -learning_rate * totals[node].real / (totals[node].imag + _RIDGE)
            logits[tree, node] = max(-_LONGEST_STEP, min(step, _LONGEST_STEP))
            factors[node] = np.exp(logits[tree, node])
        for row in range(len(y)):
            odds[row] *= factors[node_of[row]]
