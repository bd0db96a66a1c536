"""L-BFGS for many problems in step, each with its own history and step length.

One call of the objective evaluates the current trial point of every unfinished problem, so that they
share its matrix products.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reliab_cli.arrays import Floats, Ints
from reliab_cli.numerics.kernels import kernel, lean_kernel
from reliab_cli.numerics.vectors import add_scaled, apply_inverse_hessian, dot, history_pair, set_scaled

MEMORY = 10
_ENOUGH_FALL, _ENOUGH_FLATTENING, _MOST_TRIALS = 1e-3, 0.9, 20
_START, _LOW, _HIGH, _TRIAL = range(4)
_STEP, _VALUE, _SLOPE = range(3)

# (numbers of the problems, their points) -> (values, gradients)
Objective = Callable[[Ints, Floats], tuple[Floats, Floats]]


class _State(NamedTuple):
    points: Floats
    gradients: Floats
    directions: Floats
    history: Floats
    notes: Floats
    n_pairs: Ints
    scales: Floats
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
    state = _State(
        start.copy(),
        np.empty_like(start),
        np.zeros_like(start),
        np.empty((n_problems, MEMORY * 2 * size), start.dtype),
        np.empty((n_problems, 2, MEMORY)),
        np.zeros(n_problems, np.int64),
        np.ones(n_problems),
        np.zeros((n_problems, 4, 3)),
        np.zeros(n_problems, np.int64),
        np.full(n_problems, -1),
    )
    problems, trials = np.arange(n_problems), start.copy()
    histories: list[list[float]] = [[] for _ in problems]
    while len(problems):
        values, gradients = objective(problems, trials[: len(problems)])
        remaining = _advance(state, problems, values, gradients, trials, max_iter, tol)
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
def _accept(state: _State, problem: int, gradient: Floats) -> None:
    direction, step = state.directions[problem], state.marks[problem, _TRIAL, _STEP]
    add_scaled(state.points[problem], step, direction)
    moved, difference = history_pair(state.history[problem], MEMORY, len(gradient), state.n_pairs[problem])
    previous = state.gradients[problem]
    set_scaled(moved, step, direction)
    for i in range(len(gradient)):
        difference[i] = gradient[i] - previous[i]
    # The Wolfe conditions make this positive.
    state.notes[problem, 0, state.n_pairs[problem] % MEMORY] = curvature = dot(moved, difference)
    state.scales[problem] = curvature / dot(difference, difference)
    state.n_pairs[problem] += 1


@lean_kernel
def _aim(state: _State, problem: int, value: float, gradient: Floats) -> float:
    """Start a new line at the current point. Returns the first step to try, or 0 if there is no descent."""
    direction, marks, n_pairs = state.directions[problem], state.marks[problem], state.n_pairs[problem]
    set_scaled(state.gradients[problem], 1.0, gradient)
    set_scaled(direction, -1.0, gradient)
    apply_inverse_hessian(
        direction, state.history[problem], state.notes[problem], n_pairs, state.scales[problem]
    )
    slope = dot(gradient, direction)
    for mark in (_START, _LOW):
        marks[mark, _STEP], marks[mark, _VALUE], marks[mark, _SLOPE] = 0.0, value, slope
    marks[_HIGH, _STEP], state.n_trials[problem] = np.inf, 0
    if not slope < 0:
        return 0.0
    return 1.0 if n_pairs else 1 / np.sqrt(-slope)


@kernel
def _advance(
    state: _State,
    problems: Ints,
    values: Floats,
    gradients: Floats,
    trials: Floats,
    max_iter: int,
    tol: float,
) -> Ints:
    """Take in the objective at the trial points, and write the next ones of the problems returned."""
    remaining, n_remaining = np.empty_like(problems), 0
    for slot, problem in enumerate(problems):
        value, gradient, marks = values[slot], gradients[slot], state.marks[problem]
        step, at_start = 0.0, state.n_iter[problem] < 0
        if not at_start:
            marks[_TRIAL, _VALUE], marks[_TRIAL, _SLOPE] = value, dot(gradient, state.directions[problem])
            step = _next_step(marks)
            state.n_trials[problem] += 1
        if step == 0:
            state.n_iter[problem] += 1
            if not at_start:
                _accept(state, problem, gradient)
                stalled = marks[_START, _VALUE] - value <= tol * max(abs(value), 1.0)
                if stalled or state.n_iter[problem] >= max_iter:
                    continue
            step = _aim(state, problem, value, gradient)
        if step == 0 or state.n_trials[problem] >= _MOST_TRIALS:
            continue
        marks[_TRIAL, _STEP] = step
        set_scaled(trials[n_remaining], 1.0, state.points[problem])
        add_scaled(trials[n_remaining], step, state.directions[problem])
        remaining[n_remaining] = problem
        n_remaining += 1
    return remaining[:n_remaining]
