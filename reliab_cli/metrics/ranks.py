"""Where each row's true labels stand among its scores. All ranking measures follow from that."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.searching import count_below
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import Shortlist

# MULAN sorts with Weka 3.7.10, which takes values closer than this for equal.
NEAR_TIE = 1e-6
# Scores that are all smaller than this are on another scale than the probabilities that MULAN ranks.
SMALL_SCALE = 1e-3


class TrueRanks(NamedTuple):
    """One entry a true label. For a table of scores they are in the order of `np.nonzero(Y)`."""

    row: Ints
    rank: Ints  # 1 is best
    hits: Ints  # the row's true labels that rank at least as well, this one included
    tied: Ints  # the labels that share its rank, this one included


def true_ranks(Y: Bools, scores: Floats, observed: Bools | None = None, *, mulan: bool = True) -> TrueRanks:
    """Rank the true labels of Y (n, q) by scores (n, q), among the labels that are `observed` in each row.

    MULAN: going upwards, a score opens a group that takes all scores less than NEAR_TIE above it, and
    within a group the higher label index ranks better. Otherwise equal scores share the worst of their ranks.
    """
    scores = np.ascontiguousarray(scores, dtype=np.float64)
    n_known = np.full(len(Y), Y.shape[1])
    if observed is not None:  # NaN sorts last, and compares as neither above nor below a score
        scores, n_known = np.ascontiguousarray(np.where(observed, scores, np.nan)), observed.sum(axis=1)
    ascending = np.sort(scores, axis=1)  # several times faster than sorting indices
    rows = np.flatnonzero(n_known)
    highest = ascending[rows, n_known[rows] - 1]
    if np.isnan(highest).any():
        raise InputError("Some label scores are NaN, so the labels cannot be ranked.")
    Y, width = np.ascontiguousarray(Y, dtype=np.bool_), _tie_width(ascending, ascending[rows, 0], highest)
    found = np.ones((4, np.count_nonzero(Y)), dtype=np.int64)
    _rank_rows(Y, scores, ascending, n_known, mulan, width, found)
    return TrueRanks(*found)


def shortlist_ranks(Y: sparse.csr_array, best: Shortlist, *, mulan: bool = True) -> TrueRanks:
    """Rank as `true_ranks` would, if every label that a row does not list had a score of −∞."""
    in_order = np.arange(len(best))[:, None], best.labels.argsort(axis=1)  # MULAN breaks ties by this order
    labels, scores, is_true = best.labels[in_order], best.scores[in_order], best.lookup(Y)[in_order]
    listed = true_ranks(is_true, scores, None if (labels >= 0).all() else labels >= 0, mulan=mulan)
    unlisted = best.table_of(best.labels >= 0) < Y
    unlisted.sort_indices()
    rows, others = unlisted.nonzero()
    n_labels, n_true = Y.shape[1], np.diff(Y.indptr)[rows]
    if mulan:
        # A row's label as one number, so that one search counts the listed labels that come before it.
        keys = (np.arange(len(labels))[:, None] * (n_labels + 1) + labels).ravel()
        first = rows.astype(np.int64) * (n_labels + 1)
        n_listed_before = np.searchsorted(keys, first + others) - np.searchsorted(keys, first)
        ranks, tied = n_labels - (others - n_listed_before), np.ones(len(rows), np.int64)
        hits = n_true - (np.arange(len(rows)) - unlisted.indptr[rows])
    else:
        ranks, hits, tied = np.full(len(rows), n_labels), n_true, n_labels - (labels >= 0).sum(axis=1)[rows]
    return TrueRanks(*map(np.append, listed, (rows, ranks, hits, tied)))


def _tie_width(ascending: Floats, lowest: Floats, highest: Floats) -> float:
    """Give NEAR_TIE, shrunk for small scores by the power of ten that brings the largest into (0.1, 1]."""
    largest = max(np.abs(lowest).max(initial=0), np.abs(highest).max(initial=0))
    if np.isinf(largest):
        largest = np.abs(ascending[np.isfinite(ascending)]).max(initial=0)
    if not 0 < largest < SMALL_SCALE:
        return NEAR_TIE
    return NEAR_TIE * 10.0 ** math.ceil(math.log10(largest) - 1e-6)  # 1e-8 may have been rounded upwards


@lean_kernel
def _rank_rows(
    Y: Bools, scores: Floats, ascending: Floats, n_known: Ints, mulan: bool, width: float, found: Ints
) -> None:
    """Write the fields of `TrueRanks` to the rows of `found`, which starts as ones."""
    n_rows, n_labels = Y.shape
    rows, ranks, hits, tied = found[0], found[1], found[2], found[3]
    end = 0
    for row in range(n_rows):
        start, known = end, ascending[row, : n_known[row]]
        for label in range(n_labels):
            if Y[row, label]:
                below = count_below(known, scores[row, label], np.False_)
                if mulan:
                    below = _below_in_mulan(scores[row], known, label, below, width)
                else:
                    tied[end] = count_below(known, scores[row, label], np.True_) - below
                rows[end], ranks[end] = row, len(known) - below
                end += 1
        for entry in range(start, end):
            count = 0
            for other in range(start, end):
                count += ranks[other] <= ranks[entry]
            hits[entry] = count


@lean_kernel
def _below_in_mulan(scores: Floats, ascending: Floats, label: int, position: int, width: float) -> int:
    """Count the labels that rank worse than `label`, whose score first stands at `ascending[position]`."""
    # Any gap of `width` opens a group, so the groups need retracing only from the last such gap.
    first = position
    while first > 0 and _tied(ascending[first - 1], ascending[first], width):
        first -= 1
    for index in range(first + 1, position + 1):
        if not _tied(ascending[first], ascending[index], width):
            first = index
    last = position
    while last + 1 < len(ascending) and _tied(ascending[first], ascending[last + 1], width):
        last += 1
    below = first
    if last > first:
        low, high = ascending[first], ascending[last]
        for other in range(label):
            below += (scores[other] >= low) & (scores[other] <= high)
    return below


@lean_kernel
def _tied(lower: float, higher: float, width: float) -> bool:
    return higher - lower < width or higher == lower  # the difference of two infinities is NaN
