import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.row_space import RowSpace, inner_products
from reliab_cli.numerics.softmax import SoftmaxObjective, SoftmaxSetting, fit_softmax


@given(st.integers(1, 40), st.integers(1, 300), st.sampled_from([0.005, 0.1, 1.0]), st.sampled_from([0, 1e6]))
def test_inner_products_are_numpys_however_far_the_origin(n, d, density, far):
    random = np.random.default_rng(n)
    X, others = random.normal(size=(2, n, d)) * (random.random((2, n, d)) < density)
    offset = random.normal(size=d)
    expected = (X - offset) @ (X - offset).T, (others - offset) @ (X - offset).T
    if far:
        X[:, 0] += far
        others[:, 0] += far
        offset[0] += far
    np.testing.assert_allclose(inner_products(as_csr(X), as_csr(others), offset), expected, atol=1e-7)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_optimiser_takes_the_same_path_in_the_rows_span(fit_intercept):
    random = np.random.default_rng(0)
    X, unseen, offset = random.random((30, 90)), random.random((7, 90)), random.random(90)
    X[1] = X[0]
    spread, costs = random.random((30, 4)), random.normal(size=(30, 4))
    gram, products = inner_products(as_csr(X), as_csr(unseen), offset)
    space = RowSpace(gram, 1e-11, "float64")
    (plain, plain_history), (turned, history) = (
        next(
            fit_softmax(
                SoftmaxObjective(design, spread, costs, fit_intercept), [SoftmaxSetting(0.3, 1, 0.1)], 8, 0
            )
        )
        for design in (Design(X, offset, "float64"), space)
    )
    np.testing.assert_allclose(history, plain_history, rtol=1e-8)
    np.testing.assert_allclose(space.row_weights(turned) @ (X - offset), plain[:, :-1], atol=1e-7)
    np.testing.assert_allclose(
        space.coordinates(products) @ turned[:, :-1].T, (unseen - offset) @ plain[:, :-1].T, atol=1e-7
    )
