import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.weka.subset_designs import SubsetDesign

shapes = {
    "n": st.integers(1, 300),
    "n_sparse": st.sampled_from([0, 3, 70, 141]),
    "n_dense": st.sampled_from([1, 5, 30]),
    "models": st.integers(1, 70),
    "dtype": st.sampled_from(["float32", "float64"]),
}


def mixed_columns(random, n, n_sparse, n_dense):
    density = random.permutation([0.05] * n_sparse + [1.0] * n_dense)
    return random.normal(size=(n, len(density))) * (random.random((n, len(density))) < density)


def products(design, coefficients, residuals):
    logits, gradients = np.zeros_like(residuals), np.full_like(coefficients, np.nan)
    design.logits(coefficients, logits, np.arange(len(logits)))
    design.gradients(residuals, gradients, np.arange(len(logits)))
    return logits, gradients


@given(**shapes)
def test_shared_products_equal_numpys(n, n_sparse, n_dense, models, dtype):
    random = np.random.default_rng(n)
    X = mixed_columns(random, n, n_sparse, n_dense)
    offset = random.normal(size=X.shape[1])
    full = np.column_stack([X - offset, np.ones(n)])
    coefficients, residuals = (random.normal(size=(models, k)).astype(dtype) for k in full.shape[::-1])
    logits, gradients = products(Design(as_csr(X) if n % 4 else X, offset, dtype), coefficients, residuals)
    tolerance = 2000 * np.finfo(dtype).eps
    np.testing.assert_allclose(logits, coefficients @ full.T, atol=tolerance)
    np.testing.assert_allclose(gradients, residuals @ full, atol=tolerance)


@given(**shapes)
def test_products_on_subsets_equal_numpys(n, n_sparse, n_dense, models, dtype):
    random = np.random.default_rng(n)
    X = mixed_columns(random, n, n_sparse, n_dense)
    design = SubsetDesign(as_csr(X), dtype)
    rows, counts = random.integers(n, size=(models, 11)), random.integers(1, 12, size=models)
    design.use_rows(rows, counts)
    coefficients, residuals = (random.normal(size=(models, k)).astype(dtype) for k in (design.width, 11))
    logits, gradients = products(design, coefficients, residuals)
    full, tolerance = np.column_stack([X - design.offset, np.ones(n)]), 500 * np.finfo(dtype).eps
    for model, count in enumerate(counts):
        own = full[rows[model, :count]]
        np.testing.assert_allclose(logits[model, :count], own @ coefficients[model], atol=tolerance)
        np.testing.assert_allclose(gradients[model], residuals[model, :count] @ own, atol=tolerance)
