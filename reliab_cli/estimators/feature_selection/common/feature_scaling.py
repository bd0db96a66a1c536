"""Scaling the features for a selector, also those in extreme units, such as seconds since 1970."""

from typing import Literal

import numpy as np
from sklearn.preprocessing import StandardScaler, normalize

from reliab_cli.utils.arrays import Floats, Matrix

_FAR = 1e4  # a column's distance from zero, in its own ranges
_ROUNDING = 16 * np.finfo(float).eps  # a range below this fraction of the values is noise, as in 0.1 + 0.2
_TINY = 1e-3


def without_far_offsets(X: Floats) -> Floats:
    """Centre the columns whose offset would drown the variation."""
    low, high = X.min(axis=0), X.max(axis=0)
    ranges, offsets = high - low, np.maximum(low, -high)
    far = (offsets > _FAR * ranges) & (ranges > _ROUNDING * offsets)
    far |= (ranges == 0) & (offsets > _FAR * ranges.max())  # a constant would set the length of every row
    if not far.any():
        return X
    shifted = X - np.where(far, low, 0)  # exact, so that the mean is taken of small numbers
    return shifted - np.where(far, shifted.mean(axis=0), 0)


def in_workable_units(X: Floats) -> Floats:
    """Remove far offsets and, if every column is tiny beside the penalties, scale to a mean variance of 1.

    One factor serves all columns, so distances keep their proportions. X has no constant column.
    """
    X = without_far_offsets(X)
    widest = np.ptp(X, axis=0).max()
    if widest >= _TINY:
        return X
    X = X / widest  # first, or the squares may underflow
    return X / np.sqrt(X.var(axis=0).mean())


def unit_range(X: Floats) -> Floats:
    """Map each column to [0, 1] by its minimum and maximum. None may be constant."""
    return (X - X.min(axis=0)) / np.ptp(X, axis=0)


def scale(X: Matrix, kind: Literal["paper", "fair", "none"]) -> Floats:
    """Make X dense, with rows of unit length (`paper`), z-scored columns (`fair`) or its own values."""
    dense: Floats = np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), dtype=np.float64)
    if kind == "none":
        return dense
    dense = without_far_offsets(dense)  # either scaling would round such a column to a constant
    return normalize(dense) if kind == "paper" else StandardScaler().fit_transform(dense)
