"""Fit the linear models of WIDTH sibling nodes at once, by coordinate descent on their dual problems.

Each model minimises ‖w‖² / 2 + C · Σ max(0, 1 − y_i · w·x_i)², as liblinear does (Hsieh and others, 2008).
Siblings learn from the same rows, so one pass over a row gives all their margins.
"""

import numpy as np
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.simd import aligned_zeros, sum_tiles
from reliab_cli.utils.arrays import Bools, Floats, Ints

_LANES = 32  # the float32 values of a tile


def fit_family(
    rows: sparse.csr_array, targets: Bools, C: float, tolerance: float, max_passes: int, seed: int
) -> Floats:
    """Find the weights (d, k) for float32 rows (n, d) and targets (n, k), with k up to 32.

    The passes end once no projected gradient exceeds the tolerance.
    """
    weights, duals = aligned_zeros((rows.shape[1], _LANES), np.float32), np.zeros(targets.shape, np.float32)
    # One type for each argument, or the kernel would be compiled for several.
    matrix = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
    targets, margins = np.ascontiguousarray(targets), np.empty(_LANES, np.float32)
    random = np.random.default_rng(seed)
    for _ in range(max_passes):
        order = random.permutation(len(targets))
        if _descend(*matrix, targets, order, np.float32(0.5 / C), duals, weights, margins) <= tolerance:
            break
    return weights[:, : targets.shape[1]]


@lean_kernel
def _descend(
    starts: Ints,
    columns: Ints,
    values: Floats,
    targets: Bools,
    order: Ints,
    ridge: float,
    duals: Floats,
    weights: Floats,
    margins: Floats,
) -> float:
    """Set each row's dual variables to their best values in turn. Return the largest projected gradient."""
    largest = np.float32(0)
    for row in order:
        start, stop = starts[row], starts[row + 1]
        sum_tiles(weights, columns, values, start, stop, margins)
        curvature = ridge
        for entry in range(start, stop):
            curvature += values[entry] * values[entry]
        for node in range(targets.shape[1]):
            sign, dual = np.float32(1 if targets[row, node] else -1), duals[row, node]
            gradient = sign * margins[node] - np.float32(1) + ridge * dual
            if dual > 0 or gradient < 0:
                largest = max(largest, abs(gradient))
                duals[row, node] = max(dual - gradient / curvature, np.float32(0))
                step = sign * (duals[row, node] - dual)
                for entry in range(np.uintp(start), np.uintp(stop)):
                    weights[np.uint32(columns[entry]), node] += step * values[entry]
    return float(largest)
