"""LLSF's accelerated proximal gradient steps, for many pairs of penalties in step.

The objective is ½‖WXᵀ − Yᵀ‖² + (α/2)⟨R, WWᵀ⟩ + βΣ|W|, with a row of W for each label. Its smooth part has the
gradient H(W) − YᵀX, where H(W) = WXᵀX + αRW is linear. So one H a step gives both the objective at the
new point and the gradient at the next extrapolated one.

Labels that are equal in all rows keep equal weights, so one of them stands for all of its copies.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from reliab_cli.numerics.jit import lean_kernel, summing_kernel
from reliab_cli.numerics.vectors import add_scaled
from reliab_cli.utils.arrays import Floats, Ints

_DENSE_FROM = 0.25  # the share of pairs of labels that occur together, from which BLAS is faster


class Couplings:
    """YᵀX, ‖Y‖² and R = 1 − cosines, for distinct labels of which each has this many `copies`."""

    def __init__(self, moments: Floats, squares: float, cosines: Floats, copies: Ints) -> None:
        self.moments, self.squares, self.copies = moments, squares, copies.astype(np.float64)
        self._distances = (1 - cosines) * copies
        is_sparse = np.count_nonzero(cosines) < _DENSE_FROM * cosines.size
        self._cosines = sparse.csr_array(cosines * copies) if is_sparse else None

    def distances_times(self, weights: Floats) -> Floats:
        """Compute RW for each model's W, (models, labels, columns)."""
        if (cosines := self._cosines) is None:
            return self._distances @ weights
        products = np.empty_like(weights)
        _sum_less_alike(cosines.indptr, cosines.indices, cosines.data, self.copies, weights, products)
        return products


def descend(
    normal: Callable[[Floats], Floats],
    couplings: Couplings,
    start: Floats,
    alphas: Floats,
    betas: Floats,
    bounds: Floats,
    max_iter: int,
    tol: float,
) -> tuple[Floats, list[list[float]]]:
    """Fit each model's W, and record its objectives. normal(W) is WXᵀX; a step's length is 1 / bound.

    As in the authors' code, a model stops by a criterion that counts non-zero weights in place of Σ|W|.
    """
    n_models, moments = len(alphas), couplings.moments.ravel()
    fitted, objectives = np.empty((n_models, *start.shape)), []
    n_iter = np.zeros(n_models, np.int64)

    def apply(weights: Floats, alphas: Floats) -> tuple[Floats, Floats]:
        by_label = weights.reshape(-1, *start.shape)
        images = normal(weights.reshape(-1, start.shape[1])).reshape(weights.shape)
        coupled = couplings.distances_times(by_label).reshape(weights.shape)
        return images, _add_coupling(images, coupled, alphas, weights, moments, couplings.copies)

    running, steps = np.arange(n_models), 1 / np.where(bounds > 0, bounds, 1)
    weights = np.tile(start.ravel(), (n_models, 1))
    images, _ = apply(weights, alphas)
    earlier, earlier_images, criteria = weights.copy(), images, np.zeros(n_models)
    pace = earlier_pace = 1.0
    for iteration in range(1, max_iter + 1):
        _step(weights, earlier, images, earlier_images, moments, (earlier_pace - 1) / pace, steps, betas)
        weights, earlier, earlier_images = earlier, weights, images
        pace, earlier_pace = (1 + np.sqrt(4 * pace**2 + 1)) / 2, pace
        images, (quadratic, n_nonzero, absolute) = apply(weights, alphas)
        quadratic += couplings.squares
        objectives.append(np.empty(n_models))
        objectives[-1][running] = quadratic / 2 + betas * absolute
        previous, criteria = criteria, quadratic + betas * n_nonzero
        stops = (criteria <= 0) | (np.abs(criteria - previous) <= tol) | (iteration == max_iter)
        if stops.any():
            fitted[running[stops]], n_iter[running[stops]] = (
                weights[stops].reshape(-1, *start.shape),
                iteration,
            )
            if stops.all():
                break
            running, steps, alphas, betas, criteria, weights, earlier, images, earlier_images = (
                part[~stops]
                for part in (
                    running,
                    steps,
                    alphas,
                    betas,
                    criteria,
                    weights,
                    earlier,
                    images,
                    earlier_images,
                )
            )
    return fitted, [
        history[:length].tolist() for history, length in zip(np.transpose(objectives), n_iter, strict=True)
    ]


@lean_kernel
def _step(
    weights: Floats,
    earlier: Floats,
    images: Floats,
    earlier_images: Floats,
    moments: Floats,
    momentum: float,
    steps: Floats,
    betas: Floats,
) -> None:
    """Overwrite `earlier` with the next point."""
    for model in range(len(weights)):
        now, before, image, image_before = (
            weights[model],
            earlier[model],
            images[model],
            earlier_images[model],
        )
        step, threshold = steps[model], steps[model] * betas[model]
        for i in range(len(moments)):
            gradient = image[i] + momentum * (image[i] - image_before[i]) - moments[i]
            moved = now[i] + momentum * (now[i] - before[i]) - step * gradient
            before[i] = moved - min(max(moved, -threshold), threshold)


@lean_kernel
def _sum_less_alike(
    indptr: Ints, indices: Ints, cosines: Floats, copies: Floats, weights: Floats, products: Floats
) -> None:
    """Compute RW as the sum of all labels' weights, less those of the few labels that occur with each."""
    for model in range(len(weights)):
        own, total = weights[model], products[model, -1]
        total[:] = 0
        for label in range(len(own)):
            add_scaled(total, copies[label], own[label])
        for label in range(len(own)):  # the row that holds the total comes last
            product = products[model, label]
            for i in range(len(total)):
                product[i] = total[i]
            for entry in range(indptr[label], indptr[label + 1]):
                add_scaled(product, -cosines[entry], own[indices[entry]])


@summing_kernel
def _add_coupling(
    images: Floats, coupled: Floats, alphas: Floats, weights: Floats, moments: Floats, copies: Floats
) -> Floats:
    """Complete H(W). Returns each model's ⟨W, H(W) − 2YᵀX⟩, number of non-zero weights and Σ|W|."""
    sums, width = np.zeros((3, len(weights))), len(moments) // len(copies)
    for model, alpha in enumerate(alphas):
        for label, count in enumerate(copies):
            row = slice(label * width, (label + 1) * width)
            image, extra, own = images[model, row], coupled[model, row], weights[model, row]
            moment, quadratic, n_nonzero, absolute = moments[row], 0.0, 0.0, 0.0
            for i in range(width):
                image[i] += alpha * extra[i]
                quadratic += own[i] * (image[i] - 2 * moment[i])
                n_nonzero += 1.0 if own[i] != 0 else 0.0
                absolute += abs(own[i])
            sums[0, model] += count * quadratic
            sums[1, model] += count * n_nonzero
            sums[2, model] += count * absolute
    return sums
