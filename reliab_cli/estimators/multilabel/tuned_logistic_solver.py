"""Batches of binary logistic models with an L2 penalty, each with a strength of its own."""

import numpy as np

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.jit import lean_kernel, summing_kernel
from reliab_cli.numerics.lbfgs import minimise
from reliab_cli.numerics.simd import exp_nonpositive, log1p_nonnegative, use_widest_registers
from reliab_cli.numerics.softmax import add_ridge
from reliab_cli.utils.arrays import Bools, Floats, Ints

_BATCH, _BLOCK, _TOLERANCE = 64, 512, 1e-6


def fit_ridge_logistic(
    design: Design, Y: Bools, ridges: Floats, weights: Floats, n_columns: Ints, max_iter: int
) -> tuple[Floats, list[list[float]]]:
    """Minimise Σ weights · log loss + ridge·‖w‖² for each ridge and each column of Y (n, q).

    weights: (n,) for all labels, or (q, n) for each. Label j's model sees the first n_columns[j] columns.
    Returns the coefficients (ridges, q, d + 1), with the intercept last, and each model's objective after
    each of its iterations.
    """
    n_labels, dtype = Y.shape[1], design.dtype
    truth, weights = np.ascontiguousarray(Y.T), weights.astype(dtype, order="C")
    positives = truth @ weights if weights.ndim == 1 else (truth * weights).sum(axis=1)
    intercepts = np.log((positives + 1) / (weights.sum(axis=-1) - positives + 1))
    ridge_of, label_of = np.repeat(ridges, n_labels), np.tile(np.arange(n_labels), len(ridges))
    coefficients = np.zeros((len(label_of), design.width), dtype)
    coefficients[:, -1] = intercepts[label_of]
    logit_space, gradient_space = (
        np.empty((_BATCH, design.n_rows), dtype),
        np.empty((_BATCH, design.width), dtype),
    )
    histories = []

    for first in range(0, len(label_of), _BATCH):

        def evaluate(models: Ints, points: Floats, first: int = first) -> tuple[Floats, Floats]:
            labels, values = label_of[first + models], np.zeros(len(models))
            logits, gradients = logit_space[: len(models)], gradient_space[: len(models)]
            design.logits(points, logits)
            _losses_and_residuals(logits, truth, labels, np.atleast_2d(weights), values)
            design.gradients(logits, gradients)
            _hide_columns(gradients, n_columns[labels])
            add_ridge(points, ridge_of[first + models], values, gradients)
            return values, gradients

        batch = coefficients[first : first + _BATCH]
        batch[:], finished = minimise(evaluate, batch, max_iter, _TOLERANCE)
        histories += finished
    return coefficients.reshape(len(ridges), n_labels, design.width), histories


@lean_kernel
def _hide_columns(gradients: Floats, n_columns: Ints) -> None:
    """Zero the gradient of the columns that a model does not see."""
    for model in range(len(gradients)):
        gradients[model, n_columns[model] : -1] = 0


@summing_kernel
def _losses_and_residuals(
    logits: Floats, truth: Bools, labels: Ints, weights: Floats, losses: Floats
) -> None:
    """Add each model's log loss to `losses`, and overwrite its logits with d loss / d logits."""
    use_widest_registers()
    zero, one = logits.dtype.type(0), logits.dtype.type(1)
    for model in range(len(logits)):
        own_weights = weights[min(labels[model], len(weights) - 1)]
        for low in range(0, len(own_weights), _BLOCK):
            rows, loss = slice(low, low + _BLOCK), zero
            z, y, weight = logits[model, rows], truth[labels[model], rows], own_weights[rows]
            for i in range(len(z)):
                sign = -one if y[i] else one
                against = sign * z[i]
                e = exp_nonpositive(-abs(against))
                loss += weight[i] * (max(against, zero) + log1p_nonnegative(e))
                z[i] = sign * weight[i] * (one if against > zero else e) / (one + e)
            losses[model] += loss
