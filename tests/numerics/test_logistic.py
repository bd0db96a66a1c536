"""Each batched logistic solver against scikit-learn fitting one model alone, where the optimum is unique."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from reliab_cli.estimators.multilabel.tuned_logistic_solver import fit_ridge_logistic
from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.weka.chain_links import fit_chains
from reliab_cli.numerics.weka.logistic import fit_binary, fit_multinomial, fit_pairs
from reliab_cli.numerics.weka.solver_options import SolverOptions
from reliab_cli.numerics.weka.standardise import index_nominals, scale_subsets

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(700, 5)) * [1, 10, 0.1, 1, 1] + [0, 30, 0, -2, 0]
# More labels than the solver has seats, so that models take each other's places.
Y = RANDOM.random((700, 70)) < expit(X[:, [0, 4]] @ RANDOM.normal(size=(2, 70)))
WEIGHTS = RANDOM.integers(1, 4, size=700).astype(float)
NUMERIC = index_nominals([], 5)


def alone(X, y, weights=None, C=1e12):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(X, y, sample_weight=weights)


def logits(X, coefficients):
    return X @ coefficients[..., :-1].T + coefficients[..., -1]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-4), ("float32", 5e-3)])
def test_binary_models_with_weights_and_their_own_columns(dtype, tolerance):
    visible = 1 + np.arange(70) % 5
    coefficients, _ = fit_binary(as_csr(X), Y, NUMERIC, SolverOptions(dtype=dtype), WEIGHTS, visible)
    for label, seen in enumerate(visible):
        expected = alone(X[:, :seen], Y[:, label], WEIGHTS).predict_proba(X[:, :seen])[:, 1]
        np.testing.assert_allclose(expit(logits(X, coefficients[label])), expected, atol=tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-4), ("float32", 5e-3)])
def test_multinomial_models_of_different_sizes(dtype, tolerance):
    classes = np.array([Y[:, k : k + 1 + k % 3] @ 2 ** np.arange(1 + k % 3) for k in range(12)])
    sizes = classes.max(axis=1) + 1
    coefficients, _ = fit_multinomial(as_csr(X), classes, sizes, NUMERIC, SolverOptions(dtype=dtype))
    for own, free in zip(classes, np.split(coefficients, np.cumsum(sizes - 1)[:-1]), strict=True):
        ours = softmax(np.column_stack([logits(X, free), np.zeros(len(X))]), axis=1)
        peer = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-10).fit(scale(X), own)
        np.testing.assert_allclose(ours, peer.predict_proba(scale(X)), atol=tolerance)


@pytest.mark.parametrize("density", [1.0, 0.2])
def test_pair_models(density):
    features = X * (np.random.default_rng(1).random(X.shape) < density)
    pairs = np.column_stack(np.triu_indices(10, k=1))
    coefficients, _ = fit_pairs(as_csr(features), Y, pairs, NUMERIC, SolverOptions())
    for (first, second), own in zip(pairs, coefficients.toarray(), strict=True):
        rows = Y[:, first] != Y[:, second]
        expected = alone(features[rows], Y[rows, first]).predict_proba(features[rows])[:, 1]
        np.testing.assert_allclose(expit(logits(features[rows], own)), expected, atol=1e-4)


def test_a_capped_model_takes_the_same_path_alone_as_in_a_batch():
    together, n_iter = fit_binary(as_csr(X), Y, NUMERIC, SolverOptions(max_iter=4))
    assert (n_iter == 4).all()
    for label in (0, 33, 69):
        single, _ = fit_binary(as_csr(X), Y[:, [label]], NUMERIC, SolverOptions(max_iter=4))
        np.testing.assert_allclose(together[label], single[0], rtol=1e-8)


def test_ridge_models():
    ridges, visible = np.array([0.5, 50.0]), 1 + np.arange(40) % 5
    scaled = scale(X)
    design = Design(as_csr(scaled), np.zeros(5), "float64")
    fits, _ = fit_ridge_logistic(design, Y[:, :40], ridges, WEIGHTS, visible, 200)
    for ridge, coefficients in zip(ridges, fits, strict=True):
        for label, seen in enumerate(visible):
            peer = alone(scaled[:, :seen], Y[:, label], WEIGHTS, C=1 / (2 * ridge))
            expected = np.r_[peer.coef_[0], np.zeros(5 - seen), peer.intercept_]
            np.testing.assert_allclose(coefficients[label], expected, atol=2e-3)


def test_standardising_drops_constants_and_identifiers():
    #                     number  constant  flag  identifier, one-hot
    table = as_csr(np.array([[1, 0.1, 1, 1, 0, 0], [0, 0.1, 0, 0, 1, 0], [5, 0.1, 1, 0, 0, 1.0]]))
    nominals = index_nominals([[2], [3, 4, 5]], 6)
    scaling = scale_subsets(table, np.array([[0, 1, 2], [0, 1, 0]]), np.array([3, 2]), np.ones(3), nominals)
    assert scaling.columns.tolist() == [0, 2, 0]  # of two rows, even a flag is an identifier
    np.testing.assert_allclose(scaling.means, [2, 2 / 3, 0.5])
    np.testing.assert_allclose(scaling.inverse_deviations**-2, [7, 1 / 3, 0.5])


def test_chains_in_one_batch_are_the_chains_alone():
    random, labels = np.random.default_rng(1), Y[:90, :5].copy()
    labels[:, 2] = np.arange(90) == 7  # constant in some bags
    orders, bags = np.array([random.permutation(5) for _ in range(6)]), random.integers(90, size=(6, 90))
    rest = index_nominals([[5 + k] for k in range(5)], 10), SolverOptions(max_iter=6)
    together, n_iter = fit_chains(as_csr(X[:90]), labels, orders, bags, *rest)
    apart = [fit_chains(as_csr(X[:90]), labels, orders[[k]], bags[[k]], *rest) for k in range(6)]
    assert 0 < (bags == 7).any(axis=1).sum() < 6
    np.testing.assert_allclose(together, np.concatenate([links for links, _ in apart]), atol=1e-8)
    np.testing.assert_array_equal(n_iter, np.concatenate([own for _, own in apart]))
