"""The space in which RELIAB-kernel and `auto`'s plain kernel measure distances."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.utils import check_random_state

from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.numerics.matrices import DENSE_FROM, as_csr, as_dense, for_distances, with_unit_rows
from reliab_cli.preprocessing.scaling import balanced
from reliab_cli.utils.arrays import Floats, Ints


class Space(NamedTuple):
    factors: Floats  # of the columns
    shift: Floats  # subtracted after scaling
    unit_rows: bool
    landmarks: sparse.csr_array
    median: float  # of the landmarks' squared distances


def fit_space(X: sparse.csr_array, n_landmarks: int, random_state: Any) -> tuple[Space, Floats]:
    """Learn the space. Return it and its landmarks' squared distances.

    With no more rows than `n_landmarks`, the landmarks are all rows, in order.
    """
    return once(
        _space_around, X, np.sort(check_random_state(random_state).permutation(X.shape[0])[:n_landmarks])
    )


def _space_around(X: sparse.csr_array, landmark_rows: Ints) -> tuple[Space, Floats]:
    """Learn the space, with these rows as its landmarks.

    Sparse rows, such as texts, get unit length, since their length would otherwise rule the distances.
    """
    scaling, factors = balanced(X), np.zeros(X.shape[1])
    factors[scaling.columns] = scaling.factors
    is_sparse = X[:, scaling.columns].nnz < DENSE_FROM * X.shape[0] * len(scaling.columns)
    # Unit length would flatten a column that lies far from 0, such as a date.
    shift = np.maximum(X.tocsc().min(axis=0).toarray(), 0) * factors * is_sparse
    space = Space(factors, shift, bool(is_sparse), X[:0], 1.0)
    landmarks = place(space, X[landmark_rows])
    distances = _squared_distances(landmarks, landmarks)
    pairs = squareform(distances, checks=False)
    apart = pairs[pairs > 1e-9]
    median = float(np.median(apart, overwrite_input=True)) if len(apart) else 1.0
    return space._replace(landmarks=landmarks, median=median), distances


def place(space: Space, X: sparse.csr_array) -> sparse.csr_array:
    """Transform rows into the space."""
    if X.shape[0] == 1:
        points = as_csr(X.toarray() * space.factors - space.shift)
    else:
        shifts = sparse.csr_array(space.shift[None])[np.zeros(X.shape[0], np.intp)]
        points = as_csr(X @ sparse.diags_array(space.factors) - shifts)
    return with_unit_rows(points) if space.unit_rows else points


def kernel_columns(space: Space, points: sparse.csr_array, gamma: float) -> Floats:
    """Compute the kernel between each point and each landmark."""
    return kernel_of(space, _squared_distances(points, space.landmarks), gamma)


def kernel_of(space: Space, squared_distances: Floats, gamma: float) -> Floats:
    """Compute the Gaussian kernel from squared distances."""
    exponents = squared_distances * (-gamma / space.median)
    return np.exp(exponents, out=exponents)


def _squared_distances(points: sparse.csr_array, landmarks: sparse.csr_array) -> Floats:
    forms = for_distances(landmarks) * 2 if points is landmarks else for_distances(landmarks, points)
    distances = np.ascontiguousarray(as_dense(forms[1] @ forms[0].T))
    distances *= -2
    distances += (forms[0] ** 2).sum(axis=1)
    distances += (forms[1] ** 2).sum(axis=1)[:, None]
    return np.maximum(distances, 0, out=distances)
