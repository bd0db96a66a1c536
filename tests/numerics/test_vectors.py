import math

import numpy as np
import pytest

from reliab_cli.numerics import lbfgs as recall
from reliab_cli.numerics.vectors import dot
from reliab_cli.numerics.weka import inverse_hessian as curvature


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dot_is_right_at_every_length_and_offset(dtype):
    a, b = np.random.default_rng(0).integers(-9, 10, (2, 110)).astype(dtype)  # whole numbers sum exactly
    for start in range(3):
        for stop in range(start, 110):
            assert dot(a[start:stop], b[start:]) == math.fsum(a[start:stop] * b[start:stop])


def by_the_textbook(gradient, pairs, scale):
    """H·gradient from BFGS's recursive definition."""
    if not pairs:
        return scale * gradient
    step, change = pairs[-1]
    share = step @ gradient / (step @ change)
    inner = by_the_textbook(gradient - share * change, pairs[:-1], scale)
    return inner + step * (share - change @ inner / (step @ change))


@pytest.mark.parametrize("size", [48, 4096 + 32])
def test_the_direction_from_inner_products_is_that_of_limited_memory_bfgs(size):
    random = np.random.default_rng(size)
    hessian, gradient, pairs, scale = np.geomspace(1, 300, size), random.normal(size=size), [], 1.0
    ring, products = np.full((recall.ROWS, size), np.nan), np.zeros((recall.ROWS, recall.ROWS))
    steps, work = np.zeros(recall.PLACES), np.zeros((3, recall.ROWS + 2))
    for iteration in range(25):
        row = 2 * (iteration % recall.PLACES)
        ring[row] = gradient
        slope = recall.find_direction(ring, products, steps, iteration, work)
        expected = -by_the_textbook(gradient, pairs[-recall.MEMORY :], scale)
        np.testing.assert_allclose(ring[row + 1], expected, atol=1e-9 * np.abs(expected).max())
        assert slope == pytest.approx(gradient @ expected)
        steps[row // 2] = length = -slope / (hessian @ expected**2) * random.uniform(0.5, 1.5)
        step, change = length * expected, length * hessian * expected
        pairs, gradient, scale = (
            [*pairs, (step, change)],
            gradient + change,
            step @ change / (change @ change),
        )


@pytest.mark.parametrize("skipped", [(), (0, 5, 6)])
def test_the_directions_alone_hold_the_inverse_hessian_of_bfgs(skipped):
    random, size, n_steps = np.random.default_rng(0), 48, 20
    hessian, gradient, pairs = np.geomspace(0.1, 30, size), random.normal(size=size), []
    history = np.full((n_steps + 1, size), np.nan)
    notes = np.full((curvature.NOTES, n_steps + curvature.SPARE_NOTES), np.nan)
    curvature.descend(history.ravel(), notes, 0, gradient)
    for k in range(n_steps):
        before, bend = gradient @ history[k], hessian @ history[k] ** 2
        length = -before / bend * random.uniform(0.5, 1.5)
        gradient = gradient + length * hessian * history[k]
        curvature.descend(history.ravel(), notes, k + 1, gradient)
        if k not in skipped:
            curvature.update(history.ravel(), notes, k + 1, gradient, length, before, length * bend)
            pairs.append((length * history[k], length * hessian * history[k]))
        expected = -by_the_textbook(gradient, pairs, 1.0)
        np.testing.assert_allclose(history[k + 1], expected, atol=1e-9 * np.abs(expected).max())
