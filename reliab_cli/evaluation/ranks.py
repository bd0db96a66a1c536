"""Where each row's true labels stand among its scores. All ranking measures follow from that."""

from typing import NamedTuple

import numpy as np
from numba import njit

from reliab_cli.arrays import Bools, Floats, Ints
from reliab_cli.errors import InputError

# MULAN sorts with Weka 3.7.10, which takes values closer than this for equal.
NEAR_TIE = 1e-6


class TrueRanks(NamedTuple):
    """One entry a true label, in the order of `np.nonzero(Y)`."""

    row: Ints
    rank: Ints  # 1 is best
    hits: Ints  # the row's true labels that rank at least as well, this one included


def true_ranks(Y: Bools, scores: Floats, *, mulan: bool = True) -> TrueRanks:
    """Rank the true labels of Y (n, q) by scores (n, q).

    MULAN: going upwards, a score opens a group that takes all scores less than 1e-6 above it, and within a
    group the higher label index ranks better. Otherwise equal scores share the worst of their ranks.
    """
    scores = np.ascontiguousarray(scores, dtype=np.float64)
    ascending = np.sort(scores, axis=1)  # several times faster than sorting indices
    if np.isnan(ascending[:, -1]).any():
        raise InputError("Some label scores are NaN, so the labels cannot be ranked.")
    Y = np.ascontiguousarray(Y, dtype=np.bool_)
    return TrueRanks(*_rank_rows(Y, scores, ascending, int(np.count_nonzero(Y)), mulan))


@njit(cache=True)
def _rank_rows(Y: Bools, scores: Floats, ascending: Floats, n_true: int, mulan: bool) -> Ints:
    n_rows, n_labels = Y.shape
    found = np.empty((3, n_true), dtype=np.int64)
    rows, ranks, hits = found[0], found[1], found[2]
    end = 0
    for row in range(n_rows):
        start = end
        for label in range(n_labels):
            if Y[row, label]:
                below = np.searchsorted(ascending[row], scores[row, label])
                if mulan:
                    below = _below_in_mulan(scores[row], ascending[row], label, below)
                rows[end], ranks[end] = row, n_labels - below
                end += 1
        for entry in range(start, end):
            count = 0
            for other in range(start, end):
                count += ranks[other] <= ranks[entry]
            hits[entry] = count
    return found


@njit(cache=True, inline="always")
def _below_in_mulan(scores: Floats, ascending: Floats, label: int, position: int) -> int:
    """How many labels rank worse than `label`, whose score first stands at `ascending[position]`."""
    # Any gap of NEAR_TIE opens a group, so the groups need retracing only from the last such gap.
    first = position
    while first > 0 and _tied(ascending[first - 1], ascending[first]):
        first -= 1
    for index in range(first + 1, position + 1):
        if not _tied(ascending[first], ascending[index]):
            first = index
    last = position
    while last + 1 < len(ascending) and _tied(ascending[first], ascending[last + 1]):
        last += 1
    below = first
    if last > first:
        low, high = ascending[first], ascending[last]
        for other in range(label):
            below += (scores[other] >= low) & (scores[other] <= high)
    return below


@njit(cache=True, inline="always")
def _tied(lower: float, higher: float) -> bool:
    return higher - lower < NEAR_TIE or higher == lower  # the difference of two infinities is NaN
