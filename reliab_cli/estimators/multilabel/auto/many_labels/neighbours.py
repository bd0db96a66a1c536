"""Find each row's nearest training rows by cosine, at a cost that does not grow with their number."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.largest import (
    largest_columns,
    row_of_entries,
    with_largest,
)
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.numerics.matrices import with_short_indices
from reliab_cli.utils.arrays import Floats, Ints

N_NEIGHBOURS = 100
_MOST_VISITS = 30_000  # entries of the postings lists that an average row meets
_MOST_POSTINGS = 2**23
_MOST_DENSE_ROWS, _MOST_DENSE_VALUES = 2**16, 2**23
# Dense values are rounded to multiples of 1 / _STEPS. The sums of their products are then whole numbers
# below 2²⁴, which float32 holds exactly. So they do not depend on how BLAS orders them.
_STEPS = 4000


class NeighbourIndex(NamedTuple):
    """The training rows, arranged for searching.

    postings: (columns, rows), each sparse column's largest values.
    vectors: (dense columns + 1, rows), the dense columns in full. With any, the rows are a bounded sample.
    labels: (rows, q).
    """

    postings: sparse.csr_array
    vectors: Floats
    labels: sparse.csr_array

    @classmethod
    def build(cls, rows: sparse.csr_array, Y: sparse.csr_array, dense: Ints, seed: int) -> Self:
        """Index scaled rows, whose last column is the intercept's, and which are filled in `dense`."""
        kept = np.random.default_rng(seed).permutation(rows.shape[0])  # ties must not favour a file's top
        if len(dense):
            kept = _sampled(kept, Y, min(_MOST_DENSE_ROWS, _MOST_DENSE_VALUES // len(dense)))
        by_column = rows[kept].T.tocsr()
        vectors = _rounded(by_column[dense].toarray())
        is_sparse = np.ones(rows.shape[1], np.bool_)
        is_sparse[dense] = is_sparse[-1] = False
        by_column.data *= np.repeat(is_sparse, np.diff(by_column.indptr))
        by_column.eliminate_zeros()
        postings = with_largest(by_column, _longest_list(np.diff(by_column.indptr), len(kept)))
        return cls(with_short_indices(postings), vectors, Y[kept])

    def check(self, n_features: int, n_labels: int, n_dense: int) -> None:
        """Raise ValueError if the arrays, as read from a file, do not fit together."""
        shapes = {"labels": "rows q", "postings": "d+2 rows", "vectors": f"{n_dense + 1} rows"}
        check_arrays(self, {name: ArraySpec(shape) for name, shape in shapes.items()}, n_features, n_labels)
        if not (sparse.issparse(self.postings) and sparse.issparse(self.labels) and self.labels.shape[0]):
            raise ValueError("its neighbours' rows do not match their labels")

    def search(self, rows: sparse.csr_array, dense: Ints) -> tuple[Ints, Floats]:
        """Find the neighbours and their cosines (n, k), nearest first. A cosine of 0 marks an empty place."""
        cosines = rows @ self.postings
        if len(dense):
            table = np.rint(rows[:, dense].toarray() * _STEPS) @ self.vectors[:-1]
            table += self.vectors[-1]
            table /= _STEPS**2
            table += cosines.toarray()
            nearest = largest_columns(table.clip(min=0), N_NEIGHBOURS)
            return nearest, np.take_along_axis(table, nearest, 1).clip(min=0)
        cosines.data.clip(min=0, out=cosines.data)
        best = with_largest(cosines, N_NEIGHBOURS)
        best.sort_indices()
        owners = row_of_entries(best)
        places = owners, np.arange(best.nnz) - best.indptr[owners]
        nearest = np.zeros((rows.shape[0], N_NEIGHBOURS), np.intp)
        table = np.zeros(nearest.shape, np.float32)
        nearest[places], table[places] = best.indices, best.data
        order = largest_columns(table, N_NEIGHBOURS)
        return np.take_along_axis(nearest, order, 1), np.take_along_axis(table, order, 1)


def _rounded(vectors: Floats) -> Floats:
    """Round the columns to whole steps, and append half of what that takes from each one's squared length.

    Without that, the changes of the lengths would hide which of two close rows is the nearer.
    """
    exact = vectors.astype(np.float64) * _STEPS
    rounded = np.rint(exact)
    lost = np.einsum("ij,ij->j", exact, exact) - np.einsum("ij,ij->j", rounded, rounded)
    return np.vstack([rounded, np.rint(lost / 2)], dtype=np.float32)


def _sampled(shuffled: Ints, Y: sparse.csr_array, most: int) -> Ints:
    """Choose at most so many of the rows: each label's first row, then each label's second, and so on."""
    if len(shuffled) <= most:
        return shuffled
    by_label = Y[shuffled].T.tocsr()
    turns = np.full(len(shuffled), len(shuffled))
    np.minimum.at(
        turns, by_label.indices, np.arange(by_label.nnz) - by_label.indptr[row_of_entries(by_label)]
    )
    return shuffled[np.sort(np.argsort(turns, kind="stable")[:most])]


def _longest_list(lengths: Ints, n_rows: int) -> int:
    """Find the greatest length of a postings list that keeps the search and the index within their limits."""
    low, high = 1, max(1, int(lengths.max()))
    while low < high:
        kept = lengths.clip(max=(middle := (low + high + 1) // 2))
        fits = (kept * (lengths / n_rows)).sum() <= _MOST_VISITS and kept.sum() <= _MOST_POSTINGS
        low, high = (middle, high) if fits else (low, middle - 1)
    return low
