"""Vector arithmetic for compiled solvers, in an order that gives the same bits wherever it is inlined."""

import numpy as np

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.simd import multiply_add, sum_products
from reliab_cli.utils.arrays import Floats


@lean_kernel
def dot(a: Floats, b: Floats) -> float:
    return np.float64(sum_products(a, b))


@lean_kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = multiply_add(factor, source[i], target[i])


@lean_kernel
def set_scaled(target: Floats, factor: float, source: Floats) -> None:
    scale = target.dtype.type(factor)
    for i in range(len(target)):
        target[i] = scale * source[i]
