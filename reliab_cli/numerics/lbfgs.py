"""L-BFGS for many problems in step, each with its own history and step length.

One call of the objective evaluates the current trial point of every unfinished problem, so that they
share its matrix products.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reliab_cli.numerics.kernels import kernel, lean_kernel
from reliab_cli.numerics.recall import PLACES, ROWS, find_direction, gradient_row
from reliab_cli.numerics.simd import TILE_BYTES, aligned_empty, multiply_add
from reliab_cli.numerics.vectors import dot, set_scaled
from reliab_cli.utils.arrays import Floats, Ints

_ENOUGH_FALL, _ENOUGH_FLATTENING, _MOST_TRIALS = 1e-3, 0.9, 20
_START, _LOW, _HIGH, _TRIAL = range(4)
_STEP, _VALUE, _SLOPE = range(3)

# (numbers of the problems, their points) -> (values, gradients)
Objective = Callable[[Ints, Floats], tuple[Floats, Floats]]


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
    """The points reached from `start` (problems, size), and each problem's value after each of its steps.

    A problem stops after max_iter steps, or after a step that lowers its value by less than the share tol.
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
        remaining = _advance(tuple(state), problems, values, gradients, trials, max_iter, tol)
        for problem, value, n_iter in zip(
            problems.tolist(), values.tolist(), state.n_iter[problems].tolist(), strict=True
        ):
            if n_iter > len(histories[problem]):
                histories[problem].append(value)
        problems = remaining
    return state.points, histories


@lean_kernel
def _cubic_minimum(a: Floats, b: Floats) -> float:
    """Where the cubic through two marks is lowest; NaN if nowhere."""
    bend = a[_SLOPE] + b[_SLOPE] - 3 * (a[_VALUE] - b[_VALUE]) / (a[_STEP] - b[_STEP])
    root = np.sign(b[_STEP] - a[_STEP]) * np.sqrt(bend * bend - a[_SLOPE] * b[_SLOPE])
    return b[_STEP] - (b[_STEP] - a[_STEP]) * (b[_SLOPE] + root - bend) / (b[_SLOPE] - a[_SLOPE] + 2 * root)


@lean_kernel
def _next_step(marks: Floats) -> float:
    """The next step to try for the strong Wolfe conditions, or 0 if the trial meets them."""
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
    share = (_cubic_minimum(low, high) - low[_STEP]) / width
    return low[_STEP] + width * (min(max(share, 0.01), 0.9) if 0 < share < 1 else 0.5)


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


@kernel
def _advance(
    state_parts: Any,
    problems: Ints,
    values: Floats,
    gradients: Floats,
    trials: Floats,
    max_iter: int,
    tol: float,
) -> Ints:
    """Take in the objective at the trial points, and write the next ones of the problems returned."""
    state, remaining, n_remaining = _State(*state_parts), np.empty_like(problems), 0
    for slot, problem in enumerate(problems):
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
        remaining[n_remaining] = problem
        n_remaining += 1
    return remaining[:n_remaining]
