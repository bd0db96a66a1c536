"""Weka's optimiser for logistic models, run for many models in step.

It is BFGS from the unscaled identity, restarted every 200 iterations. On separable data the fitted model
is wherever the optimiser stops, so another optimiser gives other baselines. An iteration costs two matrix
products for the whole batch. Each model works on its own standardised columns, which are folded into its
coefficients so that the design matrix stays shared.
"""

from typing import Any, NamedTuple

import numpy as np

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.jit import finite_kernel, lean_kernel
from reliab_cli.numerics.simd import TILE_BYTES, aligned_zeros, multiply_add, use_widest_registers
from reliab_cli.numerics.vectors import add_scaled, dot, set_scaled
from reliab_cli.numerics.weka.inverse_hessian import NOTES, SPARE_NOTES, descend, update
from reliab_cli.numerics.weka.line_search import BLOCK, EPSILON, Line, evaluate, search
from reliab_cli.numerics.weka.solver_options import HISTORY_BYTES
from reliab_cli.numerics.weka.standardise import Scaling
from reliab_cli.numerics.weka.subset_designs import BaggedDesign, SubsetDesign
from reliab_cli.utils.arrays import Floats, Ints

RIDGE = 1e-8
RESTART_EVERY = 200
_LOSS, _SLOPE, _STEP, _LONGEST, _SHRUNK, _BEND = range(6)


class Targets(NamedTuple):
    classes: Ints  # (models, rows), int32; class n_free is the reference
    n_free: Ints  # each model's number of classes, less one
    n_rows: Ints  # how many leading rows each model has
    weights: Floats  # (samples, rows)
    sample: Ints  # each model's row of weights


class _Models(NamedTuple):
    start: Ints  # model m's parameters are points[start[m] : start[m + 1]]
    points: Floats  # for each free class: its weights, then its intercept; then zeros
    n_iter: Ints
    slot: Ints


class _Slots(NamedTuple):
    """Working memory, with one row for each running model. A finished model leaves its slot to the next."""

    queue: Ints  # the running models, in the order of their rows in the products
    taken: Ints
    gradients: Floats
    directions: Floats
    logits: Floats
    history: Floats
    notes: Floats
    n_directions: Ints
    numbers: Floats  # indexed by _LOSS and its neighbours
    spare: Floats
    scratch: Floats


