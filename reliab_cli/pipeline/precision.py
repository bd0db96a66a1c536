"""The threshold at which the labels that are set reach a wanted precision."""

from typing import NamedTuple

import numpy as np

from reliab_cli.utils.arrays import Bools, Floats

_STEPS = 1000  # a curve keeps one point for each thousandth of precision


class OperatingPoint(NamedTuple):
    """What setting the labels with a score of at least `threshold` gave on held-out rows."""

    precision: float
    threshold: float
    recall: float
    tagged: float  # the share of the rows that got a label


def best_labels(scores: Floats) -> Bools:
    """Mark each row's highest score. Of equal scores the first label wins."""
    return np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]


def precision_curve(
    scores: Floats, Y: Bools, observed: Bools | None, *, single_label: bool, n_true: int | None = None
) -> Floats:
    """List the `OperatingPoint`s (k, 4) of one threshold for all labels, from the highest precision down.

    A threshold for each label would rest on too few rows. The precision counts one more error than was
    seen: otherwise a lucky run at the top of the ranking would promise what new rows do not keep.

    n_true: the number of true labels, where the tables (n, k) hold only each row's best.
    """
    known = np.ones(Y.shape, bool) if observed is None else observed
    counted = known & best_labels(scores) if single_label else known
    values, is_true = scores[counted], Y[counted]
    thresholds = np.unique(values[is_true])[::-1]

    def n_reaching(some: Floats) -> Floats:
        return (len(some) - np.searchsorted(np.sort(some), thresholds)).astype(np.float64)

    n_right = n_reaching(values[is_true])
    precision = (n_right - 1) / n_reaching(values)
    recall, tagged = n_right / max(n_true or (Y & known).sum(), 1), n_reaching(scores.max(axis=1)) / len(Y)
    # A point is of use only if every lower threshold is less precise.
    steps = np.floor(precision * _STEPS + 1e-9)
    best_below = np.append(np.maximum.accumulate(steps[::-1])[::-1], 0)[1:]
    return np.column_stack([precision, thresholds, recall, tagged])[steps > best_below]


def operating_point(curve: Floats, precision: float) -> OperatingPoint | None:
    """Find the lowest threshold that reaches this precision. Return None if none does."""
    reaching = curve[curve[:, 0] >= precision - 1e-12]
    return OperatingPoint(*reaching[-1].tolist()) if len(reaching) else None
