"""Weka's optimiser for logistic models, run for many models in step.

It is BFGS from the unscaled identity, restarted every 200 iterations. On separable data the fitted model
is wherever the optimiser stops, so another optimiser gives other baselines. An iteration costs two matrix
products for the whole batch. Each model works on its own standardised columns, which are folded into its
coefficients so that the design matrix stays shared.
"""

from typing import NamedTuple

import numpy as np

from reliab_cli.arrays import Floats, Ints
from reliab_cli.numerics.design import Design, SubsetDesign
from reliab_cli.numerics.line_search import EPSILON, Line, evaluate, new_scratch, search
from reliab_cli.numerics.simd import add_scaled, apply_inverse_hessian, dot, kernel, set_scaled
from reliab_cli.numerics.standardise import Scaling

RIDGE = 1e-8
RESTART_EVERY = 200
_LOSS, _SLOPE, _STEP, _LONGEST = range(4)


class Targets(NamedTuple):
    classes: Ints  # (models, rows), int32; class n_free is the reference
    n_free: Ints  # each model's number of classes, less one
    n_rows: Ints  # how many leading rows each model has
    weights: Floats  # (rows,)


class _State(NamedTuple):
    # Model m's parameters stand at start[m]:start[m + 1]: for each free class its weights, then its intercept.
    start: Ints
    point: Floats
    gradient: Floats
    direction: Floats
    history: Floats
    curvatures: Floats
    n_pairs: Ints
    numbers: Floats  # (models, 4), indexed by _LOSS and its neighbours
    first_logit: Ints
    logits: Floats


def minimise(
    design: Design | SubsetDesign, scaling: Scaling, targets: Targets, max_iter: int
) -> tuple[Floats, Ints]:
    """Coefficients on the unscaled X, a row for each free class of each model, and the iterations taken."""
    dtype, n_models = design.dtype, len(targets.n_free)
    start = np.concatenate([[0], np.cumsum(targets.n_free * (scaling.count + 1))])
    first_logit = np.concatenate([[0], np.cumsum(targets.n_free)])
    size, n_logits, memory = start[-1], first_logit[-1], min(max_iter, RESTART_EVERY)
    state = _State(
        start,
        *np.zeros((3, size), dtype),
        np.empty((memory, 2, size), dtype),  # takes memory only as far as it is written
        np.empty((n_models, memory)),
        np.zeros(n_models, np.int64),
        np.zeros((n_models, 4)),
        first_logit,
        np.zeros((n_logits, design.n_rows), dtype),
    )
    targets = targets._replace(weights=targets.weights.astype(dtype))
    centred = scaling._replace(means=scaling.means - design.offset[scaling.columns])
    changes, residuals = np.zeros((2, n_logits, design.n_rows), dtype)
    gradients, directions = np.empty((2, n_logits, design.width), dtype)
    n_iter = np.zeros(n_models, np.int64)

    models, live = np.arange(n_models), n_logits
    _begin(state, centred, targets)
    for iteration in range(max_iter + 1):
        _search_lines(state, centred, targets, models, changes, residuals, iteration == 0)
        if iteration == max_iter:
            break
        design.gradients(residuals[:live], gradients[:live], models)
        models, live = _turn(state, centred, targets, models, gradients, directions, iteration)
        if not live:
            break
        n_iter[models] += 1
        design.logits(directions[:live], changes[:live], models)

    coefficients, point = np.empty((n_logits, design.width)), state.point.astype(np.float64)
    _unscale_all(scaling, start, first_logit, point, coefficients)
    return coefficients, n_iter


@kernel
def _unscale(scaling: Scaling, model: int, parameters: Floats, out: Floats) -> None:
    """Write a model's parameters on its standardised columns as coefficients on the raw ones."""
    count, own = scaling.count[model], slice(scaling.first[model], None)
    columns, means, inverse = scaling.columns[own], scaling.means[own], scaling.inverse_deviations[own]
    for k in range(len(out)):
        weights, raw = parameters[k * (count + 1) :], out[k]
        raw[:] = 0
        intercept = np.float64(weights[count])
        for j in range(count):
            weight = weights[j] * inverse[j]
            raw[columns[j]] = weight
            intercept -= weight * means[j]
        raw[-1] = intercept


@kernel
def _unscale_all(scaling: Scaling, start: Ints, first_logit: Ints, point: Floats, out: Floats) -> None:
    for model in range(len(start) - 1):
        _unscale(scaling, model, point[start[model] :], out[first_logit[model] : first_logit[model + 1]])


@kernel
def _begin(state: _State, scaling: Scaling, targets: Targets) -> None:
    for model in range(len(targets.n_free)):
        n_free, width = targets.n_free[model], scaling.count[model] + 1
        sizes = np.ones(n_free + 1)
        for i in range(targets.n_rows[model]):
            sizes[targets.classes[model, i]] += targets.weights[i]
        for k in range(n_free):
            intercept = np.log(sizes[k] / sizes[n_free])
            state.point[state.start[model] + (k + 1) * width - 1] = intercept
            state.logits[state.first_logit[model] + k, :] = intercept


@kernel
def _largest_relative(change: Floats, point: Floats) -> float:
    one = point.dtype.type(1)
    largest = point.dtype.type(0)
    for i in range(len(point)):
        largest = max(largest, abs(change[i]) / max(abs(point[i]), one))
    return largest


