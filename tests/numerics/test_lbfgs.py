import numpy as np
from scipy.optimize import rosen, rosen_der

from reliab_cli.numerics.lbfgs import minimise

STARTS = np.random.default_rng(0).uniform(0, 2, size=(9, 3))


def rosenbrock(_problems, points):
    return np.array([rosen(x) for x in points]), np.array([rosen_der(x) for x in points])


def test_every_problem_reaches_the_known_minimum():
    points, histories = minimise(rosenbrock, STARTS, 200, 1e-15)
    np.testing.assert_allclose(points, 1, atol=1e-5)
    assert max(map(len, histories)) < 80


def test_a_problem_takes_the_same_path_alone_as_in_a_batch():
    together, histories = minimise(rosenbrock, STARTS, 12, 0.0)
    assert np.shape(histories) == (9, 12)
    assert [history[-1] for history in histories] == [rosen(point) for point in together]
    assert (np.diff(histories) < 0).all()
    for start, reached in zip(STARTS, together, strict=True):
        np.testing.assert_allclose(minimise(rosenbrock, start[None], 12, 0.0)[0][0], reached, rtol=1e-9)


def test_a_start_at_the_minimum_stays_there():
    points, histories = minimise(rosenbrock, np.ones((1, 3)), 10, 0.0)
    assert (points.tolist(), histories) == ([[1, 1, 1]], [[]])
