"""The space in which RELIAB-kernel measures distances, and its Nyström features."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from reliab_cli.arrays import Floats, Ints
from reliab_cli.multilabel.common.scaling import balanced
from reliab_cli.multilabel.common.sharing import once
from reliab_cli.numerics.design import DENSE_FROM, as_csr, for_distances

_JITTER = 1e-6


class Space(NamedTuple):
    factors: Floats  # of the columns
    shift: Floats  # subtracted after scaling
    unit_rows: bool
    landmarks: sparse.csr_array
    median: float  # of the landmarks' squared distances


def fit_space(X: sparse.csr_array, n_landmarks: int, random_state: Any) -> Space:
    return once(
        _space_around, X, np.sort(check_random_state(random_state).permutation(X.shape[0])[:n_landmarks])
    )


def _space_around(X: sparse.csr_array, landmark_rows: Ints) -> Space:
    """Sparse rows, such as texts, get unit length; otherwise their length would rule the distances."""
    scaling, factors = balanced(X), np.zeros(X.shape[1])
    factors[scaling.columns] = scaling.factors
    is_sparse = X[:, scaling.columns].nnz < DENSE_FROM * X.shape[0] * len(scaling.columns)
    # Unit length would flatten a column that lies far from 0, such as a date.
    shift = np.maximum(X.tocsc().min(axis=0).toarray(), 0) * factors * is_sparse
    space = Space(factors, shift, bool(is_sparse), X[:0], 1.0)
    landmarks = place(space, X[landmark_rows])
    distances = _squared_distances(landmarks, landmarks)
    apart = distances[distances > 1e-9]
    return space._replace(landmarks=landmarks, median=float(np.median(apart)) if len(apart) else 1.0)


def place(space: Space, X: sparse.csr_array) -> sparse.csr_array:
    shifts = sparse.csr_array(space.shift[None])[np.zeros(X.shape[0], np.intp)]
    points = as_csr(X @ sparse.diags_array(space.factors) - shifts)
    return sparse.csr_array(normalize(points)) if space.unit_rows else points


def kernel_columns(space: Space, points: sparse.csr_array, gamma: float) -> Floats:
    """The kernel between each point and each landmark."""
    return np.exp(-gamma / space.median * _squared_distances(points, space.landmarks))


def whitening(space: Space, gamma: float) -> Floats:
    """B such that the rows of kernel_columns · B have the kernel as their inner products."""
    kernel = kernel_columns(space, space.landmarks, gamma)
    factor = linalg.cholesky(kernel + _JITTER * np.eye(len(kernel)))
    return linalg.lapack.dtrtri(factor)[0]


def _squared_distances(points: sparse.csr_array, landmarks: sparse.csr_array) -> Floats:
    return euclidean_distances(*for_distances(landmarks, points)[::-1], squared=True)
