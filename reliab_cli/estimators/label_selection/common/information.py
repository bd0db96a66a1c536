"""Mutual information between binned features and labels, in bits, for all features at once.

Every entropy is a sum of look-ups, and one matrix product counts all the tables that they need.
"""

from collections.abc import Iterable, Iterator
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
        values, columns = (X.data, X.indices) if sparse.issparse(X) else (X, slice(None))
        codes = np.zeros(values.shape, np.min_scalar_type(-n_bins))
        for cut in cuts:
            codes += values >= cut[columns]
        unmarked = (cuts <= 0).sum(axis=0).astype(codes.dtype)[columns]
        # The k-th mark stands for code k below the unmarked code, and for code k + 1 from there on.
        marks = [codes == k + (unmarked <= k).astype(codes.dtype) for k in range(n_bins - 1)]
        marks = [each for each in marks if each.any()] or marks[:1]
        if sparse.issparse(X):
            blocks = [sparse.csr_array((each, X.indices, X.indptr), shape=X.shape) for each in marks]
            self._marks = sparse.hstack(blocks, format="csr", dtype=self.dtype)
            self._marks.eliminate_zeros()
        else:
            self._marks = np.concatenate(marks, axis=1, dtype=self.dtype)

    def tables(self, groups: Matrix, rows: Ints | None = None) -> Ints:
        """Count the rows of each code, feature and group: (codes, d, k) for 0/1 groups (n, k)."""
        marks, groups = (self._marks, groups) if rows is None else (self._marks[rows], groups[rows])
        marked = as_dense(marks.T @ groups).reshape(-1, self.n_features, groups.shape[1])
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
        return self._marks.tocsc() if sparse.issparse(self._marks) else self._marks


def column_blocks(X: Matrix, cells_a_column: int) -> Iterator[Matrix]:
    """Yield blocks of columns that are narrow enough for their tables to take little memory."""
    width = max(1, _BLOCK_CELLS // cells_a_column)
    return iter([X]) if width >= X.shape[1] else (X[:, block] for block in gen_batches(X.shape[1], width))


def with_all_rows(Y: Bools, dtype: type) -> Floats:
    """Put a column of ones before the labels, as the group of all rows."""
    return np.concatenate([np.ones((len(Y), 1), np.bool_), Y], axis=1, dtype=dtype)


class LabelInformation:
    """What each feature f tells of the labels, alone and beside another variable s.

    `entropy` is H(f), and `relevance` is R(f) = Σ_l I(f; y_l). Y may have no columns.
    """

    def __init__(self, features: BinnedFeatures, Y: Bools) -> None:
        self._features, self._n_labels = features, Y.shape[1]
        self._terms = entropy_terms(len(Y))
        self._groups = with_all_rows(Y, features.dtype)
        self._tables = features.tables(self._groups)
        self.entropy, self.relevance = self._entropy_and_information(self._tables)

    def given(self, parts: Iterable[Ints]) -> tuple[Floats, Floats]:
        """Compute I(f; s) and T(f, s) = Σ_l I(f; s; y_l). `parts` has the rows of all values of s but one."""
        tables = [self._features.tables(self._groups, rows) for rows in parts]
        rest = self._tables.copy()
        for each in tables:
            rest -= each
        entropy, information = np.sum(
            [self._entropy_and_information(each) for each in (*tables, rest)], axis=0
        )
        return self.entropy - entropy, self.relevance - information

    def _entropy_and_information(self, tables: Ints) -> tuple[Floats, Floats]:
        """Compute what the rows with one value of s add to H(f | s) and to Σ_l I(f; y_l | s)."""
        terms, sizes = self._terms, tables[:, 0].sum(axis=0)
        entropy = terms[tables[:, :, 0]].sum(axis=0) - terms[sizes[0]]
        labels = (terms[sizes[1:]] + terms[sizes[0] - sizes[1:]] - terms[sizes[0]]).sum()
        # With the group of all rows among the labels, which adds H(f, s) once more.
        joint = terms.take(tables).sum(axis=(0, 2)) + terms.take(tables[:, :, :1] - tables).sum(axis=(0, 2))
        return entropy, (self._n_labels + 1) * (entropy + terms[sizes[0]]) + labels - joint


def counting_cost(size: Workload, n_bins: int, n_groups: float, held: float = _BLOCK_CELLS) -> Cost:
    """Estimate the cost of binning, and of the tables against some groups, `held` cells at a time."""
    cells = n_bins * size.n_features * n_groups
    seconds = 1e-3 + size.n_entries * (8e-9 * n_bins + 1e-10 * n_groups) + 1e-8 * cells
    memory = (24 + 12 * n_bins) * size.n_entries + 8 * size.n_rows * size.n_labels + 40 * min(cells, held)
    return Cost(seconds, memory)
