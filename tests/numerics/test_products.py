import numpy as np
import pytest
from scipy import sparse

from reliab_cli.numerics.products import Multiplier


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("width", [1, 5, 16, 35])
def test_products_equal_numpys(form, width):
    random = np.random.RandomState(width)
    A = random.randn(23, 11) * (random.rand(23, 11) < 0.3)
    A[4], A[:, 7] = 0, 0
    B, C, weights = random.randn(11, width), random.randn(width, 23).T, random.rand(23)
    prepared = Multiplier(form(A))
    np.testing.assert_allclose(prepared @ B, A @ B, atol=1e-13)
    np.testing.assert_allclose(prepared.T @ C, A.T @ C, atol=1e-13)
    np.testing.assert_allclose(np.triu(prepared.gram(weights)), np.triu(A.T * weights @ A), atol=1e-13)
    with pytest.raises(ValueError, match=r"mismatch|cannot multiply"):
        prepared @ C
