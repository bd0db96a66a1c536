"""Search a sorted array from compiled code. numba's own `searchsorted` takes a second to compile."""

import numpy as np

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.utils.arrays import Floats


@lean_kernel
def count_below(ascending: Floats, value: float, or_equal: np.bool_) -> int:
    """Count the entries that are less than `value`, or also those that equal it. None may be NaN."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] <= value if or_equal else ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
