"""The inverse Hessian of BFGS from the identity, kept as one vector an iteration.

An update adds multiples of the step and of H·y, and both lie in the plane of two successive directions.
So H = I + Dᵀ T D, where the rows of D are the directions and T is tridiagonal. A product with H reads D
once, where the two-loop recursion reads twice as many vectors twice.
"""

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.simd import multiply_add, sweep_four
from reliab_cli.numerics.vectors import dot, set_scaled
from reliab_cli.utils.arrays import Floats

# The rows of `notes`. Direction j has column j + 1, so that each has two neighbours.
_DIAGONAL, _BESIDE, _PRODUCT = range(3)
NOTES, SPARE_NOTES = 3, 10


@lean_kernel
def _four(history: Floats, size: int, first: int, last: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Select four successive directions. Those past the last stand in for ones whose weight is 0."""
    a, b, c, d = min(first, last), min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return history[a * size :], history[b * size :], history[c * size :], history[d * size :]


@lean_kernel
def _weight(notes: Floats, direction: int) -> float:
    j, products = direction + 1, notes[_PRODUCT]
    beside = notes[_BESIDE, j - 1] * products[j - 1] + notes[_BESIDE, j] * products[j + 1]
    return -(notes[_DIAGONAL, j] * products[j] + beside)


@lean_kernel
def _four_weights(notes: Floats, j: int) -> tuple[float, float, float, float]:
    return _weight(notes, j), _weight(notes, j + 1), _weight(notes, j + 2), _weight(notes, j + 3)


@lean_kernel
def descend(history: Floats, notes: Floats, count: int, gradient: Floats) -> None:
    """Write −H·gradient after the first `count` directions of the flat history."""
    size, last, products = len(gradient), count - 1, notes[_PRODUCT]
    out = history[count * size : (count + 1) * size]
    set_scaled(out, -1.0, gradient)
    if count == 0:
        notes[:] = 0
        return
    # A direction's weight needs its successor's product, so the additions trail the products by five.
    products[1] = dot(gradient, history)
    for first in range(1, count + 4, 4):
        rows = _four(history, size, first, last)
        if first == 1:
            found = sweep_four(gradient, rows, out, (), ())
        else:
            added, weights = _four(history, size, first - 5, last), _four_weights(notes, first - 5)
            found = sweep_four(gradient, rows, out, added, weights)
        products[first + 1], products[first + 2], products[first + 3], products[first + 4] = found
    rest = -(-last // 4) * 4
    if rest == last:
        sweep_four(gradient, (), out, _four(history, size, rest, last), _four_weights(notes, rest))


@lean_kernel
def update(
    history: Floats, notes: Floats, count: int, gradient: Floats, step: float, before: float, bend: float
) -> None:
    """Take the step along the last direction d into H, and correct what `descend` has just written.

    before: d · the previous gradient. bend: d · the change of gradient.
    """
    size = len(gradient)
    last, out = history[(count - 1) * size : count * size], history[count * size : (count + 1) * size]
    after = before + bend
    kept, gap = -before / bend, (after - dot(gradient, out)) / bend
    notes[_DIAGONAL, count] += (step - 1 - gap - 2 * step * after / before) / bend
    notes[_BESIDE, count] = -1 / before
    own, along = out.dtype.type(kept), kept * gap - step * after / bend
    for i in range(size):
        out[i] = multiply_add(along, last[i], own * out[i])