@kernel
def _search_lines(
    state: _State,
    scaling: Scaling,
    targets: Targets,
    models: Ints,
    changes: Floats,
    residuals: Floats,
    at_start: bool,
) -> None:
    """Move each model along its direction, and leave its residuals for the next product."""
    scratch, slot = new_scratch(changes), 0
    for model in models:
        n_free, width, n = targets.n_free[model], scaling.count[model] + 1, targets.n_rows[model]
        own, numbers = slice(state.start[model], state.start[model + 1]), state.numbers[model]
        point, direction = state.point[own], state.direction[own]
        logits = state.logits[state.first_logit[model] : state.first_logit[model + 1]]
        change, residual = changes[slot : slot + n_free], residuals[slot : slot + n_free]
        slot += n_free
        ww = wp = pp = 0.0
        for k in range(n_free):
            w, p = point[k * width : (k + 1) * width - 1], direction[k * width : (k + 1) * width - 1]
            ww, wp, pp = ww + dot(w, w), wp + dot(w, p), pp + dot(p, p)
        penalty = RIDGE * ww, 2 * RIDGE * wp, RIDGE * pp
        line = Line(logits, change, targets.classes[model, :n], targets.weights, residual, scratch, penalty)
        if at_start:
            numbers[_LOSS] = evaluate(line, 0.0)[0]
            continue
        shortest = 1e-6 / _largest_relative(direction, point)
        longest = numbers[_LONGEST] / np.sqrt(dot(direction, direction))
        numbers[_STEP], numbers[_LOSS] = search(line, numbers[_LOSS], numbers[_SLOPE], shortest, longest)
        add_scaled(point, numbers[_STEP], direction)
        for k in range(n_free):
            add_scaled(logits[k, :n], numbers[_STEP], change[k])


@kernel
def _scale_gradient(scaling: Scaling, model: int, raw: Floats, point: Floats, out: Floats) -> None:
    count, own = scaling.count[model], slice(scaling.first[model], None)
    columns, means, inverse = scaling.columns[own], scaling.means[own], scaling.inverse_deviations[own]
    for k in range(len(raw)):
        source, weights, target = raw[k], point[k * (count + 1) :], out[k * (count + 1) :]
        target[count] = total = source[-1]
        for j in range(count):
            target[j] = (source[columns[j]] - means[j] * total) * inverse[j] + 2 * RIDGE * weights[j]


@kernel
def _learn_from_step(state: _State, model: int, new_gradient: Floats) -> bool:
    """Add the last step to the history. False if the model has converged."""
    own, numbers = slice(state.start[model], state.start[model + 1]), state.numbers[model]
    direction, pair = state.direction[own], state.n_pairs[model]
    step, difference = state.history[pair, 0, own], state.history[pair, 1, own]
    set_scaled(step, numbers[_STEP], direction)
    set_scaled(difference, 1.0, new_gradient)
    add_scaled(difference, -1.0, state.gradient[own])
    curvature = dot(step, difference)
    one, steepest = step.dtype.type(1), step.dtype.type(0)
    for i in range(len(step)):
        steepest = max(steepest, abs(new_gradient[i]) * max(abs(direction[i]), one))
    moved = _largest_relative(step, state.point[own])
    if not (abs(curvature) >= EPSILON and min(moved, steepest / max(numbers[_LOSS], 1.0)) >= EPSILON):
        return False
    if curvature >= EPSILON * max(1.0, np.sqrt(dot(step, step) * dot(difference, difference))):
        state.curvatures[model, pair] = curvature
        state.n_pairs[model] += 1
    return True


@kernel
def _turn(
    state: _State,
    scaling: Scaling,
    targets: Targets,
    models: Ints,
    gradients: Floats,
    directions: Floats,
    iteration: int,
) -> tuple[Ints, int]:
    """Give each unfinished model its next direction. Returns those models and their number of logits."""
    remaining, n_remaining, read, written = np.empty_like(models), 0, 0, 0
    for model in models:
        n_free, numbers = targets.n_free[model], state.numbers[model]
        own = slice(state.start[model], state.start[model + 1])
        gradient, direction = state.gradient[own], state.direction[own]
        new_gradient = np.empty_like(gradient)
        _scale_gradient(scaling, model, gradients[read : read + n_free], state.point[own], new_gradient)
        read += n_free
        if iteration > 0 and not _learn_from_step(state, model, new_gradient):
            continue
        set_scaled(gradient, 1.0, new_gradient)
        if iteration % RESTART_EVERY == 0:
            state.n_pairs[model] = 0
            numbers[_LONGEST] = 100 * max(np.sqrt(dot(gradient, gradient)), len(gradient))
        set_scaled(new_gradient, -1.0, gradient)
        curvatures, n_pairs = state.curvatures[model], state.n_pairs[model]
        apply_inverse_hessian(new_gradient, state.history, state.start[model], curvatures, n_pairs, 1.0)
        length = np.sqrt(dot(new_gradient, new_gradient))
        set_scaled(direction, min(1.0, numbers[_LONGEST] / length), new_gradient)
        numbers[_SLOPE] = dot(gradient, direction)
        if not numbers[_SLOPE] < -EPSILON:
            continue
        _unscale(scaling, model, direction, directions[written : written + n_free])
        written += n_free
        remaining[n_remaining] = model
        n_remaining += 1
    return remaining[:n_remaining], written
