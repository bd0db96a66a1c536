"""Work on a table of 0/1 labels, which is dense or, with thousands of labels, sparse."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Ints, LabelTable

_BLOCK_CELLS = 2**24
_MOST_HASHED_CELLS = 250_000_000  # splits are drawn from the hash, so this must not change


def sparse_labels(table: LabelTable) -> sparse.csr_array:
    """Convert to CSR in which every stored entry is true, and those of a row are in order."""
    labels = sparse.csr_array(table, dtype=np.bool_, copy=True)
    labels.sum_duplicates()
    labels.eliminate_zeros()
    return labels


def label_bytes(table: LabelTable) -> Iterator[bytes]:
    """Yield the bytes to hash: one for each entry, in either form, unless that would take long."""
    if not isinstance(table, np.ndarray) and table.shape[0] * table.shape[1] > _MOST_HASHED_CELLS:
        yield from (part.astype("<i8").tobytes() for part in (table.indptr, table.indices))
        return
    step = max(1, _BLOCK_CELLS // max(table.shape[1], 1))
    for start in range(0, table.shape[0], step):
        block = table[start : start + step]
        yield (block if isinstance(block, np.ndarray) else block.toarray()).astype("u1").tobytes()


def true_positions(table: LabelTable) -> Iterator[Ints]:
    """Yield the positions of each row's true entries. For each label's rows, give the transpose."""
    rows = sparse.csr_array(table).sorted_indices()
    return (rows.indices[start:end] for start, end in pairwise(rows.indptr))


def count_true(table: LabelTable, axis: int | None) -> Ints:
    """Count the true entries of each label (axis 0), of each row (axis 1) or in all (None)."""
    return np.asarray(
        np.count_nonzero(table, axis=axis) if isinstance(table, np.ndarray) else table.sum(axis)
    )
