"""Repeated products with one matrix: by BLAS if it is dense, and by compiled loops if it is sparse."""

from functools import cached_property

import numpy as np
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.simd import TILE_BYTES, aligned_zeros, sum_tiles
from reliab_cli.utils.arrays import Floats, Ints, Matrix

_LANES = TILE_BYTES // 8


class Multiplier:
    """A float64 matrix A, prepared for many products. It keeps a buffer, so threads must not share it."""

    def __init__(self, A: Matrix) -> None:
        self.shape = A.shape
        self._matrix = sparse.csr_array(A).sorted_indices() if sparse.issparse(A) else A

    @cached_property
    def T(self) -> "Multiplier":
        return Multiplier(self._matrix.T)

    @cached_property
    def _parts(self) -> tuple[Ints, Ints, Floats]:
        A = sparse.csr_array(self._matrix)
        return A.indptr.astype(np.int64), A.indices.astype(np.int32), A.data.astype(np.float64)

    @cached_property
    def _tiles(self) -> Floats:
        return aligned_zeros((self.shape[1] + 1, _LANES), np.float64)

    def __matmul__(self, B: Floats) -> Floats:
        """Compute AB for a dense matrix B."""
        if isinstance(self._matrix, np.ndarray) or B.shape[1] == 1:
            return self._matrix @ B
        if len(B) != self.shape[1]:
            raise ValueError(f"cannot multiply matrices of shapes {self.shape} and {B.shape}")
        out = np.empty((self.shape[0], B.shape[1]))
        _multiply(*self._parts, np.ascontiguousarray(B, dtype=np.float64), out, self._tiles)
        return out

    def gram(self, weights: Floats) -> Floats:
        """Compute Aᵀ diag(weights) A, for weights ≥ 0. Only the upper triangle of the result is valid."""
        if isinstance(self._matrix, np.ndarray):
            scaled = self._matrix * np.sqrt(weights)[:, None]
            return scaled.T @ scaled
        out = np.zeros((self.shape[1], self.shape[1]))
        starts, indices, values = self._parts
        _add_gram(starts[:-1].copy(), starts[1:], indices, values, *self.T._parts, weights, out)
        return out


@lean_kernel
def _multiply(indptr: Ints, indices: Ints, values: Floats, B: Floats, out: Floats, tiles: Floats) -> None:
    """Write AB to `out`, a few columns at a time, so that those of B stay in the cache."""
    sums = tiles[len(B)]
    for first in range(0, B.shape[1], _LANES):
        used = min(_LANES, B.shape[1] - first)
        for i in range(len(B)):
            source, target = B[i, first:], tiles[i]
            for lane in range(used):
                target[lane] = source[lane]
        for i in range(len(out)):
            sum_tiles(tiles, indices, values, indptr[i], indptr[i + 1], sums)
            target = out[i, first:]
            for lane in range(used):
                target[lane] = sums[lane]


@lean_kernel
def _add_gram(
    starts: Ints,
    stops: Ints,
    indices: Ints,
    values: Floats,
    column_starts: Ints,
    rows: Ints,
    column_values: Floats,
    weights: Floats,
    out: Floats,
) -> None:
    """Fill the upper triangle row by row. `starts` moves past each entry of A once its column is done."""
    for j in range(len(out)):
        target = out[j]
        for entry in range(column_starts[j], column_starts[j + 1]):
            i = rows[entry]
            factor = weights[i] * column_values[entry]
            # Unsigned indices spare the test for negative ones.
            for k in range(np.uint64(starts[i]), np.uint64(stops[i])):
                target[np.uint32(indices[k])] += factor * values[k]
            starts[i] += 1
