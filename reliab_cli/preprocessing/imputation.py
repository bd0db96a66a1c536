"""Fill in missing values: a number by the training rows' mean, and a declared category by their mode.

That is Weka's rule, which the benchmarks' scores rest on. In a user's table a missing category is none of
the known ones.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from reliab_cli.datasets.dataset import Column
from reliab_cli.utils.arrays import Floats, Matrix


def has_missing(X: Matrix) -> bool:
    return bool(np.isnan(X if isinstance(X, np.ndarray) else X.data).any())


def fill_absent_categories(X: Matrix, columns: Sequence[Column]) -> Matrix:
    """Encode each missing category of a user's table as an unseen one is. Other NaN stay."""
    if not has_missing(X) or all(column.declared or column.values is None for column in columns):
        return X
    each = [
        np.nan if column.declared or column.values is None else column.neutral_value for column in columns
    ]
    values = np.repeat(each, [len(column.encoded_names) for column in columns])
    return impute(X, np.pad(values, (0, X.shape[1] - len(values)), constant_values=np.nan))


def fill_values(X: Matrix, nominal_groups: Sequence[Sequence[int]] = ()) -> Floats:
    """Compute what stands in for a missing value of each column. Ties take the first value."""
    if isinstance(X, np.ndarray):
        sums, n_missing = np.nansum(X, axis=0), np.isnan(X).sum(axis=0)
    else:
        missing = np.isnan(X.data)
        sums = np.bincount(X.indices[~missing], X.data[~missing], minlength=X.shape[1])
        n_missing = np.bincount(X.indices[missing], minlength=X.shape[1])
    values: Floats = sums / np.maximum(X.shape[0] - n_missing, 1)
    for group in map(list, nominal_groups):
        shares = values[group]
        values[group] = shares > 0.5 if len(group) == 1 else np.arange(len(group)) == shares.argmax()
    return values


def impute(X: Matrix, values: Floats) -> Matrix:
    """Return a copy of X, sparse if X is, with `values` in place of NaN."""
    if isinstance(X, np.ndarray):
        return np.where(np.isnan(X), values, X)
    filled = sparse.csr_array(X, copy=True)
    filled.data = np.where(np.isnan(filled.data), values[filled.indices], filled.data)
    filled.eliminate_zeros()
    return filled
