"""Mutual information between binned features and labels, in bits, for all features at once."""

from collections.abc import Iterable

import numpy as np

from reliab_cli.estimators.label_selection.common.binning import BinnedFeatures, entropy_terms, with_all_rows
from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.utils.arrays import Bools, Floats, Ints


class LabelInformation:
    """What each feature f tells of the labels, alone and beside another variable s.

    `entropy` is H(f), and `relevance` is R(f) = Σ_l I(f; y_l). Y may have no columns.
    """

    def __init__(self, features: BinnedFeatures, Y: Bools) -> None:
        self._features, self._terms = features, entropy_terms(len(Y))
        self._groups = with_all_rows(Y, features.dtype)
        self._counts, self._sizes = features.marked_counts(self._groups), self._groups.sum(axis=0)
        self.entropy, self.relevance = self._within(self._counts, self._sizes)

    def given(self, parts: Iterable[Ints]) -> tuple[Floats, Floats]:
        """Compute I(f; s) and T(f, s) = Σ_l I(f; s; y_l). `parts` has the rows of all values of s but one."""
        conditional = np.zeros((2, self._features.n_features))
        other_counts, other_sizes = self._counts, self._sizes
        for rows in parts:
            counts, sizes = self._features.marked_counts(self._groups, rows), self._groups[rows].sum(axis=0)
            conditional += self._within(counts, sizes)
            other_counts, other_sizes = np.subtract(other_counts, counts, out=counts), other_sizes - sizes
        conditional += self._within(other_counts, other_sizes)
        return self.entropy - conditional[0], self.relevance - conditional[1]

    def _within(self, counts: Floats, sizes: Floats) -> Floats:
        """Compute what the rows with one value of s add to H(f | s) and to Σ_l I(f; y_l | s): (2, d)."""
        out = np.empty((2, self._features.n_features))
        _sum_entropies(counts, sizes, self._terms, np.empty_like(sizes), out)
        return out


@lean_kernel
def _label_entropy(counts: Floats, terms: Floats) -> float:
    """Sum over the labels what some rows add to the conditional entropy. counts[0] is the rows' number."""
    size, total = np.uint64(counts[0]), 0.0
    if size:
        for label in range(1, len(counts)):
            positives = np.uint64(np.int64(counts[label]))
            total += terms[positives] + terms[size - positives] - terms[size]
    return total


@lean_kernel
def _sum_entropies(counts: Floats, sizes: Floats, terms: Floats, unmarked: Floats, out: Floats) -> None:
    """Write each feature's entropy, and its information on the labels as H(y_l) − H(y_l | f), to `out`."""
    labels = _label_entropy(sizes, terms)
    for feature in range(counts.shape[1]):
        entropy, information = -terms[int(sizes[0])], labels
        for group in range(len(sizes)):
            unmarked[group] = sizes[group]
        for mark in range(len(counts)):
            marked = counts[mark, feature]
            entropy += terms[int(marked[0])]
            information -= _label_entropy(marked, terms)
            for group in range(len(sizes)):
                unmarked[group] -= marked[group]
        out[0, feature] = entropy + terms[int(unmarked[0])]
        out[1, feature] = information - _label_entropy(unmarked, terms)
