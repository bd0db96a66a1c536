"""Cut features into bins, and count the tables of all of them against groups of rows in one product."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import entr
from sklearn.utils import gen_batches

from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.numerics.matrices import as_dense, column_bounds
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_BLOCK_CELLS = 2**22


def entropy_terms(n: int) -> Floats:
    """Tabulate −(k/n) log₂(k/n) for k = 0, …, n."""
    return entr(np.arange(n + 1) / n) / np.log(2)


def counting_dtype(n: int) -> type:
    """Return the narrowest float in which products count n rows exactly."""
    return np.float32 if n < 2**24 else np.float64


class BinnedFeatures:
    """Columns cut into bins of equal width. A value's code is the number of cuts that are at most it.

    Each code has a 0/1 column that marks its rows, except the code that a zero would get: its counts follow
    by subtraction. So sparse data stays sparse, also where it has negative values.
    """

    def __init__(self, X: Matrix, n_bins: int) -> None:
        self.n_rows, self.n_features = X.shape
        self.dtype = counting_dtype(self.n_rows)
        cuts = np.linspace(*column_bounds(X), n_bins + 1)[1:-1]
        values, columns = (X, slice(None)) if isinstance(X, np.ndarray) else (X.data, X.indices)
        codes = np.zeros(values.shape, np.min_scalar_type(-n_bins))
        for cut in cuts:
            codes += values >= cut[columns]
        unmarked = (cuts <= 0).sum(axis=0).astype(codes.dtype)[columns]
        # The k-th mark stands for code k below the unmarked code, and for code k + 1 from there on.
        marks = [codes == k + (unmarked <= k).astype(codes.dtype) for k in range(n_bins - 1)]
        marks = [each for each in marks if each.any()] or marks[:1]
        if isinstance(X, np.ndarray):
            self._marks: Matrix = np.concatenate(marks, axis=1, dtype=self.dtype)
        else:
            blocks = [sparse.csr_array((each, X.indices, X.indptr), shape=X.shape) for each in marks]
            joined = sparse.hstack(blocks, format="csr", dtype=self.dtype)
            joined.eliminate_zeros()
            self._marks = joined

    def marked_counts(self, groups: Matrix, rows: Ints | None = None) -> Floats:
        """Count the rows of each marked code, feature and group: (marks, d, k) for 0/1 groups (n, k)."""
        marks, groups = (self._marks, groups) if rows is None else (self._marks[rows], groups[rows])
        return np.ascontiguousarray(as_dense(marks.T @ groups)).reshape(-1, self.n_features, groups.shape[1])

    def tables(self, groups: Matrix) -> Ints:
        """Count the rows of every code, the unmarked one first: (marks + 1, d, k)."""
        marked = self.marked_counts(groups)
        tables = np.empty((len(marked) + 1, *marked.shape[1:]), np.intp)
        tables[1:] = marked
        tables[0] = groups.sum(axis=0) - marked.sum(axis=0)
        return tables

    def rows_by_code(self, feature: int) -> list[Ints]:
        """List the rows of each marked code that the feature has."""
        marks, columns = self._by_column, range(feature, self._marks.shape[1], self.n_features)
        if isinstance(marks, np.ndarray):
            found = [np.flatnonzero(marks[:, j]) for j in columns]
        else:
            found = [marks.indices[marks.indptr[j] : marks.indptr[j + 1]] for j in columns]
        return [rows for rows in found if len(rows)]

    @cached_property
    def _by_column(self) -> Matrix:
        return self._marks if isinstance(self._marks, np.ndarray) else self._marks.tocsc()


def column_blocks(X: Matrix, cells_a_column: int) -> Iterator[Matrix]:
    """Yield blocks of columns that are narrow enough for their tables to take little memory."""
    width = max(1, _BLOCK_CELLS // cells_a_column)
    return iter([X]) if width >= X.shape[1] else (X[:, block] for block in gen_batches(X.shape[1], width))


def with_all_rows(Y: Bools, dtype: type) -> Floats:
    """Put a column of ones before the labels, as the group of all rows."""
    return np.concatenate([np.ones((len(Y), 1), np.bool_), Y], axis=1, dtype=dtype)


def counting_cost(size: Workload, n_bins: int, n_groups: float, held: float = _BLOCK_CELLS) -> Cost:
    """Estimate the cost of binning, and of the tables against some groups, `held` cells at a time."""
    cells = n_bins * size.n_features * n_groups
    seconds = 1e-3 + size.n_entries * (8e-9 * n_bins + 1e-10 * n_groups) + 1e-8 * cells
    memory = (24 + 12 * n_bins) * size.n_entries + 8 * size.n_rows * size.n_labels + 40 * min(cells, held)
    return Cost(seconds, memory)
