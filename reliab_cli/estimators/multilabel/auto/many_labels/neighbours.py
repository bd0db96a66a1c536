"""Find each row's nearest training rows by cosine, at a cost that does not grow with their number."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.many_labels.largest import largest_columns, with_largest
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.numerics.matrices import with_short_indices
from reliab_cli.numerics.sparse_rows import row_of_entries
from reliab_cli.utils.arrays import Floats, Ints

N_NEIGHBOURS = 100
_MOST_VISITS = 30_000  # entries of the postings lists that an average row meets
_MOST_POSTINGS = 2**23
_MOST_SCANNED_ROWS, _MOST_DENSE_VALUES = 2**16, 2**23
_SCANNED_FROM = 0.25  # the dense columns' fraction of a row's squared length
# Dense values are rounded to multiples of 1 / _STEPS. The sums of their products are then whole numbers
# below 2²⁴, which float32 holds exactly. So they do not depend on how BLAS orders them.
_STEPS = 4000


class NeighbourIndex(NamedTuple):
    """The training rows, arranged for searching.

    postings: (columns, rows), each sparse column's largest values.
    vectors: (dense columns + 1, rows), the dense columns in full.
    labels: (rows, q).
    is_scanned: whether a search compares all rows, which are then a bounded sample. That is needed where the
        dense columns count for much. Elsewhere they only reorder the rows that the postings give.
    """

    postings: sparse.csr_array
    vectors: Floats
    labels: sparse.csr_array
    is_scanned: bool

    @classmethod
    def build(cls, rows: sparse.csr_array, Y: sparse.csr_array, dense: Ints, seed: int) -> Self:
        """Index scaled rows, whose last column is the intercept's, and which are filled in `dense`."""
        kept = np.random.default_rng(seed).permutation(rows.shape[0])  # ties must not favour a file's top
        is_scanned = bool(
            len(dense) and rows[kept[:100]][:, dense].power(2).sum(axis=1).mean() > _SCANNED_FROM
        )
        if len(dense):
            kept = _sampled(kept, Y, max(N_NEIGHBOURS, _MOST_DENSE_VALUES // len(dense)))
        if is_scanned:
            kept = _sampled(kept, Y, _MOST_SCANNED_ROWS)
        by_column = rows[kept].T.tocsr()
        vectors = _rounded(by_column[dense].toarray())
        is_sparse = np.ones(rows.shape[1], np.bool_)
        is_sparse[dense] = is_sparse[-1] = False
        by_column.data *= np.repeat(is_sparse, np.diff(by_column.indptr))
        by_column.eliminate_zeros()
        postings = with_largest(by_column, _longest_list(np.diff(by_column.indptr), len(kept)))
        return cls(with_short_indices(postings), vectors, Y[kept], is_scanned)

    def check(self, n_features: int, n_labels: int, n_dense: int) -> None:
        """Raise ValueError if the arrays, as read from a file, do not fit together."""
        shapes = {"labels": "rows q", "postings": "d+2 rows", "vectors": f"{n_dense + 1} rows"}
        check_arrays(self, {name: ArraySpec(shape) for name, shape in shapes.items()}, n_features, n_labels)
        if not (sparse.issparse(self.postings) and sparse.issparse(self.labels) and self.labels.shape[0]):
            raise ValueError("its neighbours' rows do not match their labels")

    def search(self, rows: sparse.csr_array, dense: Ints) -> tuple[Ints, Floats]:
        """Find the neighbours and their cosines (n, k), nearest first. A cosine of 0 marks an empty place."""
        of_sparse = rows @ self.postings
        vectors = np.ones((rows.shape[0], len(dense) + 1), np.float32)
        if len(dense):
            vectors[:, :-1] = np.rint(rows[:, dense].toarray() * _STEPS)
        if self.is_scanned:
            cosines = vectors @ self.vectors / _STEPS**2 + of_sparse.toarray()
            candidates = np.broadcast_to(np.arange(cosines.shape[1]), cosines.shape)
        else:
            candidates, cosines = _largest(of_sparse)
            if len(dense):
                cosines += (
                    np.einsum("ik,kij->ij", vectors, self.vectors[:, candidates]) / _STEPS**2 * (cosines > 0)
                )
        order = largest_columns(cosines := cosines.clip(min=0), N_NEIGHBOURS)
        return np.take_along_axis(candidates, order, 1), np.take_along_axis(cosines, order, 1)


def _largest(cosines: sparse.csr_array) -> tuple[Ints, Floats]:
    """Gather the columns and the values of each row's largest positive entries into tables (n, k)."""
    cosines.data.clip(min=0, out=cosines.data)
    best = with_largest(cosines, N_NEIGHBOURS)
    best.sort_indices()
    is_filled = np.arange(N_NEIGHBOURS) < np.diff(best.indptr)[:, None]
    columns, values = np.zeros(is_filled.shape, np.intp), np.zeros(is_filled.shape, np.float32)
    columns[is_filled], values[is_filled] = best.indices, best.data
    return columns, values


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
