"""The likelihood of a logistic model along a line, and Weka's search for a step on it.

A model with K classes has K − 1 rows of logits; its last class is the reference, with logit 0.
The logits are linear in the step, so a trial costs no matrix product.
"""

from typing import NamedTuple

import numpy as np

from reliab_cli.numerics.jit import lean_kernel
from reliab_cli.numerics.simd import exp_nonpositive, log1p_nonnegative, multiply_add, use_widest_registers
from reliab_cli.numerics.vectors import dot
from reliab_cli.utils.arrays import Floats, Ints

# Weka's loss is infinite where exp overflows, and that shapes its path on separable data.
WALL = -709.782712893384
EPSILON = 2.0**-26
_ENOUGH_FALL, _ENOUGH_FLATTENING = 1e-4, 0.9
BLOCK = 512  # float32 sums run over one block, and the blocks add up in float64


class Line(NamedTuple):
    logits: Floats  # (K − 1, at least n) at step 0
    change: Floats  # likewise, per unit of step
    classes: Ints  # (n,)
    weights: Floats  # (at least n,)
    residuals: Floats  # receives d loss / d logits at the latest trial
    scratch: Floats  # (3, BLOCK)
    penalty: tuple[float, float, float]  # the ridge term, as a polynomial in the step


@lean_kernel
def _binary_block(line: Line, step: float, low: int, high: int) -> tuple[float, float, bool]:
    use_widest_registers()
    logits, change, residuals = (
        line.logits[0, low:high],
        line.change[0, low:high],
        line.residuals[0, low:high],
    )
    classes, weights = line.classes[low:high], line.weights[low:high]
    real = logits.dtype.type
    a, zero, one = real(step), real(0), real(1)
    beyond = False
    # Three short loops are a quarter faster than one: the processor can overlap their rounds.
    powers, losses = line.scratch[0], line.scratch[1]
    for i in range(len(classes)):
        powers[i] = exp_nonpositive(-abs(multiply_add(a, change[i], logits[i])))
    for i in range(len(classes)):
        losses[i] = log1p_nonnegative(powers[i])
    for i in range(len(classes)):
        z = multiply_add(a, change[i], logits[i])
        beyond |= z < real(WALL)
        sign = one if classes[i] else -one
        against, e = sign * z, powers[i]
        losses[i] += max(against, zero)
        residuals[i] = sign * weights[i] * (one if against > zero else e) / (one + e)
    return dot(weights, losses), dot(residuals, change), beyond


@lean_kernel
def _multinomial_block(line: Line, step: float, low: int, high: int) -> tuple[float, float, bool]:
    use_widest_registers()
    classes, weights = line.classes[low:high], line.weights[low:high]
    top, others, own_gap = line.scratch[0], line.scratch[1], line.scratch[2]
    real, n_free, n = top.dtype.type, len(line.logits), high - low
    a, zero, one = real(step), real(0), real(1)
    slope, beyond = 0.0, False
    top[:] = -np.inf
    for k in range(n_free):
        logits, change, z = line.logits[k, low:high], line.change[k, low:high], line.residuals[k, low:high]
        for i in range(n):
            z[i] = multiply_add(a, change[i], logits[i])
            top[i] = max(top[i], z[i])
    # The other classes are summed apart from the row's own: 1 − p would round to 0 on separable data.
    for i in range(n):
        beyond |= top[i] < real(WALL)
        highest = max(top[i], zero)
        is_own = one if classes[i] == n_free else zero
        top[i], own_gap[i], others[i] = highest, is_own * highest, (one - is_own) * exp_nonpositive(-highest)
    for k in range(n_free):
        z, code = line.residuals[k, low:high], np.int32(k)
        for i in range(n):
            gap, is_own = top[i] - z[i], one if classes[i] == code else zero
            e = exp_nonpositive(-gap)
            z[i] = e
            others[i] += (one - is_own) * e
            own_gap[i] += is_own * gap
    factors, losses = top, own_gap
    for i in range(n):
        total = others[i] + exp_nonpositive(-own_gap[i])
        excess = others[i] if own_gap[i] == zero else max(total - one, zero)
        losses[i] = own_gap[i] + log1p_nonnegative(excess)
        factors[i] = weights[i] / total
    for k in range(n_free):
        change, residuals, code = line.change[k, low:high], line.residuals[k, low:high], np.int32(k)
        for i in range(n):
            e, rest = residuals[i], others[i]
            residuals[i] = factors[i] * (-rest if classes[i] == code else e)
        slope += dot(residuals, change)
    return dot(weights, losses), slope, beyond


@lean_kernel
def evaluate(line: Line, step: float) -> tuple[float, float]:
    """Compute the penalised loss at this step, and its slope along the line."""
    constant, linear, quadratic = line.penalty
    loss, slope = constant + step * (linear + step * quadratic), linear + 2 * step * quadratic
    for low in range(0, len(line.classes), BLOCK):
        high = min(low + BLOCK, len(line.classes))
        if len(line.logits) == 1:
            block_loss, block_slope, beyond_wall = _binary_block(line, step, low, high)
        else:
            block_loss, block_slope, beyond_wall = _multinomial_block(line, step, low, high)
        loss += np.inf if beyond_wall else block_loss
        slope += block_slope
    return loss, slope


@lean_kernel
def _cubic_minimum(slope: float, step: float, rise: float, earlier: float, earlier_rise: float) -> float:
    """Find where the cubic is lowest that starts at 0 with this slope and passes through both trials."""
    bend, earlier_bend = (rise - step * slope) / step**2, (earlier_rise - earlier * slope) / earlier**2
    cubic = (bend - earlier_bend) / (step - earlier)
    square = (step * earlier_bend - earlier * bend) / (step - earlier)
    if cubic == 0:
        return -slope / (2 * square)
    return (np.sqrt(max(square * square - 3 * cubic * slope, 0.0)) - square) / (3 * cubic)


@lean_kernel
def search(line: Line, start: float, slope: float, shortest: float, longest: float) -> tuple[float, float]:
    """Find a step and its loss, and leave line.residuals to match. The step is 0 if none lowers the loss."""
    fall, flat = _ENOUGH_FALL * slope, _ENOUGH_FLATTENING * slope
    step, high, high_loss = 1.0, 0.0, 0.0
    while True:
        loss, step_slope = evaluate(line, step)
        if loss <= start + fall * step:
            break
        if not np.isfinite(loss) and step > EPSILON:
            step /= 2
            continue
        if not (np.isfinite(loss) and step >= shortest):
            return 0.0, start
        if high == 0:
            guess = -0.5 * step * slope / ((loss - start) / step - slope)
        else:
            guess = min(_cubic_minimum(slope, step, loss - start, high, high_loss - start), step / 2)
        high, high_loss = step, loss
        step = guess if guess > step / 10 else step / 10

    low, low_loss, low_slope = step, loss, step_slope
    while low_slope < flat:
        if high == 0:
            if low >= longest:
                break
            step = min(2 * low, longest)
        else:
            width = high - low
            if width < shortest:
                break
            guess = -low_slope * width * width / (2 * (high_loss - low_loss - low_slope * width))
            step = low + (guess if guess > 0.2 * width else 0.2 * width)
        loss, step_slope = evaluate(line, step)
        # While doubling, Weka takes any step that is flat enough, even one beyond the wall.
        if loss <= start + fall * step or (high == 0 and step_slope >= flat):
            low, low_loss, low_slope = step, loss, step_slope
        else:
            high, high_loss = step, loss
    if step != low:
        evaluate(line, low)
    return low, low_loss
