"""Measure how strongly each feature is related to the labels."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from reliab_cli.preprocessing.scaling import extremes, shift_and_scale
from reliab_cli.utils.arrays import Bools, Floats, Matrix

_RELEVANCE_POWER = 0.75
_LABELS_AT_ONCE = 64


def label_covariances(X: Matrix, Y: Floats | Bools) -> Floats:
    """Compute the covariances (d, q) of the z-scored columns with the labels; 0 for a constant column.

    Variances come from raw moments, so a column must not lie far from 0.
    """
    squares = np.asarray((X**2 if isinstance(X, np.ndarray) else X.power(2)).mean(axis=0))
    variances = squares - np.asarray(X.mean(axis=0)) ** 2
    deviations = np.sqrt(np.where(variances > 1e-12 * squares, variances, np.inf))
    return (X.T @ (Y - Y.mean(axis=0))) / (len(Y) * deviations[:, None])


def feature_weights(X: Matrix, Y: Floats | Bools) -> tuple[Floats, float]:
    """Weight each column by its covariances, and sum the label variance that all explain beyond chance."""
    explained = (label_covariances(X, Y) ** 2).sum(axis=1)
    chance = np.count_nonzero(explained) * Y.var(axis=0).sum() / len(Y)
    return explained ** (_RELEVANCE_POWER / 2), float(max(explained.sum() - chance, 0.01 * chance))


def correlation_strengths(X: sparse.csr_array, Y: Bools) -> Iterator[Floats]:
    """Yield, for each label, a multiple of its absolute correlation with each column."""
    low, high = extremes(X)
    near_zero = shift_and_scale(X, np.where((low > 0) | (high < 0), low, 0), np.ones(X.shape[1]))
    for first in range(0, Y.shape[1], _LABELS_AT_ONCE):
        yield from np.abs(label_covariances(near_zero, Y[:, first : first + _LABELS_AT_ONCE])).T
