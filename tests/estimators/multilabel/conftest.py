from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from reliab_cli.methods.spec import build_estimator


@pytest.fixture(scope="session")
def noisy():
    """Training features, their five labels and unseen features. No label can be separated."""
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 4)) + np.array([0, 3, -1, 0])
    Y = random.random((500, 5)) < expit((X - X.mean(axis=0)) @ random.normal(size=(4, 5)) * 0.7)
    return X[:400], Y[:400], X[400:]


# Only to save time: a method that is not named here is tested with its defaults.
QUICK = {
    "auto": {"members": ("plain-kernel",)},  # test_auto.py has the others
    "reliab": {"tau": (0.2, 0.4), "beta": 1.0, "inner_folds": 2},
    "reliab-nonreg": {"tau": (0.2, 0.4), "inner_folds": 2},
    "reliab-kernel": {"ridge": 0.03, "n_landmarks": 50, "inner_folds": 2, "max_iter": 20},
    "ecc": {"n_chains": 3},
    "rakel": {"max_iter": 40},
    "br-l2": {"ridge": (0.1, 1.0), "inner_folds": 2},
    "ecc-l2": {"n_chains": 2, "ridge": 1.0},
    "forest": {"n_trees": 5},
    "glocal": {"max_iter": 2, "max_steps": 3},
    "pml-ni": {"max_iter": 150},
    "br-svm": {"C": 1.0},
    "boosted": {"n_trees": 10, "learning_rate": 0.5},
}


@pytest.fixture(scope="session")
def quick():
    """A seeded, quick estimator for a built-in name."""
    return lambda name: build_estimator(name, QUICK.get(name, {}), {"random_state": 0})


@pytest.fixture(scope="session")
def fitted(quick, noisy):
    """A built-in name's quick estimator, fitted once to `noisy`. A test must not change it."""
    return cache(lambda name: quick(name).fit(*noisy[:2]))
