"""One pass over the distances gives, for every count, the very scores of a separate fit."""

import numpy as np
import pytest
from scipy import sparse

from reliab_cli import MLkNN
from reliab_cli.estimators.multilabel import mlknn_curve as module

KINDS = {
    "continuous": lambda random, shape: random.normal(size=shape),
    "0/1, where most distances tie": lambda random, shape: (random.random(shape) < 0.2) * 1.0,
    "thirds, which tie only after rounding": lambda random, shape: random.integers(0, 4, shape) / 10,
    "far from the origin": lambda random, shape: 1e6 + random.integers(0, 8, shape),
    "sparse counts": lambda random, shape: sparse.csr_array(
        random.integers(1, 4, shape) * (random.random(shape) < 0.01) * 1.0
    ),
}


def assert_as_separate_fits(classifier, X, Y, test_X, counts, groups=None):
    curve = module.mlknn_curve(classifier, X, Y, test_X, counts, groups)
    for count, scores in zip(counts, curve.scores(), strict=True):
        separate = classifier.fit(X[:, :count], Y, groups).predict_proba(test_X[:, :count])
        np.testing.assert_array_equal(scores, separate)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("has_groups", [False, True])
def test_the_curve_is_that_of_separate_fits(kind, has_groups, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_CELLS", 4000)  # several blocks
    random = np.random.default_rng(0)
    X, Y = KINDS[kind](random, (190, 40)).astype(float), random.random((150, 4)) < [0, 0.1, 0.5, 1]
    groups = random.integers(0, 30, 150) if has_groups else None
    assert_as_separate_fits(MLkNN(), X[:150], Y, X[150:], [1, 2, 3, 9, 40], groups)


@pytest.mark.parametrize(("n_rows", "n_neighbors"), [(1, 10), (2, 10), (7, 10), (300, 280)])
def test_it_takes_as_many_neighbours_as_a_fit_does(n_rows, n_neighbors):
    random = np.random.default_rng(1)
    X, Y = random.normal(size=(n_rows + 5, 3)), random.random((n_rows, 2)) < 0.95
    X[:n_rows, 0] = 1  # constant in training alone
    classifier = MLkNN(n_neighbors=n_neighbors, smoothing=0.5)
    assert_as_separate_fits(classifier, X[:n_rows], Y, X[n_rows:], [1, 3])
