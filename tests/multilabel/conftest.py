import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture(scope="module")
def noisy():
    """Training features, their five labels and unseen features. No label can be separated."""
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 4)) + np.array([0, 3, -1, 0])
    Y = random.random((500, 5)) < expit((X - X.mean(axis=0)) @ random.normal(size=(4, 5)) * 0.7)
    return X[:400], Y[:400], X[400:]
