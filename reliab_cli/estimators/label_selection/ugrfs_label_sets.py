"""UGRFS's graph and kernel. Both depend on the labels alone, and are held for the r distinct label sets."""

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from reliab_cli.estimators.multilabel.common.base import label_sets
from reliab_cli.numerics.graphs.neighbours import link_neighbours
from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.numerics.products import Multiplier
from reliab_cli.utils.arrays import Bools, Floats, Ints

_N_NEAREST = 21  # a row's 20 neighbours, and itself
_BLOCK_ENTRIES = 2**20


class LabelSetSpace:
    """The rows' label sets, the graph S (n, n) of the nearest rows in Y, and the kernel K (r, r)."""

    def __init__(self, Y: Bools) -> None:
        sets, self.set_of_row = label_sets(Y)
        n, members = len(Y), sets.astype(np.float32)
        self.sizes = np.bincount(self.set_of_row).astype(np.float64)
        self.summing = sparse.csr_array((np.ones(n), (self.set_of_row, np.arange(n))))  # (r, n)
        shared, lengths = (members @ members.T).astype(np.int32), sets.sum(axis=1, dtype=np.int32)
        squared = lengths[:, None] + lengths - 2 * shared
        self.graph = _nearest_graph(squared, self.set_of_row)
        mean_distance = self.sizes @ np.sqrt(squared) @ self.sizes / (n * (n - 1))
        self.kernel = _set_kernel(sets, shared, squared, mean_distance**2 / 2)


def _nearest_graph(squared: Ints, set_of_row: Ints) -> sparse.csr_array:
    """Link each row to the nearest rows, itself included, and to the earlier ones among equals."""
    n = len(set_of_row)
    count, blocks = min(_N_NEAREST, n), []
    for sets in gen_batches(len(squared), max(1, _BLOCK_ENTRIES // n)):
        keys = squared[sets].astype(np.int64).take(set_of_row, axis=1) * n + np.arange(n)
        blocks.append(np.partition(keys, count - 1, axis=1)[:, :count].copy())
    distances, nearest = np.divmod(np.concatenate(blocks)[set_of_row], n)
    return link_neighbours(np.exp(-distances / 2), nearest)


class _SparsePlusFactor:
    """The matrix R + FFᵀ, for sparse R and F."""

    def __init__(self, R: sparse.csr_array, F: sparse.csr_array) -> None:
        self._R, self._F = Multiplier(R), Multiplier(F)

    def __matmul__(self, B: Floats) -> Floats:
        product = self._R @ B
        product += self._F @ (self._F.T @ B)
        return product


def _set_kernel(sets: Bools, shared: Ints, squared: Ints, t: float) -> Multiplier | _SparsePlusFactor:
    """Build exp(−t · squared distance) between the label sets, in the form that multiplies faster.

    For sets a and b with m labels in common that is u_a u_b exp(2tm), where u_a = exp(−t|a|). Up to m = 1,
    exp(2tm) equals 1 + m(exp(2t) − 1), which is an inner product of sparse vectors. So only the pairs that
    share two labels or more need an entry of their own, and they are few in most data.
    """
    rows, columns = np.nonzero(shared > 1)
    if len(rows) + 2 * (sets.sum() + len(sets)) >= DENSE_FROM * shared.size:
        return Multiplier(np.exp(-t * squared))
    lengths = shared.diagonal()
    # Arranged so that no exponent is positive.
    u, v = np.exp(-t * lengths), np.exp(-t * np.maximum(lengths - 1, 0)) * np.sqrt(-np.expm1(-2 * t))
    covered = u[rows] * u[columns] + shared[rows, columns] * v[rows] * v[columns]
    R = sparse.csr_array((np.exp(-t * squared[rows, columns]) - covered, (rows, columns)), shape=shared.shape)
    return _SparsePlusFactor(R, sparse.csr_array(np.column_stack([u, v[:, None] * sets])))
