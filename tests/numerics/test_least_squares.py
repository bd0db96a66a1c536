import numpy as np
import pytest

from reliab_cli.numerics.least_squares import LinearMap, ridge_system
from reliab_cli.numerics.matrices import as_csr


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("most_decomposed", [0, 1000])
@pytest.mark.parametrize("shape", [(150, 70), (70, 150)])
def test_every_route_solves_the_dense_system(shape, most_decomposed, intercept):
    random = np.random.default_rng(0)
    X = random.normal(size=shape) * (random.random(shape) < 0.05)
    offset, factors = random.random(shape[1]), random.random(shape[0])
    A = np.column_stack([X - offset, np.full(len(X), intercept)]) * factors[:, None]
    system = ridge_system(LinearMap(as_csr(X), offset, factors, intercept), most_decomposed)
    B = np.vstack([random.normal(size=(3, len(X))) @ A, np.zeros(A.shape[1])])
    expected = np.linalg.solve(A.T @ A + 0.5 * np.eye(A.shape[1]), B.T).T
    for guess in (None, expected * 1.1):
        np.testing.assert_allclose(system.solve(B, 0.5, guess), expected, atol=1e-6)
    np.testing.assert_allclose(system.normal(expected), expected @ A.T @ A, atol=1e-9)
    assert system.largest_eigenvalue == pytest.approx(np.linalg.norm(A, 2) ** 2)
