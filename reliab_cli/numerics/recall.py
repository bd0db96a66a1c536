"""The direction of L-BFGS, worked out from inner products.

A problem keeps its latest gradients and directions in a ring, and the products between them. The two-loop
recursion runs on those numbers alone, so the long vectors are only read: once to multiply, once to combine.
"""

from reliab_cli.numerics.kernels import lean_kernel
from reliab_cli.numerics.simd import sweep_four
from reliab_cli.utils.arrays import Floats

MEMORY = 10
PLACES = MEMORY + 1  # iteration k has its gradient in row 2·(k % PLACES), and its direction in the next
ROWS = 2 * PLACES
_CHUNK = 4096  # numbers that stay in the nearest cache; float32 sums run over no more


@lean_kernel
def gradient_row(iteration: int) -> int:
    return 2 * (iteration % PLACES)


@lean_kernel
def _four(ring: Floats, first: int, last: int, low: int) -> tuple[Floats, Floats, Floats, Floats]:
    a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return ring[a, low:], ring[b, low:], ring[c, low:], ring[d, low:]


@lean_kernel
def _multiply(ring: Floats, last: int, own: int, products: Floats) -> None:
    products[:] = 0
    for low in range(0, ring.shape[1], _CHUNK):
        part = ring[own, low : low + _CHUNK]
        for first in range(0, last + 1, 4):
            found = sweep_four(part, _four(ring, first, last, low), part, (), ())
            for k in range(4):
                products[first + k] += found[k]


@lean_kernel
def _combine(ring: Floats, last: int, weights: Floats, out: Floats) -> None:
    """Backwards, as the cache holds the end of what `_multiply` has read. `out` may be a row of weight 0."""
    for low in range((len(out) - 1) // _CHUNK * _CHUNK, -1, -_CHUNK):
        part = out[low : low + _CHUNK]
        part[:] = 0
        for k in range(0, last + 1, 4):
            factors = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            sweep_four(part, (), part, _four(ring, k, last, low), factors)


@lean_kernel
def _inner(products: Floats, row: int, weights: Floats) -> float:
    total = 0.0
    for other in range(ROWS):
        total += products[row, other] * weights[other]
    return total


@lean_kernel
def _recurse(products: Floats, steps: Floats, iteration: int, weights: Floats, shares: Floats) -> None:
    """The rows' weights in −H·g. It needs a direction's products with the later gradients only."""
    weights[:] = 0
    weights[gradient_row(iteration)] = -1
    oldest = max(0, iteration - MEMORY)
    for k in range(iteration - 1, oldest - 1, -1):
        old, new = gradient_row(k), gradient_row(k + 1)
        share = _inner(products, old + 1, weights) / (products[old + 1, new] - products[old + 1, old])
        shares[k % PLACES] = share
        weights[new] -= share
        weights[old] += share
    if iteration:
        old, new = gradient_row(iteration - 1), gradient_row(iteration)
        curvature = steps[(iteration - 1) % PLACES] * (products[old + 1, new] - products[old + 1, old])
        scale = curvature / (products[new, new] - 2 * products[new, old] + products[old, old])
        for row in range(ROWS):
            weights[row] *= scale
    for k in range(oldest, iteration):
        old, new = gradient_row(k), gradient_row(k + 1)
        change = _inner(products, new, weights) - _inner(products, old, weights)
        bend = products[old + 1, new] - products[old + 1, old]
        weights[old + 1] = shares[k % PLACES] * steps[k % PLACES] - change / bend


@lean_kernel
def find_direction(ring: Floats, products: Floats, steps: Floats, iteration: int, work: Floats) -> float:
    """Write the direction beside this iteration's gradient, and return the slope along it.

    ring is (ROWS, size), and products (ROWS, ROWS) starts as zeros. steps (PLACES,) were taken along the
    earlier directions. work is (3, ROWS + 2).
    """
    own, last = gradient_row(iteration), min(2 * iteration, ROWS - 1)
    found, weights, shares = work[0], work[1], work[2]
    _multiply(ring, last, own, found)
    for row in range(last + 1):
        products[row, own] = products[own, row] = found[row]
    _recurse(products, steps, iteration, weights, shares)
    _combine(ring, last, weights, ring[own + 1])
    products[own + 1, own] = products[own, own + 1] = slope = _inner(products, own, weights)
    return slope
