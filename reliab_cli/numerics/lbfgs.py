"""L-BFGS for many problems in step, each with its own history and step length.

One call of the objective evaluates the current trial point of every unfinished problem, so that they
share its matrix products.

A problem keeps its latest gradients and directions in a ring, and the inner products between them. The
two-loop recursion runs on those numbers alone, so the long vectors are only read twice: once to multiply, and
once to combine.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.simd import TILE_BYTES, aligned_empty, multiply_add, sweep_four
from reliab_cli.numerics.vectors import dot, set_scaled
from reliab_cli.utils.arrays import Floats, Ints

_ENOUGH_FALL, _ENOUGH_FLATTENING, _MOST_TRIALS = 1e-3, 0.9, 20
_START, _LOW, _HIGH, _TRIAL = range(4)
_STEP, _VALUE, _SLOPE = range(3)

# (numbers of the problems, their points) -> (values, gradients)
Objective = Callable[[Ints, Floats], tuple[Floats, Floats]]

MEMORY = 10
PLACES = MEMORY + 1  # iteration k has its gradient in row 2·(k % PLACES), and its direction in the next
ROWS = 2 * PLACES
_CHUNK = 4096  # numbers that stay in the nearest cache; float32 sums run over no more


class _State(NamedTuple):
    points: Floats
    rings: Floats
    products: Floats
    steps: Floats
    work: Floats
    marks: Floats  # (problems, 4, 3): step, value and slope at _START, _LOW, _HIGH and _TRIAL
    n_trials: Ints
    n_iter: Ints


def minimise(
    objective: Objective, start: Floats, max_iter: int, tol: float
) -> tuple[Floats, list[list[float]]]:
    """Descend from `start` (problems, size). Return the points, and each problem's value after each step.

    A problem stops after max_iter steps, or after a step that lowers its value by less than the fraction tol.
    """
    n_problems, size = start.shape
    lanes = TILE_BYTES // start.itemsize
    rings = aligned_empty((n_problems, ROWS, -(-size // lanes) * lanes), start.dtype)
    rings[:, :, size:] = 0
    state = _State(
        start.copy(),
        rings,
        np.zeros((n_problems, ROWS, ROWS)),
        np.zeros((n_problems, PLACES)),
        np.zeros((3, ROWS + 2)),
        np.zeros((n_problems, 4, 3)),
        np.zeros(n_problems, np.int64),
        np.full(n_problems, -1),
    )
    problems, trials = np.arange(n_problems), start.copy()
    histories: list[list[float]] = [[] for _ in problems]
    while len(problems):
        values, gradients = objective(problems, trials[: len(problems)])
        remaining = problems.copy()
        n_remaining = _advance(tuple(state), remaining, values, gradients, trials, max_iter, tol)
        for problem, value, n_iter in zip(
            problems.tolist(), values.tolist(), state.n_iter[problems].tolist(), strict=True
        ):
            if n_iter > len(histories[problem]):
                histories[problem].append(value)
        problems = remaining[:n_remaining]
    return state.points, histories


@lean_kernel
def _cubic_minimum(a: Floats, b: Floats) -> float:
    """Find where the cubic through two marks is lowest; NaN if nowhere."""
    bend = a[_SLOPE] + b[_SLOPE] - 3 * (a[_VALUE] - b[_VALUE]) / (a[_STEP] - b[_STEP])
    root = np.sign(b[_STEP] - a[_STEP]) * np.sqrt(bend * bend - a[_SLOPE] * b[_SLOPE])
    return b[_STEP] - (b[_STEP] - a[_STEP]) * (b[_SLOPE] + root - bend) / (b[_SLOPE] - a[_SLOPE] + 2 * root)


@lean_kernel
def _next_step(marks: Floats) -> float:
    """Choose the next step to try for the strong Wolfe conditions, or 0 if the trial meets them."""
    start, low, high, trial = marks[_START], marks[_LOW], marks[_HIGH], marks[_TRIAL]
    if not trial[_VALUE] <= min(start[_VALUE] + _ENOUGH_FALL * trial[_STEP] * start[_SLOPE], low[_VALUE]):
        set_scaled(high, 1.0, trial)
    elif abs(trial[_SLOPE]) <= -_ENOUGH_FLATTENING * start[_SLOPE]:
        return 0.0
    else:
        if trial[_SLOPE] * (high[_STEP] - low[_STEP]) >= 0:
            set_scaled(high, 1.0, low)
        elif high[_STEP] == np.inf:
            gained = trial[_STEP] - low[_STEP]
            further = (_cubic_minimum(low, trial) - trial[_STEP]) / gained
            set_scaled(low, 1.0, trial)
            return trial[_STEP] + gained * (max(further, 1.1) if 0 < further < 4 else 4.0)
        set_scaled(low, 1.0, trial)
    width = high[_STEP] - low[_STEP]
    fraction = (_cubic_minimum(low, high) - low[_STEP]) / width
    return low[_STEP] + width * (min(max(fraction, 0.01), 0.9) if 0 < fraction < 1 else 0.5)


@lean_kernel
def _aim(state: _State, problem: int, value: float, gradient: Floats) -> float:
    """Start a new line at the current point. Returns the first step to try, or 0 if there is no descent."""
    ring, marks, n_iter = state.rings[problem], state.marks[problem], state.n_iter[problem]
    set_scaled(ring[gradient_row(n_iter), : len(gradient)], 1.0, gradient)
    slope = find_direction(ring, state.products[problem], state.steps[problem], n_iter, state.work)
    for mark in (_START, _LOW):
        marks[mark, _STEP], marks[mark, _VALUE], marks[mark, _SLOPE] = 0.0, value, slope
    marks[_HIGH, _STEP], state.n_trials[problem] = np.inf, 0
    if not slope < 0:
        return 0.0
    return 1.0 if n_iter else 1 / np.sqrt(-slope)


@lean_kernel
def _advance(
    state_parts: Any,
    problems: Ints,
    values: Floats,
    gradients: Floats,
    trials: Floats,
    max_iter: int,
    tol: float,
) -> int:
    """Take in the objective at the trial points, and write the next ones. Count the unfinished problems.

    Those move to the start of `problems`.
    """
    state, n_remaining = _State(*state_parts), 0
    for slot in range(len(problems)):
        problem = problems[slot]
        value, gradient, marks = values[slot], gradients[slot], state.marks[problem]
        step, point, n_iter = 0.0, state.points[problem], state.n_iter[problem]
        if n_iter >= 0:
            direction = state.rings[problem, gradient_row(n_iter) + 1]
            marks[_TRIAL, _VALUE], marks[_TRIAL, _SLOPE] = value, dot(gradient, direction)
            step = _next_step(marks)
            state.n_trials[problem] += 1
        if step == 0:
            state.n_iter[problem] += 1
            if n_iter >= 0:
                set_scaled(point, 1.0, trials[slot])
                state.steps[problem, n_iter % PLACES] = marks[_TRIAL, _STEP]
                stalled = marks[_START, _VALUE] - value <= tol * max(abs(value), 1.0)
                if stalled or n_iter + 1 >= max_iter:
                    continue
            step = _aim(state, problem, value, gradient)
        if step == 0 or state.n_trials[problem] >= _MOST_TRIALS:
            continue
        marks[_TRIAL, _STEP], trial = step, trials[n_remaining]
        direction = state.rings[problem, gradient_row(state.n_iter[problem]) + 1]
        for i in range(len(trial)):
            trial[i] = multiply_add(step, direction[i], point[i])
        problems[n_remaining] = problem
        n_remaining += 1
    return n_remaining


@lean_kernel
def gradient_row(iteration: int) -> int:
    """Find the row of the ring that holds this iteration's gradient. Its direction is in the next."""
    return 2 * (iteration % PLACES)


