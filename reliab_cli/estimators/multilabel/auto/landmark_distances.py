"""The distances from a few new rows to a kernel member's landmarks, which are prepared only once."""

import weakref
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.numerics.matrices import DENSE_FROM, distance_centre
from reliab_cli.utils.arrays import Floats, Matrix


class _Centred(NamedTuple):
    centre: Floats
    landmarks: Matrix
    squared_lengths: Floats


# By the identity of the landmarks, for as long as they live. `auto` rebuilds a member for each prediction.
_CENTRED: dict[int, _Centred] = {}


def squared_distances_of_few(points: sparse.csr_array, landmarks: sparse.csr_array) -> Floats:
    """Compute the squared distances (points, landmarks). The points are made dense."""
    if (centred := _CENTRED.get(id(landmarks))) is None:
        centred = _CENTRED[id(landmarks)] = _centred(landmarks)
        weakref.finalize(landmarks, _CENTRED.pop, id(landmarks), None)
    rows = points.toarray() - centred.centre
    squares = -2 * (centred.landmarks @ rows.T).T + (rows**2).sum(axis=1)[:, None] + centred.squared_lengths
    return np.maximum(squares, 0)


def _centred(landmarks: sparse.csr_array) -> _Centred:
    centre, (n_rows, n_columns) = distance_centre(landmarks), landmarks.shape
    if landmarks.nnz >= DENSE_FROM * n_rows * n_columns:
        moved = landmarks.toarray() - centre
    else:
        moved = landmarks - sparse.csr_array(centre[None])[np.zeros(n_rows, np.intp)]
    return _Centred(centre, moved, (moved**2).sum(axis=1))
