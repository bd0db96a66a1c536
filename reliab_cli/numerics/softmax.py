"""Softmax models fitted to label distributions, for many settings at once: RELIAB's and the powerset's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.jit import summing_kernel
from reliab_cli.numerics.lbfgs import minimise
from reliab_cli.numerics.row_space import RowSpace
from reliab_cli.numerics.simd import exp_nonpositive, log1p_nonnegative, use_widest_registers
from reliab_cli.utils.arrays import Floats, Ints

_BLOCK = 512
_BATCH_LOGITS, _BATCH_BYTES = 80, 8 * 2**20


class SoftmaxSetting(NamedTuple):
    tau: float
    beta: float
    ridge: float


class SoftmaxObjective:
    """V = −Σ U·log f + β·Σ C·f + ridge·‖Θ‖², with f = softmax(Θx) and the intercepts unpenalised.

    The first term is Σ KL(U ‖ f) less a constant. `spread` and `costs` are (n, q + 1), the virtual label
    first; U is `spread` with that column multiplied by τ and each row scaled to sum to 1.
    A point is Θ (q + 1, d + 1), flattened by rows.
    """

    def __init__(self, design: Design | RowSpace, spread: Floats, costs: Floats, fit_intercept: bool) -> None:
        self.design, self.fit_intercept = design, fit_intercept
        self.spread, self.costs = (np.ascontiguousarray(part.T, design.dtype) for part in (spread, costs))
        self.label_mass = spread[:, 1:].sum(axis=1).astype(design.dtype)
        self._logits = np.empty((0, design.n_rows), design.dtype)

    def __call__(self, settings: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Compute values and gradients for the rows (τ, β, ridge) of `settings`, each at its point."""
        theta = points.reshape(-1, self.design.width)
        if len(self._logits) < len(theta):
            self._logits = np.empty((len(theta), self.design.n_rows), theta.dtype)
            self._gradients = np.empty_like(theta)
        logits, gradients = self._logits[: len(theta)], self._gradients[: len(theta)]
        self.design.logits(theta, logits)
        values = np.zeros(len(settings))
        _losses_and_residuals(logits, self.spread, self.label_mass, self.costs, settings, values)
        self.design.gradients(logits, gradients)
        if not self.fit_intercept:
            gradients[:, -1] = 0
        add_ridge(theta, settings[:, 2].copy(), values, gradients)
        return values, gradients.reshape(points.shape)


def entropy_of_degrees(spread: Floats, tau: float) -> float:
    """Compute −Σ U·log U, by which `SoftmaxObjective` exceeds the objective with the KL divergence."""
    mass = spread * np.r_[tau, np.ones(spread.shape[1] - 1)]
    return float(entr(mass / mass.sum(axis=1, keepdims=True)).sum())


def fit_softmax(
    objective: SoftmaxObjective, settings: list[SoftmaxSetting], max_iter: int, tol: float
) -> Iterator[tuple[Floats, list[float]]]:
    """Yield Θ (q + 1, d + 1) for each setting in turn, and the objective after each of its iterations."""
    design, n_outputs = objective.design, len(objective.spread)
    model_bytes = n_outputs * (design.n_rows + 25 * design.width) * design.dtype.itemsize
    batch_size = max(
        -(-_BATCH_LOGITS * design.batch_size // design.lanes // n_outputs), _BATCH_BYTES // model_bytes
    )
    for first in range(0, len(settings), batch_size):
        batch = np.array(settings[first : first + batch_size], dtype=np.float64)
        # The paper starts from equal weights. Any equal weights give the same softmax, and 0 suits a ridge.
        start = np.zeros((len(batch), n_outputs * design.width), design.dtype)

        def evaluate(models: Ints, points: Floats, batch: Floats = batch) -> tuple[Floats, Floats]:
            return objective(batch[models], points)

        points, histories = minimise(evaluate, start, max_iter, tol)
        yield from zip(points.reshape(len(batch), n_outputs, design.width), histories, strict=True)


@summing_kernel
def add_ridge(coefficients: Floats, ridges: Floats, values: Floats, gradients: Floats) -> None:
    """Add ridge·‖w‖² and its gradient, for models that each own equally many rows of `coefficients`."""
    rows_each = len(coefficients) // len(ridges)
    for row in range(len(coefficients)):
        ridge, weights, gradient = ridges[row // rows_each], coefficients[row], gradients[row]
        if ridge:
            twice, squares = weights.dtype.type(2 * ridge), weights.dtype.type(0)
            for j in range(len(weights) - 1):
                squares += weights[j] * weights[j]
                gradient[j] += twice * weights[j]
            values[row // rows_each] += ridge * squares


@summing_kernel
def _losses_and_residuals(
    logits: Floats, spread: Floats, label_mass: Floats, costs: Floats, settings: Floats, losses: Floats
) -> None:
    """Add each model's loss to `losses`, and overwrite its logits with d loss / d logits."""
    use_widest_registers()
    n_outputs, n_rows = spread.shape
    real = logits.dtype.type
    zero, one = real(0), real(1)
    scratch = np.empty((4, _BLOCK), logits.dtype)
    top, total, cost, gaps = scratch[0], scratch[1], scratch[2], scratch[3]
    for low in range(0, n_rows, _BLOCK):
        rows, n = slice(low, low + _BLOCK), min(_BLOCK, n_rows - low)
        for model in range(len(settings)):
            tau, beta, first = real(settings[model, 0]), real(settings[model, 1]), model * n_outputs
            scratch[:] = 0
            top[:] = -np.inf
            for k in range(n_outputs):
                z = logits[first + k, rows]
                for i in range(n):
                    top[i] = max(top[i], z[i])
            for k in range(n_outputs):
                z, mass, c = logits[first + k, rows], spread[k, rows], costs[k, rows]
                factor = one if k else tau
                for i in range(n):
                    gap = top[i] - z[i]
                    gaps[i] += factor * mass[i] * gap
                    z[i] = exp_nonpositive(-gap)
                for i in range(n):
                    total[i] += z[i]
                    cost[i] += c[i] * z[i]
            virtual, labels, loss = spread[0, rows], label_mass[rows], 0.0
            to_degree, to_probability = gaps, total
            for i in range(n):
                per_mass, per_total = one / (tau * virtual[i] + labels[i]), one / total[i]
                cost[i] *= per_total
                loss += gaps[i] * per_mass + log1p_nonnegative(max(total[i] - one, zero)) + beta * cost[i]
                gaps[i], total[i] = per_mass, per_total
            losses[model] += loss
            for k in range(n_outputs):
                z, mass, c = logits[first + k, rows], spread[k, rows], costs[k, rows]
                factor = one if k else tau
                for i in range(n):
                    probability = z[i] * to_probability[i]
                    z[i] = probability * (one + beta * (c[i] - cost[i])) - factor * mass[i] * to_degree[i]
