import math

import numpy as np
import pytest

from reliab_cli.numerics.vectors import apply_inverse_hessian, dot, history_pair


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dot_is_right_at_every_length_and_offset(dtype):
    a, b = np.random.default_rng(0).integers(-9, 10, (2, 110)).astype(dtype)  # whole numbers sum exactly
    for start in range(3):
        for stop in range(start, 110):
            assert dot(a[start:stop], b[start:]) == math.fsum(a[start:stop] * b[start:stop])


@pytest.mark.parametrize("size", [1, 3, 4, 16, 23, 50])
def test_the_two_loop_recursion_equals_the_dense_bfgs_update(size):
    random, memory, n_pairs, scale = np.random.default_rng(size), 4, 6, 0.5
    history, notes, inverse = np.zeros(2 * memory * size), np.zeros((2, memory)), scale * np.eye(size)
    for pair in range(n_pairs):
        step, difference = history_pair.py_func(history, memory, size, pair)
        step[:] = random.normal(size=size)
        difference[:] = step * random.uniform(1, 2, size)
        notes[0, pair % memory] = curvature = step @ difference
        if pair >= n_pairs - memory:
            turn = np.eye(size) - np.outer(step, difference) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
    vector = random.normal(size=size)
    expected = inverse @ vector
    apply_inverse_hessian(vector, history, notes, n_pairs, scale)
    np.testing.assert_allclose(vector, expected, rtol=1e-10)