@lean_kernel
def _four(ring: Floats, first: int, last: int, low: int) -> tuple[Floats, Floats, Floats, Floats]:
    a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return ring[a, low:], ring[b, low:], ring[c, low:], ring[d, low:]


@lean_kernel
def _multiply(ring: Floats, last: int, own: int, products: Floats) -> None:
    """Compute the inner products of row `own` with the rows up to `last`."""
    products[:] = 0
    for low in range(0, ring.shape[1], _CHUNK):
        part = ring[own, low : low + _CHUNK]
        for first in range(0, last + 1, 4):
            found = sweep_four(part, _four(ring, first, last, low), part, (), ())
            for k in range(4):
                products[first + k] += found[k]


@lean_kernel
def _combine(ring: Floats, last: int, weights: Floats, out: Floats) -> None:
    """Write the weighted sum of the rows to `out`, which may be a row of weight 0.

    It runs backwards, as the cache holds the end of what `_multiply` has read.
    """
    for low in range((len(out) - 1) // _CHUNK * _CHUNK, -1, -_CHUNK):
        part = out[low : low + _CHUNK]
        part[:] = 0
        for k in range(0, last + 1, 4):
            factors = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            sweep_four(part, (), part, _four(ring, k, last, low), factors)


@lean_kernel
def _inner(products: Floats, row: int, weights: Floats) -> float:
    """Compute a row's inner product with a weighted sum of the rows."""
    total = 0.0
    for other in range(ROWS):
        total += products[row, other] * weights[other]
    return total


@lean_kernel
def _two_loop_recursion(
    products: Floats, steps: Floats, iteration: int, weights: Floats, alphas: Floats
) -> None:
    """Find the rows' weights in −H·g by the two-loop recursion.

    It needs a direction's products with the later gradients only.
    """
    weights[:] = 0
    weights[gradient_row(iteration)] = -1
    oldest = max(0, iteration - MEMORY)
    for k in range(iteration - 1, oldest - 1, -1):
        old, new = gradient_row(k), gradient_row(k + 1)
        alpha = _inner(products, old + 1, weights) / (products[old + 1, new] - products[old + 1, old])
        alphas[k % PLACES] = alpha
        weights[new] -= alpha
        weights[old] += alpha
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
        weights[old + 1] = alphas[k % PLACES] * steps[k % PLACES] - change / bend


@lean_kernel
def find_direction(ring: Floats, products: Floats, steps: Floats, iteration: int, work: Floats) -> float:
    """Write the direction beside this iteration's gradient, and return the slope along it.

    ring is (ROWS, size), and products (ROWS, ROWS) starts as zeros. steps (PLACES,) were taken along the
    earlier directions. work is (3, ROWS + 2).
    """
    own, last = gradient_row(iteration), min(2 * iteration, ROWS - 1)
    found, weights, alphas = work[0], work[1], work[2]
    _multiply(ring, last, own, found)
    for row in range(last + 1):
        products[row, own] = products[own, row] = found[row]
    _two_loop_recursion(products, steps, iteration, weights, alphas)
    _combine(ring, last, weights, ring[own + 1])
    products[own + 1, own] = products[own, own + 1] = slope = _inner(products, own, weights)
    return slope
