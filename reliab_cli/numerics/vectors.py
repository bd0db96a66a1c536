"""The vector arithmetic that the two quasi-Newton solvers share."""

import numpy as np

from reliab_cli.arrays import Floats
from reliab_cli.numerics.kernels import lean_kernel
from reliab_cli.numerics.simd import add_and_sum_products, multiply_add, sum_products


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


@lean_kernel
def history_pair(history: Floats, memory: int, size: int, pair: int) -> tuple[Floats, Floats]:
    """Where a flat ring of `memory` pairs keeps a step and its change of gradient.

    Newer pairs come first, so that the recursion's first pass reads main memory in one sweep.
    """
    start = 2 * size * (memory - 1 - pair % memory)
    return history[start : start + size], history[start + size : start + 2 * size]


@lean_kernel
def apply_inverse_hessian(vector: Floats, history: Floats, notes: Floats, n_pairs: int, scale: float) -> None:
    """The two-loop recursion of L-BFGS, in place, from the initial matrix scale · I.

    notes is (2, memory): each pair's product of step and change of gradient, and a row to work in.
    """
    if n_pairs == 0:
        return
    curvatures, shares, size = notes[0], notes[1], len(vector)
    memory = len(shares)
    oldest, newest = max(0, n_pairs - memory), n_pairs - 1
    step, difference = history_pair(history, memory, size, newest)
    product = dot(step, vector)
    for pair in range(newest, oldest - 1, -1):
        shares[pair % memory] = share = product / curvatures[pair % memory]
        step, earlier = history_pair(history, memory, size, max(pair - 1, oldest))
        product = add_and_sum_products(vector, difference, step if pair > oldest else difference, -share)
        difference = earlier
    if scale != 1:
        for i in range(size):
            vector[i] *= vector.dtype.type(scale)
    product *= scale
    for pair in range(oldest, n_pairs):
        later, difference = history_pair(history, memory, size, min(pair + 1, newest))
        factor = shares[pair % memory] - product / curvatures[pair % memory]
        product = add_and_sum_products(vector, step, difference, factor)
        step = later
