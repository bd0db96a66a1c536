"""The space in which RELIAB-kernel measures distances, and its Nyström features."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from reliab_cli.arrays import Floats
from reliab_cli.multilabel.scaling import balanced
from reliab_cli.numerics.design import DENSE_FROM, as_csr, compact

_JITTER = 1e-6


class Space(NamedTuple):
    factors: Floats  # of the columns
    unit_rows: bool
    landmarks: sparse.csr_array
    median: float  # of the landmarks' squared distances


def fit_space(X: sparse.csr_array, n_landmarks: int, random_state: Any) -> Space:
    """Sparse rows, such as texts, get unit length; otherwise their length would rule the distances."""
    scaling, factors = balanced(X), np.zeros(X.shape[1])
    factors[scaling.columns] = scaling.factors
    is_sparse = X[:, scaling.columns].nnz < DENSE_FROM * X.shape[0] * len(scaling.columns)
    space = Space(factors, bool(is_sparse), X[:0], 1.0)
    landmarks = place(
        space, X[np.sort(check_random_state(random_state).permutation(X.shape[0])[:n_landmarks])]
    )
    distances = _squared_distances(landmarks, landmarks)
    apart = distances[distances > 1e-9]
    return space._replace(landmarks=landmarks, median=float(np.median(apart)) if len(apart) else 1.0)


def place(space: Space, X: sparse.csr_array) -> sparse.csr_array:
    points = as_csr(X @ sparse.diags_array(space.factors))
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
    near = compact(landmarks)
    if sparse.issparse(near):
        return euclidean_distances(points, near, squared=True)
    centre = near.mean(axis=0)  # far from the origin, the differences would be lost to rounding
    return euclidean_distances(points.toarray() - centre, near - centre, squared=True)
