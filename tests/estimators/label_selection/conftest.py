import numpy as np
import pytest


@pytest.fixture(params=["dense", "sparse", "wide"])
def data(request):
    """Make X and Y, in three shapes that take different paths. The sparse ones have negative values."""
    n, d, q, filled = {"dense": (70, 9, 4, 1), "sparse": (90, 20, 18, 0.12), "wide": (30, 45, 3, 0.15)}[
        request.param
    ]
    random = np.random.RandomState(0)
    X = random.rand(n, d) * (random.rand(n, d) < filled)
    X[random.randint(n, size=d), np.arange(d)] = 1.1
    X[:, 1] *= random.choice([-1, 1], n)
    X[:, 2] *= -1
    X[[7, 11]] = X[3]
    Y = random.rand(n, q) < 1.6 / q
    Y[:, 0] = X[:, 0] > np.quantile(X[:, 0], 0.7)
    assert np.ptp(X, axis=0).all() and Y.any(axis=0).all()
    return X, Y