def minimise(
    design: Design | BaggedDesign | SubsetDesign, scaling: Scaling, targets: Targets, max_iter: int
) -> tuple[Floats, Ints]:
    """Fit the models. Return each free class's coefficients on the unscaled X, and the iterations taken."""
    dtype, n_models, lanes = design.dtype, len(targets.n_free), TILE_BYTES // design.dtype.itemsize
    sizes = -(-targets.n_free * (scaling.n_kept + 1) // lanes) * lanes  # whole tiles leave loops no remainder
    size, most_free, memory = (
        sizes.max(initial=1),
        targets.n_free.max(initial=1),
        min(max_iter, RESTART_EVERY),
    )
    room = max(design.batch_size, most_free if most_free == 1 else 4 * most_free)
    n_slots = max(1, min(room, n_models, HISTORY_BYTES // (memory * size * dtype.itemsize)))
    start = np.concatenate([[0], np.cumsum(sizes)])
    models = _Models(start, aligned_zeros((start[-1],), dtype), *np.zeros((2, n_models), np.int64))
    slots = _Slots(
        queue=np.zeros(n_slots, np.int64),
        taken=np.zeros(n_slots, np.int64),
        gradients=aligned_zeros((n_slots, size), dtype),
        directions=aligned_zeros((n_slots, size), dtype),
        logits=np.empty((n_slots, most_free, design.n_rows), dtype),
        history=aligned_zeros((n_slots, memory * size), dtype),
        notes=np.empty((n_slots, NOTES, memory + SPARE_NOTES)),
        n_directions=np.zeros(n_slots, np.int64),
        numbers=np.zeros((n_slots, 6)),
        spare=aligned_zeros((size,), dtype),
        scratch=np.empty((3, BLOCK), dtype),
    )
    targets = targets._replace(weights=targets.weights.astype(dtype))
    centred = scaling._replace(means=scaling.means - design.offset[scaling.columns])
    changes, residuals = np.zeros((2, room, design.n_rows), dtype)
    gradients, directions = np.empty((2, room, design.width), dtype)

    # Plain tuples, because numba inspects named ones in Python at every call.
    problem = tuple(models), tuple(slots), tuple(centred), tuple(targets)
    running = admitted = 0
    while running or admitted < n_models:
        running, rows, admitted = _step(*problem, running, admitted, changes, residuals)
        design.gradients(residuals[:rows], gradients[:rows], slots.queue[:running])
        running, rows = _turn(*problem, running, max_iter, gradients, directions)
        design.logits(directions[:rows], changes[:rows], slots.queue[:running])

    coefficients = np.empty((targets.n_free.sum(), design.width))
    _unscale_all(scaling, start, targets.n_free, models.points.astype(np.float64), coefficients)
    return coefficients, models.n_iter


@lean_kernel
def _unscale(scaling: Scaling, model: int, parameters: Floats, out: Floats) -> None:
    """Write a model's parameters on its standardised columns as coefficients on the raw ones."""
    count, own = scaling.n_kept[model], slice(scaling.first[model], None)
    columns, means, inverse = scaling.columns[own], scaling.means[own], scaling.inverse_deviations[own]
    for k in range(len(out)):
        weights, raw = parameters[k * (count + 1) :], out[k]
        raw[:] = 0
        intercept = np.float64(weights[count])
        for j in range(count):
            weight = weights[j] * inverse[j]
            raw[columns[j]] = weight
            intercept = multiply_add(-weight, means[j], intercept)
        raw[-1] = intercept


@lean_kernel
def _unscale_all(scaling: Scaling, start: Ints, n_free: Ints, points: Floats, out: Floats) -> None:
    row = 0
    for model in range(len(n_free)):
        _unscale(scaling, model, points[start[model] :], out[row : row + n_free[model]])
        row += n_free[model]


@finite_kernel
def _largest_relative(change: Floats, point: Floats) -> float:
    use_widest_registers()
    one, largest = point.dtype.type(1), point.dtype.type(0)
    for i in range(len(point)):
        largest = max(largest, abs(change[i]) / max(abs(point[i]), one))
    return float(largest)


@finite_kernel
def _steepest(gradient: Floats, direction: Floats) -> float:
    use_widest_registers()
    one, steepest = gradient.dtype.type(1), gradient.dtype.type(0)
    for i in range(len(gradient)):
        steepest = max(steepest, abs(gradient[i]) * max(abs(direction[i]), one))
    return float(steepest)


@lean_kernel
def _take_slot(models: _Models, slots: _Slots, targets: Targets, model: int, width: int) -> None:
    """Start from weights of 0, and intercepts that give the classes' smoothed frequencies."""
    slot = 0
    while slots.taken[slot]:
        slot += 1
    slots.taken[slot], models.slot[model], slots.directions[slot] = 1, slot, 0
    n_free, point = targets.n_free[model], models.points[models.start[model] : models.start[model + 1]]
    reference = 0.0
    for k in range(n_free, -1, -1):
        size = 1.0
        for i in range(targets.n_rows[model]):
            size += targets.weights[targets.sample[model], i] * (targets.classes[model, i] == k)
        if k == n_free:
            reference = size
        else:
            point[(k + 1) * width - 1] = slots.logits[slot, k, :] = np.log(size / reference)


@lean_kernel
def _move(
    models: _Models,
    slots: _Slots,
    targets: Targets,
    model: int,
    width: int,
    change: Floats,
    residuals: Floats,
) -> None:
    """Search along the model's direction, and leave the residuals of the point reached."""
    slot, n_free, n = models.slot[model], targets.n_free[model], targets.n_rows[model]
    point, numbers = models.points[models.start[model] : models.start[model + 1]], slots.numbers[slot]
    direction, logits = slots.directions[slot, : len(point)], slots.logits[slot, :n_free]
    ww = wp = pp = 0.0
    for low in range(0, n_free * width, width):
        w, p = point[low : low + width - 1], direction[low : low + width - 1]
        ww, wp, pp = ww + dot(w, w), wp + dot(w, p), pp + dot(p, p)
    penalty = RIDGE * ww, 2 * RIDGE * wp, RIDGE * pp
    weights = targets.weights[targets.sample[model]]
    line = Line(logits, change, targets.classes[model, :n], weights, residuals, slots.scratch, penalty)
    if models.n_iter[model] == 0:
        change[:] = 0
        numbers[_LOSS] = evaluate(line, 0.0)[0]
        return
    shortest = 1e-6 / _largest_relative(direction, point)
    longest = numbers[_LONGEST] / np.sqrt(dot(direction, direction))
    numbers[_STEP], numbers[_LOSS] = search(line, numbers[_LOSS], numbers[_SLOPE], shortest, longest)
    add_scaled(point, numbers[_STEP], direction)
    for k in range(n_free):
        add_scaled(logits[k, :n], numbers[_STEP], change[k])


@lean_kernel
def _step(
    model_parts: Any,
    slot_parts: Any,
    scaling_parts: Any,
    target_parts: Any,
    running: int,
    admitted: int,
    changes: Floats,
    residuals: Floats,
) -> tuple[int, int, int]:
    """Move the running models, and admit more while there is room.

    Returns the numbers of models running, of their rows of residuals, and of models admitted so far.
    """
    models, slots, targets = _Models(*model_parts), _Slots(*slot_parts), Targets(*target_parts)
    n_columns, row = Scaling(*scaling_parts).n_kept, 0
    for place in range(len(slots.queue)):
        if place == running:
            if admitted == len(targets.n_free) or row + targets.n_free[admitted] > len(changes):
                break
            _take_slot(models, slots, targets, admitted, n_columns[admitted] + 1)
            slots.queue[place], running, admitted = admitted, running + 1, admitted + 1
        model = slots.queue[place]
        stop = row + targets.n_free[model]
        _move(models, slots, targets, model, n_columns[model] + 1, changes[row:stop], residuals[row:stop])
        row = stop
    return running, row, admitted


@lean_kernel
def _scale_gradient(scaling: Scaling, model: int, raw: Floats, point: Floats, out: Floats) -> None:
    """Convert a gradient on the raw columns to one on the model's standardised ones, and add the ridge's."""
    count, own = scaling.n_kept[model], slice(scaling.first[model], None)
    columns, means, inverse = scaling.columns[own], scaling.means[own], scaling.inverse_deviations[own]
    out[len(raw) * (count + 1) :] = 0
    for k in range(len(raw)):
        source, weights, target = raw[k], point[k * (count + 1) :], out[k * (count + 1) :]
        target[count] = total = source[-1]
        for j in range(count):
            centred = multiply_add(-means[j], total, np.float64(source[columns[j]]))
            target[j] = multiply_add(centred, inverse[j], 2 * RIDGE * weights[j])


@lean_kernel
def _judge_step(slots: _Slots, slot: int, point: Floats, gradient: Floats) -> bool:
    """Note the curvature along the last step, or 0 if it is too slight. False if the model has converged."""
    direction, numbers = slots.directions[slot, : len(point)], slots.numbers[slot]
    step, difference = numbers[_STEP], slots.gradients[slot, : len(point)]
    for i in range(len(point)):
        difference[i] = gradient[i] - difference[i]
    bend = dot(direction, difference)
    if not abs(step * bend) >= EPSILON or step * _largest_relative(direction, point) < EPSILON:
        return False
    if _steepest(gradient, direction) / max(numbers[_LOSS], 1.0) < EPSILON:
        return False
    lengths = step * np.sqrt(dot(direction, direction) * dot(difference, difference))
    numbers[_BEND] = bend if step * bend >= EPSILON * max(1.0, lengths) else 0.0
    return True


@lean_kernel
def _aim(slots: _Slots, slot: int, gradient: Floats, n_parameters: int, restart: bool) -> bool:
    """Set the next direction. False if the loss does not fall along it."""
    direction, numbers = slots.directions[slot, : len(gradient)], slots.numbers[slot]
    if restart:
        slots.n_directions[slot] = 0
        numbers[_LONGEST] = 100 * max(np.sqrt(dot(gradient, gradient)), n_parameters)
    set_scaled(slots.gradients[slot, : len(gradient)], 1.0, gradient)
    history, notes, count = slots.history[slot], slots.notes[slot], slots.n_directions[slot]
    descend(history, notes, count, gradient)
    if count and numbers[_BEND]:
        shrunk = numbers[_SHRUNK]  # the history has the direction at its whole length
        step, before, bend = numbers[_STEP] * shrunk, numbers[_SLOPE] / shrunk, numbers[_BEND] / shrunk
        update(history, notes, count, gradient, step, before, bend)
    slots.n_directions[slot] += 1
    whole = history[count * len(gradient) : (count + 1) * len(gradient)]
    numbers[_SHRUNK] = min(1.0, numbers[_LONGEST] / np.sqrt(dot(whole, whole)))
    set_scaled(direction, numbers[_SHRUNK], whole)
    numbers[_SLOPE] = dot(gradient, direction)
    return numbers[_SLOPE] < -EPSILON


@lean_kernel
def _turn(
    model_parts: Any,
    slot_parts: Any,
    scaling_parts: Any,
    target_parts: Any,
    running: int,
    max_iter: int,
    gradients: Floats,
    directions: Floats,
) -> tuple[int, int]:
    """Give each model its next direction, or free its slot. Returns the models left, and their rows."""
    models, slots = _Models(*model_parts), _Slots(*slot_parts)
    scaling, targets = Scaling(*scaling_parts), Targets(*target_parts)
    remaining = read = written = 0
    for place in range(running):
        model = slots.queue[place]
        slot, n_free, n_iter = models.slot[model], targets.n_free[model], models.n_iter[model]
        point = models.points[models.start[model] : models.start[model + 1]]
        gradient = slots.spare[: len(point)]
        _scale_gradient(scaling, model, gradients[read : read + n_free], point, gradient)
        read += n_free
        goes_on = n_iter == 0 or (n_iter < max_iter and _judge_step(slots, slot, point, gradient))
        n_parameters = n_free * (scaling.n_kept[model] + 1)
        if goes_on and _aim(slots, slot, gradient, n_parameters, n_iter % RESTART_EVERY == 0):
            _unscale(scaling, model, slots.directions[slot], directions[written : written + n_free])
            models.n_iter[model] += 1
            slots.queue[remaining], remaining, written = model, remaining + 1, written + n_free
        else:
            slots.taken[slot] = 0
    return remaining, written
