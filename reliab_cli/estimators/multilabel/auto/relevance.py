"""How much each feature has to do with each label."""

import numpy as np

from reliab_cli.utils.arrays import Bools, Floats, Matrix


def label_covariances(X: Matrix, Y: Floats | Bools) -> Floats:
    """(d, q) covariances of the z-scored columns with the labels; 0 for a constant column.

    Variances come from raw moments, so a column must not lie far from 0.
    """
    squares = np.asarray((X**2 if isinstance(X, np.ndarray) else X.power(2)).mean(axis=0))
    variances = squares - np.asarray(X.mean(axis=0)) ** 2
    deviations = np.sqrt(np.where(variances > 1e-12 * squares, variances, np.inf))
    return (X.T @ (Y - Y.mean(axis=0))) / (len(Y) * deviations[:, None])
